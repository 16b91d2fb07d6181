"""A cut as a chart: what the kernel compared, between the limits that it was compared with."""

from dataclasses import dataclass

import numpy as np

from cutwatch.jobs.check import shown_check
from cutwatch.method.layout import Records
from cutwatch.method.records import Alarm, Context
from cutwatch.method.verdict import UNITS
from cutwatch.signals import Floats

MOST_POINTS = 1200

Series = list[float | None]


@dataclass(frozen=True, kw_only=True)
class Violation:
    path: float
    value: float
    limit: float


@dataclass(frozen=True, kw_only=True)
class Curve:
    """Each series has a point for each of `path`; null where nothing was checked."""

    path: Series
    path_unit: str
    unit: str
    # Without friction and inertia, at each tick.
    load: Series
    value: Series
    value_name: str
    low: Series
    high: Series
    violation: Violation | None


def curve_of(ticks: Records, context: Context, alarm: Alarm | None) -> Curve:
    """`ticks` are the cut's `layout.LOG` rows."""
    value, name, low, high = shown_check(ticks, alarm)
    kept = _extremes(np.where(np.isnan(value), ticks["load"], value))
    violation = None
    if alarm and alarm.path is not None and alarm.value is not None and alarm.limit is not None:
        violation = Violation(path=alarm.path, value=alarm.value, limit=alarm.limit)
    return Curve(
        path=_series(ticks["path"][kept]),
        path_unit="mm" if context.by_path else "s",
        unit=UNITS[context.load_role],
        load=_series(ticks["load"][kept]),
        value=_series(value[kept]),
        value_name=name,
        low=_series(low[kept]),
        high=_series(high[kept]),
        violation=violation,
    )


def _extremes(values: Floats) -> list[int]:
    """Few enough points to draw, with every peak and dip among them."""
    if len(values) <= MOST_POINTS:
        return list(range(len(values)))
    size = -(-2 * len(values) // MOST_POINTS)
    stretches = np.pad(values, (0, -len(values) % size), "edge").reshape(-1, size)
    starts = size * np.arange(len(stretches))
    found = np.append(starts + stretches.argmin(axis=1), starts + stretches.argmax(axis=1))
    return sorted(set(found.tolist()))


def _series(values: Floats) -> Series:
    finite = np.isfinite(values).tolist()
    return [v if ok else None for v, ok in zip(values.round(4).tolist(), finite, strict=True)]
