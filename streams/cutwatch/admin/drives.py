"""A machine's spindles and feed axes, each with its calibration if it has one."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from cutwatch.limits.production.schedule import is_early
from cutwatch.model.machine import DriveCalibration, Machine
from cutwatch.model.roles import (
    AXES,
    channel_role,
    channels_in,
    drive_of,
    load_of,
    spindle_drive,
    spindles_in,
    unit_of,
)

# An early calibration is replaced once there are more cuts.
CalibrationSource = Literal["parameterisation", "production", "early_production"]


@dataclass(frozen=True, kw_only=True)
class MachineDrive:
    # Such as `spindle`, `spindle2`, `z` or `c2_z`.
    drive: str
    # The role of its load.
    signal: str
    unit: str
    calibration: DriveCalibration | None
    calibrated_from: CalibrationSource | None

    @property
    def state(self) -> str:
        """For people."""
        if not self.calibration:
            return "not calibrated"
        if self.calibrated_from == "parameterisation":
            return "calibrated by a parameterisation run"
        early = ", to be refined" if self.calibrated_from == "early_production" else ""
        return f"calibrated from {self.calibration.cuts} production cuts{early}"


def drives_of(machine: Machine, signals: Collection[str]) -> list[MachineDrive]:
    """Those that are calibrated, and those that a stream with these `signals` records."""
    known = {each.load_role: each for each in machine.every_calibration}
    loads = {drive_of(role): role for role in known}
    axes = (channel_role(channel, axis) for channel in channels_in(signals) for axis in AXES)
    for drive in (*map(spindle_drive, spindles_in(signals)), *(x for x in axes if x in signals)):
        if load := load_of(drive, signals):
            loads[drive] = load
    return [
        MachineDrive(
            drive=drive,
            signal=loads[drive],
            unit=unit_of(loads[drive]),
            calibration=known.get(loads[drive]),
            calibrated_from=_source(known.get(loads[drive])),
        )
        for drive in sorted(loads, key=lambda x: (not x.startswith("spindle"), "_" in x, x))
    ]


def _source(calibration: DriveCalibration | None) -> CalibrationSource | None:
    if not calibration:
        return None
    if not calibration.cuts:
        return "parameterisation"
    return "early_production" if is_early(calibration) else "production"
