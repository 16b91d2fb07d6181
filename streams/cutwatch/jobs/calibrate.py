"""Calibrate machines from their parameterisation runs."""

import logging
from collections import defaultdict
from collections.abc import Iterable

from cutwatch.errors import InputError
from cutwatch.limits.calibration import SLOWEST_RPM, fit_calibration
from cutwatch.model.machine import Calibration
from cutwatch.model.recording import Stream
from cutwatch.model.roles import SPINDLES, spindle_role, spindles_in
from cutwatch.store.sql.archive import machines, operations
from cutwatch.store.sql.database import Database
from cutwatch.telemetry.clock import now

log = logging.getLogger(__name__)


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
    for number, own in turned.items() or [(spindles_in(runs[0].context.signals)[0], runs[:1])]:
        try:
            fitted.append(fit_calibration([run.trace for run in own], number))
        except InputError as error:
            drive = machine if number == 1 else f"spindle {number} of {machine}"
            names = ", ".join(run.name for run in own)
            refusals.append(f"{names}: cannot calibrate {drive}: {error}")
    if not fitted:
        raise InputError(refusals[0])
    for refusal in refusals:
        log.warning("%s", refusal)
    return fitted


def _turns(run: Stream, spindle: int) -> bool:
    if spindle not in spindles_in(run.context.signals):
        return False
    return bool((abs(run.trace.signals[spindle_role(spindle, "speed")]) > SLOWEST_RPM).any())


def store(database: Database, calibrations: dict[str, list[Calibration]]) -> None:
    with database.write() as connection:
        for machine, fitted in sorted(calibrations.items()):
            machines.calibrate(connection, machine, fitted, now())
            operations.outdate(connection, machine)
