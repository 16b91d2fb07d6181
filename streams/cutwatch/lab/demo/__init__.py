"""A simulated plant in which tools fail, run through the same servers and roles as a real one."""
