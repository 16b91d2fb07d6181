"""Calibrate machines from their parameterisation runs, or from production."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice, starmap

import numpy as np

from cutwatch.errors import InputError
from cutwatch.jobs.learn import TeachIn
from cutwatch.limits.axis_calibration import fit_axis_runs
from cutwatch.limits.calibration import SLOWEST_RPM, fit_calibration
from cutwatch.limits.production.drives import fit_drives
from cutwatch.limits.production.meters import fit_meter_runs, is_unsigned_meter
from cutwatch.limits.production.schedule import FEWEST_CUTS, FIRST_PIECES, MOST_CUTS, may_replace
from cutwatch.limits.transfer.sources import Catalogue
from cutwatch.model.cut import Cut
from cutwatch.model.machine import AxisCalibration, Calibration, DriveCalibration, Machine
from cutwatch.model.recording import Recording, Stream
from cutwatch.model.roles import (
    SPINDLES,
    channels_in,
    drive_of,
    has_speed,
    load_of,
    spindle_drive,
    spindle_role,
    spindles_in,
)
from cutwatch.model.signals import Trace
from cutwatch.model.ticks import SLOW_TICK_S
from cutwatch.store.sql.archive import machines, operations
from cutwatch.store.sql.database import Database
from cutwatch.telemetry.clock import now

log = logging.getLogger(__name__)

# A run that takes an axis to this share of the speed of production's rapid moves stands for them.
AS_FAST_SHARE = 0.7


def fit(streams: Iterable[Stream]) -> dict[str, list[Calibration]]:
    """Each machine's calibrations, from all of its runs together."""
    runs = defaultdict(list)
    for stream in streams:
        runs[stream.machine].append(stream)
    return {machine: _fit_spindles(machine, own) for machine, own in runs.items()}


def _fit_spindles(machine: str, runs: list[Stream]) -> list[Calibration]:
    """A run may exercise only some of the spindles, but one of them must fit."""
    fitted, refusals = [], []
    turned = {number: [run for run in runs if _turns(run, number)] for number in SPINDLES}
    turned = {number: own for number, own in turned.items() if own}
    if not has_speed(runs[0].context.signals):
        raise InputError(
            f"{runs[0].name}: cannot calibrate {machine}: the run has no spindle_speed"
        )
    for number, own in turned.items() or [(spindles_in(runs[0].context.signals)[0], runs[:1])]:
        try:
            fitted.append(_fit_spindle([run.trace for run in own], number))
        except InputError as error:
            drive = machine if number == 1 else f"spindle {number} of {machine}"
            names = ", ".join(run.name for run in own)
            refusals.append(f"{names}: cannot calibrate {drive}: {error}")
    if not fitted:
        raise InputError(refusals[0])
    for refusal in refusals:
        log.warning("%s", refusal)
    return fitted


def _fit_spindle(traces: list[Trace], spindle: int) -> Calibration:
    role, period_s = str(load_of(spindle_drive(spindle), traces[0].signals)), traces[0].period_s
    if period_s > SLOW_TICK_S:
        raise InputError("so slow a source is judged by its own references, and needs none")
    alike = all(role in each.signals and each.period_s == period_s for each in traces)
    if alike and all(is_unsigned_meter(role, period_s, each.signals[role]) for each in traces):
        return fit_meter_runs(role, traces)
    return fit_calibration(traces, spindle)


def _turns(run: Stream, spindle: int) -> bool:
    if spindle not in spindles_in(run.context.signals) or not has_speed(run.context.signals):
        return False
    return bool((abs(run.trace.signals[spindle_role(spindle, "speed")]) > SLOWEST_RPM).any())


def fit_axes(streams: Iterable[Stream]) -> dict[str, list[AxisCalibration]]:
    """Each machine's feed axes that its runs move enough. Production calibrates the others."""
    runs = defaultdict(list)
    for stream in streams:
        for channel in channels_in(stream.context.signals):
            for role in filter(None, stream.context.of_channel(channel).axis_load_roles):
                runs[stream.machine, role].append(stream.trace)
    fitted = defaultdict(list)
    for (machine, role), traces in runs.items():
        try:
            fitted[machine].append(fit_axis_runs(role, traces))
        except InputError as error:
            log.info("the runs do not calibrate %s of %s: %s", role, machine, error)
    return fitted


def fit_teach_ins(
    catalogue: Catalogue, teach_ins: Iterable[TeachIn]
) -> dict[str, list[DriveCalibration]]:
    """The drives that want calibrating, from the air around the cuts that are being taught."""
    recorded = defaultdict(list)
    for teach_in in teach_ins:
        for cut in teach_in.cuts:
            if cut.id in teach_in.places:
                recorded[cut.machine].append((teach_in, cut))
    fitted = {
        name: fit_production(catalogue.machine(name), list(starmap(_beginning, own[-MOST_CUTS:])))
        for name, own in recorded.items()
        if len(own) >= FEWEST_CUTS
    }
    return {name: drives for name, drives in fitted.items() if drives}


def _beginning(teach_in: TeachIn, cut: Cut) -> Recording:
    pieces = islice(teach_in.pieces(cut), FIRST_PIECES)
    return Recording.of(cut, np.concatenate([each.array() for each in pieces]))


def fit_production(machine: Machine, recordings: Sequence[Recording]) -> list[DriveCalibration]:
    """As `fit_drives`. One machine's odd samples must not hold up the limits of the plant."""
    try:
        fitted, refusals = fit_drives(machine, recordings)
    except (ArithmeticError, LookupError, ValueError):
        log.exception("%s: no drive could be fitted to its cuts", machine.name)
        return []
    for role, why in refusals.items():
        log.info("%s: production does not calibrate %s yet: %s", machine.name, role, why)
    return fitted


def store(
    database: Database,
    spindles: Mapping[str, Sequence[Calibration]],
    axes: Mapping[str, Sequence[AxisCalibration]],
) -> None:
    """Of parameterisation runs. An axis keeps a calibration from faster moves than they made."""
    with database.write() as connection:
        for name, fitted in sorted(spindles.items()):
            known = machines.claim(connection, name).axes
            top_mm_s = {each.load_role: each.top_mm_s for each in known if each.cuts}
            as_fast = (
                each
                for each in axes.get(name, ())
                if each.top_mm_s >= AS_FAST_SHARE * top_mm_s.get(each.load_role, 0.0)
            )
            machines.calibrate(connection, name, [*fitted, *as_fast], now())
            operations.outdate(connection, name)


def store_unless_better(
    database: Database,
    calibrations: Mapping[str, Sequence[DriveCalibration]],
    *,
    create: bool = True,
) -> list[str]:
    """Of production. A fit holds no lock, so another calibration may have come meanwhile.

    Returns the machines that changed.
    """
    changed = []
    for name, fitted in sorted(calibrations.items()):
        with database.write() as connection:
            if not (machine := (machines.claim if create else machines.lock)(connection, name)):
                continue
            known = machine.calibration_of_drive
            if new := [x for x in fitted if may_replace(known(drive_of(x.load_role)), x.cuts)]:
                machines.calibrate(connection, name, new, now())
                operations.outdate(connection, name)
                changed.append(name)
        for each in new:
            log.info("%s: calibrated %s from %d cuts", name, each.load_role, each.cuts)
    return changed
