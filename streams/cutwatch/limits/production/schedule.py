"""When a machine's drives are calibrated from production, and which of them."""

from cutwatch.model.context import Context
from cutwatch.model.machine import DriveCalibration, Machine
from cutwatch.model.roles import drive_of

# The first try takes a teach-in of one cut a part. Each further one waits for this many times the
# cuts, but for no more than this many new ones, as another job may have better air.
FEWEST_CUTS, MORE_CUTS_FACTOR, LONGEST_WAIT_CUTS = 9, 2, 1000
# About five parts. A calibration from fewer of the machine's cuts is replaced once, at this many.
SETTLED_CUTS = 100
# The newest cuts that are read for a try: a dozen parts.
MOST_CUTS = 300
# Only the first pieces of a cut's samples hold air, and a long cut has thousands.
FIRST_PIECES = 6


def is_early(calibration: DriveCalibration) -> bool:
    return 0 < calibration.cuts < SETTLED_CUTS


def wanting_roles(machine: Machine, context: Context) -> list[str]:
    """The loads of a channel that production may calibrate, or calibrate better.

    A drive has one calibration, so a parameterisation run's stays even if it is of another signal.
    """
    if not context.by_path or context.by_place:
        return []
    spindle = context.load_role if context.spindle_is_recorded else None
    roles = filter(None, (spindle, *context.axis_load_roles))
    known = {role: machine.calibration_of_drive(drive_of(role)) for role in roles}
    return [role for role, own in known.items() if own is None or is_early(own)]


def is_due(cuts: int, tried_cuts: int) -> bool:
    """`cuts` counts those with a drive that wants calibrating. Only new ones make a try due."""
    next_try = min(MORE_CUTS_FACTOR * tried_cuts, tried_cuts + LONGEST_WAIT_CUTS)
    if tried_cuts < SETTLED_CUTS:
        next_try = min(next_try, SETTLED_CUTS)
    return cuts >= max(next_try, FEWEST_CUTS)


def may_replace(known: DriveCalibration | None, cuts: int) -> bool:
    """Whether a fit to so many cuts is worth rebuilding every limit of the machine for."""
    return known is None or (is_early(known) and cuts >= SETTLED_CUTS)
