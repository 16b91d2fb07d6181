"""What reading an NC program gives: the cuts that it will make, in the order it makes them."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

Point = tuple[float, float, float]
"""x, y and z in mm, in work coordinates. On a lathe x is a radius."""

FeatureName = Literal[
    "facing",
    "turning",
    "boring",
    "contour",
    "grooving",
    "parting",
    "threading",
    "drilling",
    "slot",
    "pocket",
    "face",
    "unknown",
]


class Note(NamedTuple):
    """Something that the reader could not know or had to assume, at a line of the main file."""

    line: int
    text: str


@dataclass(frozen=True, kw_only=True)
class PlannedCut:
    """What a monitor sees as one cut, or a whole cycle whose passes the control works out.

    A field is None where the program does not give it, and `unknown` says why.
    """

    line: int
    """The main file's line, from 1, that makes the cut or calls its cycle or subprogram."""
    block: int | None = None
    """The N number of that line."""
    blocks: tuple[int, ...] = ()
    """Every N number that the cut spans, in subprograms and a cycle's contour too."""
    feature: FeatureName = "unknown"
    tool: str | None = None
    """The tool's name, or its station number without the offset's digits."""
    feed_mm_rev: float | None = None
    feed_mm_min: float | None = None
    """At the start. Where F changes within the cut, both feeds follow the F that cuts furthest."""
    cutting_speed_m_min: float | None = None
    """G96's value, or at constant rpm on a lathe, the speed at the starting diameter."""
    speed_rpm: float | None = None
    """At the start, after the speed limit."""
    constant_cutting_speed: bool = False
    speed_limit_rpm: float | None = None
    depth_mm: float | None = None
    path: tuple[Point, ...] = ()
    """From the cut's start, arcs as short chords. Empty where unknown or not expanded."""
    length_mm: float | None = None
    duration_s: float | None = None
    unknown: tuple[str, ...] = ()
    first_after_rapid: bool = True
    """False where the cut follows another at a corner, with no rapid move between."""
    in_air: bool = False
    """The move only approaches or leaves the part. Its feature is "unknown"."""
    cycle: str | None = None
    """The cycle that makes the cut, such as "G71" or "CYCLE95"."""


@dataclass(frozen=True, kw_only=True)
class Plan:
    cuts: tuple[PlannedCut, ...]
    notes: tuple[Note, ...] = ()
    lathe: bool
    rapids: tuple[tuple[Point, Point], ...] = ()
    """The start and end of each rapid move whose ends are both known."""
