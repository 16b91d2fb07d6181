"""Reads an NC program ahead of time, and lists the cuts that it will make."""

from cutwatch.nc.model import Feature, Note, Plan, PlannedCut, Point
from cutwatch.nc.reader import read_program

__all__ = ["Feature", "Note", "Plan", "PlannedCut", "Point", "read_program"]
