"""What people have chosen for the open cut, and where that excludes it from its learned limits."""

from typing import Annotated

from cutwatch.detection.kernel.stage import stage
from cutwatch.detection.kernel.structs import struct
from cutwatch.model.choices import MOST_STRETCHES
from cutwatch.model.ticks import DRIVES


@struct
class Chosen:
    """Its operation's `Choices`, and its machine's rework switch."""

    excluded: bool
    rework: bool
    stretches: int
    starts: Annotated[list[float], MOST_STRETCHES]
    ends: Annotated[list[float], MOST_STRETCHES]
    # A bit for each drive whose signal is left out.
    ignored: int
    # Each drive's fixed limit, or 0.
    most: Annotated[list[float], DRIVES]


@stage
def in_excluded_stretch(chosen: Chosen, path: float) -> bool:
    inside = False
    for number in range(chosen.stretches):
        inside |= chosen.starts[number] <= path <= chosen.ends[number]
    return inside


@stage
def is_excluded(chosen: Chosen, path: float, drive: int) -> bool:
    ignored = chosen.ignored >> drive & 1 == 1
    return chosen.excluded or ignored or in_excluded_stretch(chosen, path)
