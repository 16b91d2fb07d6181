"""Motor currents for the cutter classifier."""
