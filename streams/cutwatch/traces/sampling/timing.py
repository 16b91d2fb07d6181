"""When a table's rows were sampled: by its time column, or by a period that the user gives."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cutwatch.errors import InputError
from cutwatch.model.signals import LONGEST_PERIOD_S, Floats
from cutwatch.traces import long_columns as long
from cutwatch.traces.mapping import units
from cutwatch.traces.mapping.described import Signal
from cutwatch.traces.sampling.clock import LONGEST_GAP, Clock, Indices, read_clock
from cutwatch.traces.sampling.time_unit import implied_seconds, in_seconds, stated_seconds

# A file's own time agrees with a given period that is within this share of it.
_AGREES = 0.05
# A column counts samples if this share of its steps are exactly 1. The rest are gaps and wraps.
_COUNTING = 0.9
# Above this share of rows with the time of the row before, time ticks too slowly to place a row.
_COARSE = 0.6
# Such a time shows a gap where it skips a tick.
_SKIPPED_TICKS = 1.5
_UNITS = ("s", "ms", "us", "ns", "min", "h")


@dataclass(frozen=True)
class GivenTime:
    """What the user says of a file's time."""

    unit: str | None = None
    period_s: float | None = None


@dataclass(frozen=True)
class Timing:
    """`time` is in seconds, for the rows that the clock selects."""

    clock: Clock
    period_s: float
    time: Floats


def counts_samples(values: Floats) -> bool:
    return long.share(lambda step: step == 1, _known_steps(values)) >= _COUNTING


def by_count(count: Floats, signals: Sequence[Floats], period_s: float) -> Timing:
    """From a number for each row. A row with none is dropped, and a skipped number is a gap."""
    return _every(read_clock(count, signals), period_s)


def by_column(
    path: Path,
    signal: Signal,
    values: Floats,
    signals: Sequence[Floats],
    given: GivenTime,
    clock: Clock | None = None,
    longest_s: float = LONGEST_PERIOD_S,
) -> Timing:
    """From a time column, which must agree with a period that is given too."""
    factor, period_s = stated_seconds(signal, given.unit), given.period_s
    if period_s and not clock and _is_coarse(values):
        return _between_ticks(signal, values, factor, period_s)
    clock = clock or read_clock(values, signals)
    if period_s:
        own_s = in_seconds(clock.period, factor or 1.0)
        if not (fitting := _fitting_factor(clock.period, period_s, factor)):
            if factor or not clock.period.is_integer():
                raise _disagreement(signal, f"{own_s:g}{' s' if factor else ''}", period_s)
            return _every(clock, period_s)
        if clock.period == 1 and not factor:
            return _every(clock, period_s)
        factor = fitting
    factor = factor or implied_seconds(path, signal.name, clock.period, longest_s)
    time = long.taken(values, clock.rows)
    if factor != 1:
        # Dividing gives the float that the same time has when it is written in seconds.
        a_second = round(1 / factor, 6) if factor < 1 else 1 / factor
        time = long.each(lambda own: own / a_second, time)
    return Timing(clock, in_seconds(clock.period, factor), time)


def _every(clock: Clock, period_s: float) -> Timing:
    # Rounded to the float that the same time has when it is written out.
    time = long.each(lambda sequence: np.round(sequence * period_s, 9), clock.sequence)
    return Timing(replace(clock, period=period_s), period_s, time)


def _fitting_factor(step: float, period_s: float, stated: float | None) -> float | None:
    factors = [stated] if stated else [units.TIME[unit] for unit in _UNITS]
    return next((f for f in factors if math.isclose(step * f, period_s, rel_tol=_AGREES)), None)


def _is_coarse(values: Floats) -> bool:
    return long.share(lambda step: step == 0, _known_steps(values)) > _COARSE


def _known_steps(values: Floats) -> Floats:
    return long.steps_of(long.only(np.isfinite, values))


def _between_ticks(signal: Signal, values: Floats, stated: float | None, period_s: float) -> Timing:
    """For stamps in whole seconds on a faster signal: the rows count, and the stamps show gaps."""
    rows, steps = long.rows_where(np.isfinite, values), _known_steps(values)
    ticks = long.rows_where(lambda step: step > 0, steps)
    if len(ticks) < 2:
        return _every(Clock(period_s, long.row_numbers(len(rows)), rows), period_s)
    tick = long.lower_median(long.only(lambda step: step > 0, steps))
    step = tick / long.median(long.steps_of(ticks))
    if not (factor := _fitting_factor(step, period_s, stated)):
        own = f"{step * (stated or 1.0):.3g}{' s' if stated else ''}"
        raise _disagreement(signal, own, period_s)

    def counts(steps: Floats) -> Indices:
        lost = np.minimum((steps - tick) * factor / period_s, LONGEST_GAP)
        return np.rint(np.where(steps > _SKIPPED_TICKS * tick, 1 + lost, 1.0)).astype(np.int64)

    sequence = long.running(np.add, 0, long.blocks(counts, steps))
    return _every(Clock(period_s, sequence, rows), period_s)


def _disagreement(signal: Signal, step: str, period_s: float) -> InputError:
    return InputError(
        f"column '{signal.name}' steps by {step} a row, but the period given is {period_s:g} s; "
        "correct --period (or the list's or the machine's `period`), or leave it out"
    )
