"""A machine, and the calibrations of its drives."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime

from cutwatch.model.context import Context, Work
from cutwatch.model.roles import drive_of

# Each is the name of a type of tool, then those of its sisters.
Sisters = tuple[tuple[str, ...], ...]


@dataclass(frozen=True, kw_only=True)
class Meter:
    """How a load meter shows its drive's torque. schemas/meter.avsc has the fields."""

    lag_s: float
    unsigned: bool
    step: float
    base_rpm: float | None = None


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """A spindle's friction, inertia and noise, in the units of its load signal."""

    load_role: str
    tick_s: float
    polarity: float
    knot_rpm: float
    # It is a key of several caches, and the other fields tell it from others well enough.
    friction_forward: tuple[float, ...] = field(hash=False)
    friction_reverse: tuple[float, ...] = field(hash=False)
    load_taps: tuple[float, ...]
    inertia_taps: tuple[float, ...]
    noise: tuple[float, ...]
    jerk_share: float
    jerk_noise: float
    explained: float
    residual: float
    # The production cuts whose air it was fitted to; none for a parameterisation run. Limits know
    # their calibration by its `repr`, which must stay what it was for those that are stored.
    cuts: int = field(default=0, repr=False)
    meter: Meter | None = field(default=None, repr=False)

    @property
    def top_rpm(self) -> float:
        return self.knot_rpm * (len(self.friction_forward) - 1)

    @property
    def inertia(self) -> float:
        """The load for an acceleration of 1 rpm/s."""
        return sum(self.inertia_taps)


@dataclass(frozen=True, kw_only=True)
class AxisCalibration:
    """A feed axis's weight, friction and mass. schemas/axis_calibration.avsc has the model."""

    load_role: str
    tick_s: float
    polarity: float
    weight: float
    dry_friction: float
    crawl_friction: float
    viscous_friction: float
    viscous_bias: float
    mass_taps: tuple[float, ...]
    noise: float
    rapid_error: float
    top_mm_s: float
    # As `Calibration.cuts`.
    cuts: int = 0
    meter: Meter | None = None


DriveCalibration = Calibration | AxisCalibration


@dataclass(frozen=True, kw_only=True)
class Machine:
    """What a monitor must know of a machine."""

    name: str
    # At most one for each spindle, and for each feed axis.
    calibrations: tuple[Calibration, ...] = ()
    axes: tuple[AxisCalibration, ...] = ()
    sensitivity: float = 1.0
    healthy: bool = True
    # Machines that share cuts, directly or through others, form a group with comparable gains.
    # A gain is the first spindle's.
    gain_group: str | None = None
    gain: float = 1.0
    gain_scatter: float = 0.0
    work: Work | None = None
    sisters: Sisters = ()
    rework_until: datetime | None = None

    def reworks_at(self, time: datetime) -> bool:
        return self.rework_until is not None and time < self.rework_until

    def complete(self, reported: Context) -> Context:
        """A stream's context with what the MES has said."""
        return self.work.over(reported) if self.work else reported

    @property
    def main_load(self) -> str:
        """The load of its first calibrated drive, by which machines as a whole are compared."""
        return self.calibrations[0].load_role if self.calibrations else ""

    @property
    def every_calibration(self) -> tuple[DriveCalibration, ...]:
        return *self.calibrations, *self.axes

    def with_calibrations(self, fitted: Iterable[DriveCalibration]) -> "Machine":
        """Each takes the place of its drive's last."""
        by_drive = {drive_of(each.load_role): each for each in (*self.every_calibration, *fitted)}
        ordered = [by_drive[drive] for drive in sorted(by_drive)]
        return replace(
            self,
            calibrations=tuple(each for each in ordered if isinstance(each, Calibration)),
            axes=tuple(each for each in ordered if isinstance(each, AxisCalibration)),
        )

    def calibration_of_drive(self, drive: str) -> DriveCalibration | None:
        """Of a spindle or a feed axis, for whichever of its load signals."""
        return next((x for x in self.every_calibration if drive_of(x.load_role) == drive), None)

    def calibration_for(self, load_role: str) -> Calibration | None:
        for calibration in self.calibrations:
            if calibration.load_role == load_role:
                return calibration
        return None

    def axes_of(self, context: Context) -> tuple[AxisCalibration | None, ...]:
        """Of the channel's X, Y and Z, where the stream has the load that was calibrated."""
        known = {axis.load_role: axis for axis in self.axes}
        return tuple(known.get(role or "") for role in context.axis_load_roles)

    def drives_of(self, context: Context) -> tuple[tuple[int, str, float], ...]:
        """Each calibrated drive's place in `Context.drive_roles`, its signal, and its noise."""
        spindle = self.calibration_for(context.load_role) if context.by_path else None
        drives = [(0, spindle.load_role, spindle.noise[0])] if spindle else []
        axes = enumerate(self.axes_of(context), 1)
        return (*drives, *((drive, axis.load_role, axis.noise) for drive, axis in axes if axis))
