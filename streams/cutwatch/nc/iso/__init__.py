"""ISO programs, as Fanuc, Haas and LinuxCNC controls read them."""
