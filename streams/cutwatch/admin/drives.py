"""A machine's drives, each with its calibration if it has one."""

from collections.abc import Collection
from dataclasses import dataclass

from cutwatch.model.machine import Calibration, Machine
from cutwatch.model.roles import drive_of, load_of, spindle_drive, spindles_in, unit_of


@dataclass(frozen=True, kw_only=True)
class MachineDrive:
    # Such as `spindle` or `spindle2`.
    drive: str
    # The role of its load.
    signal: str
    unit: str
    calibration: Calibration | None


def drives_of(machine: Machine, signals: Collection[str]) -> list[MachineDrive]:
    """Those that are calibrated, and the spindles that a stream with these `signals` records."""
    loads = {drive_of(each.load_role): each.load_role for each in machine.calibrations}
    for drive in map(spindle_drive, spindles_in(signals)):
        loads[drive] = load_of(drive, signals) or ""
    return [
        MachineDrive(
            drive=drive, signal=load, unit=unit_of(load), calibration=machine.calibration_for(load)
        )
        for drive, load in sorted(loads.items())
    ]
