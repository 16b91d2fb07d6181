"""What the envelope detector keeps of the open cut."""

import math
from typing import Annotated, Final

from cutwatch.detection.kernel.stage import stage
from cutwatch.detection.kernel.structs import struct
from cutwatch.limits.fade import FADE_STRETCHES
from cutwatch.model.ticks import WINDOWS

# A power of two, and longer than the longest window.
WINDOW_RING: Final = 128


@struct
class Pinned:
    """The cut's `Envelope`, which explains these fields, and its `Allowance`."""

    entry_path: float
    ramp: float
    fade_path: float
    fade_noise: float
    peak: float
    level_share: float
    local_share: float
    floor: float
    ok_level_share: float
    ok_squares: float
    steps_only: bool
    rises: Annotated[list[float], WINDOWS]
    falls: Annotated[list[float], WINDOWS]
    level_rise: float
    level_fall: float


@struct
class Sums:
    """Running sums of the load, its envelope, and the envelope's squared slack on each side."""

    load: float
    least: float
    most: float
    below: float
    above: float
    # The envelope again, with what the level may be off by at the ticks before it was known.
    lowest: float
    highest: float


@struct
class FadeStretch:
    ticks: float
    load: float
    expected: float
    uncertainty: float


@struct
class Crossing:
    """The newest comparison that failed. `window` may be `LEVEL`."""

    window: int
    value: float
    limit: float
    severity: int
    abrupt: bool
    # While it waits for the speed to tell whether it is a fault: its ticks so far, whether it
    # waits for a jerk, the speed before it, and the load's inertia or direction.
    waited: int
    awaits_jerk: bool
    speed: float
    load: float


@struct
class EnvelopeCheck:
    pinned: Pinned
    # The highest share of its peak load that the cut has held for a moment.
    highest_share: float
    # The running fit of the load to the references' mean.
    fit_load: float
    fit_weight: float
    fit_uncertainty: float
    fit_ticks: float
    # Ticks in a row that are in `sums`.
    checked: int
    violation: Crossing
    fade: Annotated[list[FadeStretch], FADE_STRETCHES]
    sums: Annotated[list[Sums], WINDOW_RING]


@stage
def reset(own: EnvelopeCheck) -> None:
    own.checked = own.violation.waited = 0
    own.highest_share = 0.0
    own.fit_load = own.fit_weight = own.fit_uncertainty = own.fit_ticks = 0.0
    own.pinned.fade_path = math.inf
