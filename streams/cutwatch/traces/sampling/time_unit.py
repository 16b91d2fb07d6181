"""The unit of a table's time column."""

import logging
from pathlib import Path

from cutwatch.errors import InputError
from cutwatch.model.signals import LONGEST_PERIOD_S, SHORTEST_PERIOD_S
from cutwatch.traces.mapping import units
from cutwatch.traces.mapping.described import Signal

log = logging.getLogger(__name__)


def seconds_per_unit(
    path: Path, signal: Signal, period: float, time_unit: str | None = None
) -> float:
    """From the format, else `time_unit`, the header, or the only unit that the period allows."""
    if time_unit is not None and units.spelling(time_unit) not in units.TIME:
        raise InputError(f"'{time_unit}' is not a time unit; use s, ms or us")
    if signal.unit:
        return units.factor_of("time", signal)
    if time_unit is not None:
        return units.TIME[units.spelling(time_unit)]
    name = signal.name
    if stated := units.stated_factor("time", name):
        return stated
    if SHORTEST_PERIOD_S <= in_seconds(period, 1e-3) <= LONGEST_PERIOD_S:
        log.warning(
            "%s: column '%s' has no unit and steps by %g, so it is read as milliseconds",
            *(path, name, period),
        )
        return 1e-3
    return 1.0


def in_seconds(period: float, factor: float) -> float:
    """Rounded, so that 9 ms and 0.009 s are the same float."""
    return float(f"{period * factor:.6g}")
