"""An operation's limits: its reference curve, and what that was proved to find."""

from dataclasses import dataclass
from typing import Literal

from cutwatch.model.choices import Choices
from cutwatch.model.cut import Signature
from cutwatch.model.program import Feature
from cutwatch.model.reasons import Reason

# The references that an operation is taught with, as in the limit-transfer paper.
FULL_SET = 9
# With fewer references, a cut that leaves the envelope may be the one that is normal.
FEWEST_TO_ALARM = 3
# One reference shows no spread.
FEWEST_TO_WATCH = 2
# The share by which a sound cut's load may differ from one batch of material to the next.
BATCH_SHARE = 0.18

# What may raise an alarm in a cut: its limits, only the check that needs none, or nothing.
Alarming = Literal["limits", "breakage", "none"]
# Why limits cannot show that a cut was ok. These are stored, and `proof.wording` explains each:
# `lone` has one reference, and the references of `restless` alarm against each other.
Flaw = Literal["unproved", "lone", "restless", "clipped", "too_light", "partly_blind", "too_wide"]


@dataclass(frozen=True, kw_only=True)
class Proof:
    """What limits made of their own references, as they are and with faults put in.

    Each fault has the seconds until its alarm, on the slowest reference; None if any missed it.
    """

    flaw: Flaw | None
    alarms: Alarming
    # The factor on every margin without which some reference would alarm against the others.
    widening: float = 1.0
    sensitivity: float = 1.0
    missing_s: float | None = None
    overload_s: float | None = None
    # Shares of the path in the material. The fields after it have a value for each.
    places: tuple[float, ...] = ()
    loss_s: tuple[float | None, ...] = ()
    half_loss_s: tuple[float | None, ...] = ()
    surge_s: tuple[float | None, ...] = ()
    # The loads that the step detector watches.
    signals: tuple[str, ...] = ()
    # The references' sample period, if it is a meter's or a slow source's; else 0.
    coarse_period_s: float = 0.0


@dataclass(frozen=True, kw_only=True)
class DriveCurve:
    """What one calibrated drive shows of an operation. schemas/drive_curve.avsc has the fields."""

    drive: int
    signal: str
    loads: bytes
    air_length: float
    friction: float
    friction_share: float
    level_spread: float
    noise: tuple[float, ...]
    idle_noise: float
    approved: tuple[bytes, ...] = ()


@dataclass(frozen=True, kw_only=True)
class ReferenceCurve:
    """What one machine's references of one operation have in common, along their path.

    Lengths are in mm, or in s for a machine with no positions. `rows` is an array of `ROW`.
    """

    references: int
    period_s: float
    step: float
    tolerance: float
    length: float
    air_length: float
    air_load: float | None
    level_spread: float
    noise: tuple[float, ...]
    freedom: tuple[float, ...]
    rows: bytes
    # The load at each step, as float32, of each reference that a person approved.
    approved: tuple[bytes, ...] = ()
    # With no calibration: the load for 1 rpm/s that was taken off, where the spindle speeds up.
    inertia: float = 0.0
    proof: Proof | None = None
    # The calibrated drives that can see the cut, and whether the spindle is known not to.
    drives: tuple[DriveCurve, ...] = ()
    spindle_blind: bool = False
    # How long the references took over one step.
    row_s: float = 0.0
    # No drive shows any load, so the move is no cut.
    is_air: bool = False
    # Of a slow source: an array of `places.spots.SPOT`. Its `rows` then hold only their loads.
    spots: bytes = b""
    # Of a whole life, whose rows are a worn edge's: a new one's load as a share of that.
    fresh_level: float = 1.0
    # Its loads came from calibrated meters, so its rows and blocks are as coarse as those.
    metered: bool = False


@dataclass(frozen=True, kw_only=True)
class Limits:
    """One version of an operation's limits on one machine; no curve while it is learning."""

    operation: str
    version: int
    scope: str
    machine: str
    signature: Signature
    feature: Feature | None = None
    # These stand for the calibrations, of the spindle and the axes, that isolated the references.
    calibration: str | None
    axes: str | None = None
    sensitivity: float | None = None
    curve: ReferenceCurve | None = None
    # Why it is still learning, once that is overdue.
    obstacle: Reason | None = None
    # The operation chose its references itself.
    provisional: bool = False
    choices: Choices | None = None
