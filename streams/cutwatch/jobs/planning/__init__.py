"""Before a program runs: tell the monitors its plan, and say which cuts will have limits."""
