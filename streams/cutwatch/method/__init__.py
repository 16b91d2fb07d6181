"""The monitoring method. Pure: no I/O, no clock and no settings lookup."""
