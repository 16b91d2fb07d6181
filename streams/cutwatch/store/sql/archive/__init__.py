"""Machines, their cuts, and the limits that are built from those."""
