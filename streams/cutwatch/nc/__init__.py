"""Reads an NC program ahead of time, and lists the cuts that it will make.

`parsing/` turns text into blocks and `execution/` runs them in order. `iso/` and `sinumerik/` say
what each language's words do to the `toolpath/`, whose feed moves `features/` then names.
"""

from cutwatch.nc.model import FeatureName, Note, Plan, PlannedCut, Point
from cutwatch.nc.reader import read_program

__all__ = ["FeatureName", "Note", "Plan", "PlannedCut", "Point", "read_program"]
