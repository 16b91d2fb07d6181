"""Calibrate whichever of a machine's drives want it, from its newest cuts."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cutwatch.errors import InputError
from cutwatch.limits.axis_calibration import fit_axis
from cutwatch.limits.production.air import axis_air, spindle_air
from cutwatch.limits.production.meters import fit_axis_meter, fit_spindle_meter, is_unsigned_meter
from cutwatch.limits.production.schedule import may_replace, wanting_roles
from cutwatch.limits.production.spindle import fit_spindle
from cutwatch.limits.series import tick_means
from cutwatch.model.cut import Cut
from cutwatch.model.machine import DriveCalibration, Machine
from cutwatch.model.recording import Recording
from cutwatch.model.roles import drive_of
from cutwatch.model.ticks import COARSE_TICK_S, samples_per_tick, tick_length


def fit_drives(
    machine: Machine, recordings: Sequence[Recording]
) -> tuple[list[DriveCalibration], dict[str, str]]:
    """`recordings` are oldest first. Also gives, by load, why a drive could not be calibrated."""
    cuts = [each.cut for each in recordings]
    by_role = defaultdict(list)
    for each in recordings:
        if each.cut.signature and each.cut.verdict != "alarm" and len(each.rows):
            for role in wanting_roles(machine, each.cut.context):
                if role in (each.rows.dtype.names or ()):
                    by_role[role].append(each)
    fitted: list[DriveCalibration] = []
    refusals = {}
    for role, own in by_role.items():
        if may_replace(machine.calibration_of_drive(drive_of(role)), len(cuts)):
            try:
                fitted.append(
                    replace(
                        _fit(role, own, cuts, machine.with_calibrations(fitted)), cuts=len(cuts)
                    )
                )
            except InputError as error:
                refusals[role] = str(error)
    return fitted, refusals


def _fit(
    role: str, recordings: Sequence[Recording], cuts: Sequence[Cut], machine: Machine
) -> DriveCalibration:
    """At the period of the newest."""
    newest = recordings[-1].cut.context
    tick_s, size = tick_length(newest.period_s), samples_per_tick(newest.period_s)
    is_spindle = role == newest.load_role
    motion_role = newest.speed_role if is_spindle else drive_of(role)
    pieces = []
    for number, each in enumerate(recordings):
        if np.isclose(each.cut.context.period_s, newest.period_s):
            rows = each.rows
            air = spindle_air(each, cuts) if is_spindle else axis_air(each, role)
            columns = (
                rows[motion_role],
                rows[role],
                air.astype(float),
                np.full(len(rows), float(number)),
            )
            pieces.append(tick_means(rows["sequence"], columns, size))
    motion, load, in_air, numbers = np.hstack(pieces)
    if is_unsigned_meter(role, tick_s, load) or tick_s > COARSE_TICK_S:
        if is_spindle:
            return fit_spindle_meter(role, tick_s, motion, load, in_air == 1)
        spindle = machine.calibration_for(newest.load_role)
        if not (spindle and spindle.meter):
            # All of a cut's drives are compared in the same blocks, and a meter's are long.
            raise InputError("an axis's meter is used only beside a calibrated spindle's meter")
        return fit_axis_meter(role, tick_s, motion, load, in_air == 1, spindle.meter.lag_s)
    if not is_spindle:
        return fit_axis(role, tick_s, motion, load, in_air == 1)
    cut = np.nan_to_num(numbers).round().astype(np.intp)
    return fit_spindle(role, tick_s, motion, load, in_air == 1, cut)
