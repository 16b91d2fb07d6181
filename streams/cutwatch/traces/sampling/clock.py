"""The sample period and the sequence, from a time column that may be rounded, late or reset."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from cutwatch.errors import InputError
from cutwatch.model.signals import Floats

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
        return int(np.count_nonzero(np.diff(self.sequence) > 1))


def read_clock(time: Floats, signals: Sequence[Floats]) -> Clock:
    """Drops repeated rows and those with no time. A jump is a gap; a step back is one sample."""
    rows: slice | Indices = slice(None)
    steps = np.diff(time)
    if len(steps) and not (steps.min() > 0 and np.isfinite(time[[0, -1]]).all()):
        rows = np.flatnonzero(np.isfinite(time))
        rows = rows[~_repeats(time[rows], [values[rows] for values in signals])]
        steps = np.diff(time[rows])
    if not len(steps):
        raise InputError("a trace needs at least two rows with different times")
    if np.ptp(steps) <= _EVEN * steps[0] and steps[0] > 0:
        period = roundest(float(steps.mean()), 0.0)
        return Clock(period, np.arange(len(steps) + 1), rows)

    period, coarse = _rough_period(steps)
    onward = steps >= 0 if coarse else steps > 0
    counts = _sample_counts(np.where(onward, steps / period, 1.0))
    regular = onward & (counts == 1)
    if regular.any():
        # Within a stretch the errors of the steps cancel, and only its two ends count.
        kept, stretches = steps[regular], 1 + np.count_nonzero(~regular)
        period = roundest(
            float(kept.mean()), STANDARD_ERRORS * kept.std() * stretches**0.5 / len(kept)
        )
    return Clock(period, np.concatenate(([0], np.cumsum(counts))), rows)


def _repeats(time: Floats, signals: Sequence[Floats]) -> Mask:
    """Rows equal to the row before, and blocks of rows that were written again."""

    def equal(rows: Indices, others: Indices) -> Mask:
        same: Mask = time[rows] == time[others]
        for values in signals:
            these, those = values[rows], values[others]
            same &= (these == those) | (np.isnan(these) & np.isnan(those))
        return same

    repeated = np.zeros(len(time), dtype=bool)
    latest = np.maximum.accumulate(time)
    behind = np.flatnonzero(time[1:] <= latest[:-1]) + 1
    # After a clock reset one row may equal an earlier one by chance, so a whole block must match.
    block = np.cumsum(np.diff(behind, prepend=-1) > 1)
    new = ~equal(behind, np.searchsorted(latest, time[behind]))
    repeated[behind] = ~np.isin(block, block[new]) | equal(behind, behind - 1)
    return repeated


def _rough_period(steps: Floats) -> tuple[float, bool]:
    """The period to a few percent, and whether the clock ticks more slowly than that."""
    if np.mean(steps < 0) > 0.5:
        raise InputError("time runs backwards; sort the rows from first to last")
    stalled = np.mean(steps == 0)
    forward = steps[steps > 0]
    if stalled > _MOST_STALLED or not len(forward):
        raise InputError("most rows have the time of the row before; save time with more decimals")
    usual = np.quantile(forward, 0.5, method="lower")
    if stalled > _COARSE_SHARE:
        return float(steps[(steps >= 0) & (steps < _COARSE_GAP_TICKS * usual)].mean()), True
    return float(forward[np.abs(forward - usual) < _JITTER * usual].mean()), False


def _sample_counts(steps: Floats) -> Indices:
    """How many samples each step (in periods) spans. A late row that is caught up is no gap."""
    counts = np.ones(len(steps), dtype=np.int64)
    long = np.flatnonzero(steps > _LONG_STEP)
    if len(long):
        steps = np.minimum(steps, LONGEST_GAP)
        lead = np.concatenate(([0.0], np.cumsum(steps - 1)))
        reach = np.arange(_SAMPLES_BESIDE)
        before = np.median(lead.take(long[:, None] - reach, mode="clip"), axis=1)
        after = np.median(lead.take(long[:, None] + 1 + reach, mode="clip"), axis=1)
        counts[long] = np.rint(np.minimum(steps[long], 1 + after - before)).clip(min=1)
    return counts


def roundest(value: float, error: float) -> float:
    """The number with the fewest digits that the measurement allows, so that files agree."""
    error = min(max(error, _EVEN * value), _MOST_ROUNDING * value)
    rounded = (float(f"{value:.{digits}g}") for digits in range(1, 7))
    return next((number for number in rounded if abs(number - value) <= error), value)
