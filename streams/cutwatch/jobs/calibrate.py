"""Calibrate machines from their parameterisation runs."""

from collections import defaultdict
from collections.abc import Iterable

from cutwatch.errors import InputError
from cutwatch.limits.calibration import fit_calibration
from cutwatch.model.machine import Calibration
from cutwatch.model.recording import Stream
from cutwatch.store.sql.archive import machines
from cutwatch.store.sql.database import Database
from cutwatch.telemetry.clock import now


def fit(streams: Iterable[Stream]) -> dict[str, Calibration]:
    """Each machine's calibration, from all of its runs together."""
    runs = defaultdict(list)
    for stream in streams:
        runs[stream.machine].append(stream)
    fitted = {}
    for machine, own in runs.items():
        try:
            fitted[machine] = fit_calibration([stream.trace for stream in own])
        except InputError as error:
            names = ", ".join(stream.name for stream in own)
            raise InputError(f"{names}: cannot calibrate {machine}: {error}") from None
    return fitted


def store(database: Database, calibrations: dict[str, Calibration]) -> None:
    with database.write() as connection:
        for machine, calibration in sorted(calibrations.items()):
            machines.calibrate(connection, machine, calibration, now())
