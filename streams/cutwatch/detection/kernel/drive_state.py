"""What the kernel's stages know of a channel's drives: its spindle and its feed axes."""

from typing import Annotated

from cutwatch.detection.kernel.structs import struct
from cutwatch.limits.axis_calibration import MASS_TAPS
from cutwatch.limits.calibration import FRICTION_KNOTS, INERTIA_TAPS, LOAD_TAPS
from cutwatch.limits.meters import METER_RING


@struct
class Clipping:
    """The highest load since the last cut, and how often a reading repeats there and elsewhere."""

    last_reading: float
    top_reading: float
    top_readings: float
    top_repeats: float
    other_readings: float
    repeat_share: float


@struct
class Tare:
    """The idle load, as means over the latest `ticks` of air."""

    ticks: float
    load: float
    friction: float
    speed: float
    variance: float
    # The idle load over the calibration's friction, and how far off that may be.
    factor: float
    uncertainty: float
    # With a calibration: the error of isolation in that air, and how far the factor may have
    # drifted since.
    transient: float
    drift: float
    # With none: the raw load in the sense of the rotation. Its sign is that of a driving load.
    driving_load: float
    # Ticks in a row that were too loaded to be air, and ticks until a tool has left its cut.
    refused: int
    holdoff: int
    # No cut has ended since a long gap.
    after_gap: bool


@struct
class SpindleDrive:
    """The spindle that the channel works on. Loads are in the unit of its load signal."""

    number: int
    # A torque has a sign, and a meter in percent may be coarse.
    signed: bool
    in_percent: bool
    # Another channel is cutting on it, so its load says nothing about this one.
    shared: bool
    # A detector takes this tick's load for a collision's, so it is no air.
    struck: bool
    calibrated: bool
    metered: bool
    sensitivity: float
    # What isolation gives: friction plus cutting, the friction to expect, the inertia that was
    # taken off, the size of the latest jerk, and the error that the last two may leave.
    net_load: float
    friction: float
    inertia: float
    jerk: float
    transient: float
    # The cutting load, and how far off it may be apart from noise.
    load: float
    uncertainty: float
    tare: Tare
    clipping: Clipping
    load_history: Annotated[list[float], LOAD_TAPS]
    acceleration_history: Annotated[list[float], INERTIA_TAPS]
    # With no calibration, the inertia of the latest steady ramp; with a meter, the latest of any.
    ramp_inertia: float
    # The fields of a `Calibration`.
    polarity: float
    knot_rpm: float
    total_inertia: float
    idle_noise: float
    jerk_share: float
    jerk_noise: float
    load_taps: Annotated[list[float], LOAD_TAPS]
    inertia_taps: Annotated[list[float], INERTIA_TAPS]
    friction_forward: Annotated[list[float], FRICTION_KNOTS]
    friction_reverse: Annotated[list[float], FRICTION_KNOTS]


@struct
class AxisDrive:
    """A feed axis. Loads are in the unit of its load signal, and positive towards plus."""

    # Where the ring has its load, or `NO_COLUMN`.
    column: int
    calibrated: bool
    metered: bool
    sum_load: float
    raw_load: float
    # The acceleration is known only a tick late, so it is the load before that is isolated.
    last_load: float
    accelerations: Annotated[list[float], MASS_TAPS]
    # In mm/s, and the ticks for which that has been steady.
    velocity: float
    steady_ticks: int
    # The inertia force that was taken off, and the share of it by which that may be wrong.
    inertia: float
    inertia_uncertainty: float
    # The fields of an `AxisCalibration`.
    polarity: float
    weight: float
    dry_friction: float
    crawl_friction: float
    viscous_friction: float
    viscous_bias: float
    mass_taps: Annotated[list[float], MASS_TAPS]
    noise: float
    rapid_error: float


@struct
class Reading:
    """What a drive shows of the cut at this tick. Loads are positive where they resist it."""

    usable: bool
    # Its signal had no value.
    lost: bool
    load: float
    # The friction that was taken off, and how far off the inertia may have left the load.
    friction: float
    error: float


@struct
class MeterState:
    """A drive's load meter, if it has one."""

    # From its `Meter`: the look back, what is kept of a reading over it, and its base speed.
    ticks: int
    kept: float
    unsigned: bool
    base_rpm: float
    readings: Annotated[list[float], METER_RING]
    # The mean load over the look back, and how far off that may be; and both as of the tick before.
    load: float
    error: float
    last_load: float
    last_error: float
    # Of an axis: its share of the feed's direction, and its warmth with that estimate's variance.
    heading: float
    warmth: float
    warmth_variance: float
