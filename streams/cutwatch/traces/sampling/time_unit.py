"""The unit of a table's time column."""

import logging
import math
from pathlib import Path

from cutwatch.errors import InputError
from cutwatch.model.signals import SHORTEST_PERIOD_S
from cutwatch.traces.mapping import units
from cutwatch.traces.mapping.described import Signal

log = logging.getLogger(__name__)

_USUAL = {"s": "seconds", "ms": "milliseconds", "us": "microseconds"}


def stated_seconds(signal: Signal, time_unit: str | None) -> float | None:
    """Seconds for each unit of time: from the format, else `time_unit`, else the header."""
    if time_unit is not None and units.spelling(time_unit) not in units.TIME:
        raise InputError(f"'{time_unit}' is not a time unit; use s, ms or us")
    if signal.unit:
        return units.factor_of("time", signal)
    if time_unit is not None:
        return units.TIME[units.spelling(time_unit)]
    return units.stated_factor("time", signal.name)


def implied_seconds(path: Path, name: str, step: float, longest_s: float) -> float:
    """For a column with no unit: the only one that gives a period of up to `longest_s`."""
    possible = [
        unit
        for unit in _USUAL
        if SHORTEST_PERIOD_S <= in_seconds(step, units.TIME[unit]) <= longest_s
    ]
    counts = math.isclose(step, 1.0, rel_tol=0.05)
    if counts or len(possible) > 1:
        readings = ["seconds", "milliseconds", "a count of samples"] if counts else []
        readings = readings or [_USUAL[unit] for unit in possible]
        raise InputError(
            f"column '{name}' has no unit and steps by {step:g}, which is ambiguous: it may be "
            f"{', '.join(readings[:-1])} or {readings[-1]}; give its unit with --time-unit, "
            "or the time between two rows with --period, as in --period 4ms"
        )
    if possible != ["ms"]:
        return 1.0
    log.warning(
        "%s: column '%s' has no unit and steps by %g, so it is read as milliseconds",
        *(path, name, step),
    )
    return 1e-3


def in_seconds(period: float, factor: float) -> float:
    """Rounded, so that 9 ms and 0.009 s are the same float."""
    return float(f"{period * factor:.6g}")
