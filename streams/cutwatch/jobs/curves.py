"""A cut as a chart: what the kernel compared, between the limits that it was compared with."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from cutwatch.limits import drive_curve
from cutwatch.model.alarm import Alarm
from cutwatch.model.context import Context
from cutwatch.model.findings import Finding
from cutwatch.model.roles import PARTS, drive_of, unit_of
from cutwatch.model.signals import Floats
from cutwatch.model.ticks import COARSE_TICK_S, LEVEL, SPINDLE, WINDOWS_S, Records

# About as many as a chart is wide in pixels.
MOST_POINTS = 1200
USUAL_WINDOW = 1
STEP_WINDOW_S = drive_curve.BLOCK_S * drive_curve.STEP_WINDOWS[drive_curve.USUAL_WINDOW]
_COLLISION_COLUMNS = ("rapid_load", "rapid_limit")

Series = list[float | None]


@dataclass(frozen=True, kw_only=True)
class Violation:
    path: float
    value: float
    limit: float


@dataclass(frozen=True, kw_only=True)
class Chart:
    """Each series has a point for each of `path`; null where nothing was checked."""

    path: Series
    path_unit: str
    signal: str
    unit: str
    # Without friction and inertia, at each tick.
    load: Series
    value: Series
    value_name: str
    low: Series
    high: Series
    # The references' load, at this cut's feed.
    expected: Series
    violation: Violation | None
    # The titles of its axes, without their units.
    load_name: str
    path_name: str = "Into the cut"


class Check(NamedTuple):
    """One of the kernel's checks at each tick; NaN where it was not made."""

    value: Floats
    value_name: str
    low: Floats
    high: Floats
    expected: Floats


def chart_of(ticks: Records, context: Context, alarm: Alarm | Finding | None) -> Chart:
    """`ticks` are the cut's `ticks.LOG` rows."""
    drive = _stepped_drive(ticks, context, alarm)
    signal, load = context.drive_roles[drive or SPINDLE] or context.load_role, ticks["load"]
    if drive is None:
        value, name, low, high, expected = shown_check(ticks, alarm)
    else:
        value, name, low, high, expected = _step_check(ticks, drive)
        load = np.where(np.isnan(value), np.nan, ticks["step_load"][:, drive])
    name = name_for_source(name, context)
    kept = _extremes(np.nan_to_num(np.where(np.isnan(value), load, value)))
    violation = None
    if alarm and alarm.path is not None and alarm.value is not None and alarm.limit is not None:
        violation = Violation(path=alarm.path, value=alarm.value, limit=alarm.limit)
    return Chart(
        path=_series(ticks["path"][kept]),
        path_unit="mm" if context.by_path else "s",
        signal=signal,
        unit=unit_of(signal),
        load=_series(load[kept]),
        value=_series(value[kept]),
        value_name=name,
        low=_series(low[kept]),
        high=_series(high[kept]),
        expected=_series(expected[kept]),
        violation=violation,
        load_name=_load_name(signal),
    )


def collision_chart(ticks: Records, time: Floats, context: Context, finding: Finding) -> Chart:
    """The struck drive's load in the rapid moves among these ticks, whose times are given."""
    drive = context.drive_roles.index(finding.signal)
    watched = ticks["rapid_limit"][:, drive] > 0
    load, limit = (np.where(watched, ticks[x][:, drive], np.nan) for x in _COLLISION_COLUMNS)
    since_s = float(time[0]) if len(time) else finding.time_s
    return Chart(
        path=_series(time - since_s),
        path_unit="s",
        signal=finding.signal,
        unit=unit_of(finding.signal),
        load=_series(load),
        value=_series(load),
        value_name="load in a rapid move",
        low=_series(0.0 * limit),
        high=_series(limit),
        expected=_series(0.0 * limit),
        violation=Violation(
            path=finding.time_s - since_s, value=finding.value, limit=finding.limit
        ),
        path_name="Time",
        load_name=_load_name(finding.signal),
    )


def name_for_source(name: str, context: Context) -> str:
    """A check's windows are named for a quick source. No mean is shorter than a sample."""
    return "the load as judged" if context.period_s > COARSE_TICK_S else name


def _load_name(signal: str) -> str:
    return f"{drive_of(PARTS[signal].base).capitalize()} load"


def shown_check(log: Records, alarm: Alarm | Finding | None) -> Check:
    """Of the five checks, the one that raised the alarm.

    From an alarm on, the kernel's own limits follow the faulty load, so as to catch a further
    event. Drawn, they would make a missing tool look normal, so those that were taught are drawn.
    """
    window = USUAL_WINDOW
    if alarm and alarm.window_s is None:
        window = LEVEL
    elif alarm and alarm.window_s:
        window = int(np.searchsorted(WINDOWS_S, alarm.window_s, "right")) - 1
    value, low, high = (log[name][:, window].copy() for name in ("value", "low", "high"))
    checked = high != low
    if window != LEVEL:
        strayed = np.flatnonzero(log["strayed"] & checked)
        lengths = log["ticks"][strayed, window]
        for limit, name in ((low, "taught_low"), (high, "taught_high")):
            limit[strayed] = _trailing_means(log[name][:, window], strayed, lengths)
    value, low, high = (np.where(checked, each, np.nan) for each in (value, low, high))
    compared = log["taught_high"][:, 0] != log["taught_low"][:, 0]
    name = "the cut's level" if window == LEVEL else f"mean over {WINDOWS_S[window] * 1000:.0f} ms"
    check = Check(value, name, low, high, np.where(compared, log["expected"], np.nan))
    # A light cut has the step detector's limits alone.
    steps = _step_check(log, SPINDLE)._asdict()
    del steps["value_name"]
    return check._replace(**{k: np.where(compared, getattr(check, k), v) for k, v in steps.items()})


def _stepped_drive(log: Records, context: Context, alarm: Alarm | Finding | None) -> int | None:
    """The drive whose steps raised the alarm or, with no envelope, show the cut best."""
    finding = (
        alarm if isinstance(alarm, Finding) else alarm and next(reversed(alarm.findings), None)
    )
    if finding and finding.detector == "steps" and finding.signal in context.drive_roles:
        return context.drive_roles.index(finding.signal)
    widths = log["step_high"] - log["step_low"]
    if (log["high"] != log["low"]).any() or not widths.any():
        return None
    return int(np.argmax((log["step_expected"] / np.where(widths, widths, np.inf)).sum(axis=0)))


def _step_check(log: Records, drive: int) -> Check:
    names = ("step_value", "step_low", "step_high", "step_expected")
    checked = log["step_low"][:, drive] != log["step_high"][:, drive]
    value, low, high, expected = (
        np.where(checked, log[x][:, drive].astype(float), np.nan) for x in names
    )
    return Check(value, f"mean over {STEP_WINDOW_S * 1000:.0f} ms", low, high, expected)


def _trailing_means(values: Floats, ends: NDArray[np.intp], lengths: NDArray[np.intp]) -> Floats:
    sums = np.concatenate([[0.0], np.cumsum(values)])
    starts = np.maximum(ends + 1 - lengths, 0)
    return np.asarray((sums[ends + 1] - sums[starts]) / (ends + 1 - starts))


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
