"""A tool's load in one operation, cut after cut, against its own first cuts.

A rise in load is evidence of wear, not a measurement of it: a harder batch looks the same.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from statistics import fmean, median

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cutwatch.model.limits import BATCH_SHARE, FULL_SET
from cutwatch.model.signals import Floats

# The limits raise an alarm at about this rise over their references.
LIMIT_RISE = BATCH_SHARE
# The trend warns at the first of these rises, or later if the loads scatter, but by the second.
WARNING_RISE, LATEST_WARNING_RISE = 0.08, 0.12
# A tool that may not outlast its baseline warns at this rise over its first cut.
QUICK_RISE = 0.25
# A rise or a step must be this many times its standard error. After a warning a new tool is
# expected, so a step down takes less.
SIGMAS, EXPECTED_STEP_SIGMAS = 4.0, 3.0
# The present level is the median of the last fifth of the tool's cuts, within these counts.
LEVEL_PARTS, FEWEST, MOST = 5, 5, 15
# A new tool shows as so many cuts in a row, each this far below the level before them.
STEP_CUTS, STEP = 3, 0.05
# A smaller step that follows no rise is more likely a softer batch.
SURE_STEP = 0.10
# A load within this share of its first cuts' is back where it began.
RECOVERED_RISE = WARNING_RISE / 4
# The loads that are stored with a trend, which bounds its row.
REMEMBERED = 240

# For normal noise: its standard deviation over the median deviation of its steps, and a median's
# standard error over a mean's.
STEPS_TO_SIGMA, MEDIAN_ERROR = 1.05, 1.25
# The variance, times the number of values, of their median and of the end of a line through them.
MEDIAN_VARIANCE, LINE_END_VARIANCE = 1.5, 4
# A slope counts from this many standard errors, and the remaining cuts have a 90% interval.
SLOPE_SIGMAS, INTERVAL_SIGMAS = 2, 1.65
# Wear speeds up towards a tool's end, so the interval's early side allows for this factor.
FINAL_SPEED_UP = 2.0
# A line is fitted this often. Each time, points beyond this many median misses (about three
# standard deviations) are pulled in.
FITS, ODD_MISSES = 3, 4.5


@dataclass(frozen=True, kw_only=True)
class Trend:
    """One tool's life so far."""

    cuts: int = 0
    first: tuple[float, ...] = ()
    latest: tuple[float, ...] = ()
    # The count of cuts at which it warned.
    warned_at: int | None = None

    @property
    def baseline(self) -> float | None:
        return median(self.first) if self.cuts >= FULL_SET else None

    @property
    def level(self) -> float | None:
        count = min(max(self.cuts // LEVEL_PARTS, FEWEST), MOST)
        return median(self.latest[-count:]) if self.latest else None

    @property
    def rise(self) -> float | None:
        """The level's share above the baseline; None while the first cuts are still gathered."""
        baseline, level = self.baseline, self.level
        return level / baseline - 1 if baseline and level else None


@dataclass(frozen=True)
class Remaining:
    """Cuts until the load reaches the limits. `most` is None if the rise may have stopped."""

    cuts: int
    fewest: int
    most: int | None


def follow(trend: Trend, load: float) -> Trend:
    """The trend after one more cut, whose load is above 0. It starts again at a new tool."""
    latest = (*trend.latest, load)[-REMEMBERED:]
    trend = replace(
        trend, cuts=trend.cuts + 1, first=(*trend.first, load)[:FULL_SET], latest=latest
    )
    if _stepped_down(trend) or _has_recovered(trend):
        fresh = latest[-STEP_CUTS:]
        return Trend(cuts=STEP_CUTS, first=fresh, latest=fresh)
    if trend.warned_at is None and _has_risen(trend):
        return replace(trend, warned_at=trend.cuts)
    return trend


def scatter_of(loads: Sequence[float]) -> float:
    """The loads' relative standard deviation, which neither a trend nor an odd cut changes."""
    steps = np.diff(np.log(loads))
    # On so few values, numpy's median takes several times as long.
    return float(STEPS_TO_SIGMA * median(np.abs(steps - median(steps.tolist())).tolist()))


def _has_risen(trend: Trend) -> bool:
    if (baseline := trend.baseline) is None or (rise := trend.rise) is None:
        return _wears_quickly(trend.latest)
    # The median lags, so a tool that fails quickly is judged by its last few cuts.
    lately = min(trend.latest[-STEP_CUTS:]) / baseline - 1
    if max(rise, lately) >= LATEST_WARNING_RISE:
        return True
    if rise < WARNING_RISE:
        return False
    # The error of one median against another.
    error = MEDIAN_ERROR * scatter_of(trend.latest) * np.sqrt(1 / FEWEST + 1 / FULL_SET)
    return bool(rise >= SIGMAS * error) and not _has_jumped(trend.latest)


def _wears_quickly(loads: Sequence[float]) -> bool:
    """Of a tool that has no baseline yet. Blanks that scatter seldom come in rising order."""
    rising = all(later > earlier for earlier, later in pairwise(loads))
    return len(loads) >= FEWEST and rising and loads[-1] >= (1 + QUICK_RISE) * loads[0]


def _has_jumped(loads: Sequence[float]) -> bool:
    """Wear creeps. A load that goes from one level straight to another tells of another blank.

    Blanks then differ by more than `scatter_of` sees, so only `LATEST_WARNING_RISE` warns.
    """
    runs = sliding_window_view(loads, STEP_CUTS)
    return bool(np.any(runs[STEP_CUTS:].min(axis=1) >= (1 + STEP) * runs[:-STEP_CUTS].max(axis=1)))


def _has_recovered(trend: Trend) -> bool:
    """A load that is back where it began must be able to warn again, however it got there."""
    lately = median(trend.latest[-FULL_SET:]) / median(trend.first) - 1
    settled = trend.warned_at and trend.cuts >= trend.warned_at + FULL_SET
    return bool(settled and lately < RECOVERED_RISE)


def _stepped_down(trend: Trend) -> bool:
    before, after = trend.latest[:-STEP_CUTS], trend.latest[-STEP_CUTS:]
    if len(before) < FEWEST:
        return False
    count, sigmas = (FEWEST, EXPECTED_STEP_SIGMAS) if trend.warned_at else (MOST, SIGMAS)
    level = median(before[-count:])
    step = 1 - fmean(after) / level
    if max(after) > (1 - STEP) * level or step < sigmas * scatter_of(before):
        return False
    # A step that leaves most of the rise is no new tool, and to start again would hide that rise.
    risen = 1 - median(trend.first) / level
    return step >= risen / 2 and (risen >= STEP or step >= SURE_STEP)


def remaining(trend: Trend) -> Remaining | None:
    """From a line through the later half of the tool's life; None while no rise is clear."""
    if (baseline := trend.baseline) is None:
        return None
    count = min(max(trend.cuts // 2, 2 * FULL_SET), len(trend.latest))
    rises = np.array(trend.latest[-count:]) / baseline - 1
    now, slope, slope_error = _line(rises)
    if now >= LIMIT_RISE:
        return Remaining(0, 0, 0)
    if slope <= 0 or (slope < SLOPE_SIGMAS * slope_error and trend.warned_at is None):
        return None
    # The baseline and the line's end are both uncertain.
    variance = MEDIAN_VARIANCE / FULL_SET + LINE_END_VARIANCE / count
    gap, gap_error = LIMIT_RISE - now, scatter_of(trend.latest) * np.sqrt(variance)
    fastest = FINAL_SPEED_UP * (slope + INTERVAL_SIGMAS * slope_error)
    slowest = slope - INTERVAL_SIGMAS * slope_error
    return Remaining(
        round(gap / slope),
        int(max(gap - INTERVAL_SIGMAS * gap_error, 0) / fastest),
        int(np.ceil((gap + INTERVAL_SIGMAS * gap_error) / slowest)) if slowest > 0 else None,
    )


def _line(values: Floats) -> tuple[float, float, float]:
    """A line's last value, its slope and the slope's error."""
    places = np.arange(1.0 - len(values), 1.0)
    middle = (1.0 - len(values)) / 2
    spread = (places - middle) @ (places - middle)
    for _ in range(FITS):
        slope = (places - middle) @ values / spread
        now = values.sum() / len(values) - slope * middle
        misses = values - (now + slope * places)
        reach = ODD_MISSES * median(np.abs(misses).tolist())
        values = values - misses + misses.clip(-reach, reach)
    error = np.sqrt(misses @ misses / (len(values) - 2) / spread)
    return float(now), float(slope), max(float(error), 1e-6)


def describe_remaining(left: Remaining | None) -> str:
    if left is None:
        return "no estimate"
    interval = f"{left.fewest} or more" if left.most is None else f"{left.fewest} to {left.most}"
    return f"about {left.cuts} ({interval})"
