"""The sample period and the sequence, from a time column that may be rounded, late or reset."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cutwatch.errors import InputError
from cutwatch.model.signals import Floats
from cutwatch.model.windows import spans, windows
from cutwatch.traces import long_columns as long

Indices = NDArray[np.int64]
Mask = NDArray[np.bool_]

# Steps that differ by less than this share are even, as far as floats can tell.
_EVEN = 1e-4
# A period is never rounded by more than this share.
_MOST_ROUNDING = 0.05
# A step of more periods than this is a gap, or a late row.
_LONG_STEP = 1.5
# It is a gap if the median of so many samples on each side shows that the clock stayed ahead.
_SAMPLES_BESIDE = 5
# Steps within this share of the median are jitter.
_JITTER = 0.6
# A coarse clock steps by one or two ticks. A step of more than this is a gap.
_COARSE_GAP_TICKS = 2.5
# Above this share of rows with the time of the row before, the period cannot be told.
_MOST_STALLED = 0.6
# Above this share of rows with the time of the row before, the clock is coarser than the period.
_COARSE_SHARE = 0.05
# In samples. A damaged time must not overflow the sequence.
LONGEST_GAP = 2.0**40
# A period may be rounded by so many standard errors of its measurement.
STANDARD_ERRORS = 3


@dataclass(frozen=True)
class Clock:
    """`period` is in the time column's unit. `rows` selects the rows that are samples."""

    period: float
    sequence: Indices
    rows: slice | Indices

    @property
    def gaps(self) -> int:
        return long.count(lambda last, own: own - last > 1, self.sequence[:-1], self.sequence[1:])


def read_clock(time: Floats, signals: Sequence[Floats]) -> Clock:
    """Drops repeated rows and those with no time. A jump is a gap; a step back is one sample."""
    rows: slice | Indices = slice(None)
    steps = long.steps_of(time)
    if len(steps) and not (
        long.reduced(np.minimum, steps) > 0 and np.isfinite(time[[0, -1]]).all()
    ):
        timed = long.rows_where(np.isfinite, time)
        rows = long.each(np.compress, _fresh(time, signals, timed), timed)
        steps = long.steps_of(long.taken(time, rows))
    if not len(steps):
        raise InputError("a trace needs at least two rows with different times")
    spread = long.reduced(np.maximum, steps) - long.reduced(np.minimum, steps)
    if spread <= _EVEN * steps[0] and steps[0] > 0:
        return Clock(roundest(long.mean(steps), 0.0), long.row_numbers(len(steps) + 1), rows)

    period, coarse = _rough_period(steps)
    onward = np.greater_equal if coarse else np.greater
    periods = long.each(lambda step: np.where(onward(step, 0), step / period, 1.0), steps)
    counts = long.joined(_sample_counts(periods))
    regular = long.each(lambda step, count: step[onward(step, 0) & (count == 1)], steps, counts)
    if len(regular):
        # Within a stretch the errors of the steps cancel, and only its two ends count.
        stretches = 1 + len(steps) - len(regular)
        error = STANDARD_ERRORS * long.deviation(regular) * stretches**0.5 / len(regular)
        period = roundest(long.mean(regular), error)
    return Clock(period, long.running(np.add, 0, windows(counts)), rows)


def _fresh(time: Floats, signals: Sequence[Floats], timed: Indices) -> Mask:
    """Of the `timed` rows: all but those equal to the row before, and blocks written again."""

    def equal(rows: Indices, others: Indices) -> Mask:
        same = np.ones(len(rows), bool)
        for values in (time, *signals):
            these, those = values[timed[rows]], values[timed[others]]
            same &= (these == those) | (np.isnan(these) & np.isnan(those))
        return same

    own = long.taken(time, timed)
    latest = long.running(np.maximum, -np.inf, windows(own))
    fresh = long.each(np.greater, own, latest[:-1])
    # The rows that lag behind form blocks, each known by the row before it.
    block, has_news = long.latest_row(fresh), long.filled(len(own), False)

    def lagging() -> Iterator[Indices]:
        for rows in spans(len(own), own, latest, fresh, block, has_news, timed, time, *signals):
            yield np.flatnonzero(~fresh[rows]) + rows.start

    # After a clock reset one row may equal an earlier one by chance, so a whole block must match.
    for behind in lagging():
        has_news[block[behind[~equal(behind, latest[1:].searchsorted(own[behind]))]]] = True
    for behind in lagging():
        fresh[behind] = has_news[block[behind]] & ~equal(behind, behind - 1)
    return fresh


def _rough_period(steps: Floats) -> tuple[float, bool]:
    """The period to a few percent, and whether the clock ticks more slowly than that."""
    if long.share(lambda step: step < 0, steps) > 0.5:
        raise InputError("time runs backwards; sort the rows from first to last")
    stalled = long.share(lambda step: step == 0, steps)
    forward = long.only(lambda step: step > 0, steps)
    if stalled > _MOST_STALLED or not len(forward):
        raise InputError("most rows have the time of the row before; save time with more decimals")
    usual = long.lower_median(forward)
    if stalled > _COARSE_SHARE:
        ticks = long.only(lambda step: (step >= 0) & (step < _COARSE_GAP_TICKS * usual), steps)
        return long.mean(ticks), True
    return long.mean(long.only(lambda step: np.abs(step - usual) < _JITTER * usual, forward)), False


def _sample_counts(steps: Floats) -> Iterator[Indices]:
    """How many samples each step (in periods) spans. A late row that is caught up is no gap."""
    lead = long.running(np.add, 0.0, (np.minimum(each, LONGEST_GAP) - 1 for each in windows(steps)))
    reach = np.arange(_SAMPLES_BESIDE)
    for rows in spans(len(steps), steps, lead):
        counts = np.ones(rows.stop - rows.start, dtype=np.int64)
        if len(at := np.flatnonzero(steps[rows] > _LONG_STEP) + rows.start):
            before = np.median(lead.take(at[:, None] - reach, mode="clip"), axis=1)
            after = np.median(lead.take(at[:, None] + 1 + reach, mode="clip"), axis=1)
            spanned = np.minimum(np.minimum(steps[at], LONGEST_GAP), 1 + after - before)
            counts[at - rows.start] = np.rint(spanned).clip(min=1)
        yield counts


def roundest(value: float, error: float) -> float:
    """The number with the fewest digits that the measurement allows, so that files agree."""
    error = min(max(error, _EVEN * value), _MOST_ROUNDING * value)
    rounded = (float(f"{value:.{digits}g}") for digits in range(1, 7))
    return next((number for number in rounded if abs(number - value) <= error), value)
