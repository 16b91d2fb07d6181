"""Condense a machine's references into a reference curve: mean load and spread along the path."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import maximum_filter1d, median_filter, minimum_filter1d, uniform_filter1d

from cutwatch.limits.drive_curve import Passage, block_ticks, build_drive_curves, loads_along
from cutwatch.limits.envelope_table import CHIP_EXPONENT, PEAK_QUANTILE
from cutwatch.model.limits import ReferenceCurve
from cutwatch.model.signals import Floats
from cutwatch.model.ticks import COARSE_TICK_S, Records, tick_length, window_ticks

# A reference curve's rows are stored data: never change this in place.
ROW = np.dtype([("mean", "<f4"), ("chip", "<f4"), ("place", "<f4", 3), ("variance", "<f4", 4)])

# How far the blank's edge may move: this share of the cut's length, as long blanks are sawn less
# exactly, within these bounds. With no positions, how far the cut's timing may move: at least
# this, and this share of its length.
EDGE_SHARE, EDGE_MM = 0.02, (2.0, 3.0)
EDGE_S, TIMING_SHARE = 0.1, 0.04
# A change within that distance is a step if it is this share of the peak load.
STEP_SHARE = 0.1
# At a step the drive overshoots, so the bounds below and above reach this many times as far.
UNDERSHOOT, OVERSHOOT = 1.15, 1.25

# A row spans this many ticks, so that every reference has a value in it. It is no finer than
# positions and clocks repeat, and a long cut's rows are wider so that its limits stay small.
TICKS_A_STEP = 2
FINEST_STEP_MM, FINEST_STEP_S = 0.1, 0.001
MOST_ROWS = 2048

# The force follows a change of feed within some ticks. It has settled once the feed's factor on the
# load changes by less than this share over them, and lies where the chip law can be trusted.
SETTLING_TICKS, SETTLED_SHARE = 6, 0.25
TRUSTED_SCALE = (0.3, 2.5)
# An approved cut is scaled to the references' feed by no more than an override explains.
APPROVED_FEED = (0.6, 1.6)
# A reference whose level lies outside these is no scaled copy of the rest: that counts as spread.
LEVEL_RANGE = (0.5, 2.0)
# A reference that covers less of the path says little about the level.
LEAST_COVERED = 0.3
# A cut is complete at this quantile of the references' lengths, as some of them run over.
LENGTH_QUANTILE = 0.25

# A normal spread is about this many times its median absolute deviation.
MAD_TO_SIGMA = 1.5
# A median of variances that rest on few values reads low by about this factor.
MEDIAN_TO_VARIANCE = 1.4
# A feature of the mean that stands out by this many standard deviations is real, and is kept.
FEATURE_SIGMAS = 4
# A shifted edge or the isolation's uncertainty explains a deviation only beyond this many times
# the usual one. A window is clear of both if they explain less than this share of it.
EXPLAINED_BEYOND, CLEAR_SHARE = 3, 0.1
# The tool has entered once the load passes this share of its most, and this much noise.
ENTRY_SHARE, ENTRY_SIGMAS = 0.05, 3

# The spread is pooled along the path until it rests on this many independent values.
POOLED_FREEDOM = 150
# Only clear windows are pooled, unless fewer than this share are clear. A stretch with less than
# this share of the best one's values takes its neighbours' spread.
FEWEST_CLEAR, LEAST_POOLED = 0.1, 0.3
# Pooling would hide a stretch where the references really differ, so it keeps this share of its own
# variance.
LOCAL_VARIANCE = 0.35
# A meter is coarse if fewer than this share of its readings differ from the one before.
COARSE_METER_SHARE = 0.8


@dataclass(frozen=True)
class CutTicks:
    """One cut as the kernel saw it: its `ticks.LOG` rows, and what was taken off their load."""

    ticks: Records
    air_load: float | None
    inertia: float = 0.0


def rows_of(curve: ReferenceCurve) -> Records:
    return np.frombuffer(curve.rows, ROW)


def peak_of(curve: ReferenceCurve) -> float:
    return float(np.quantile(rows_of(curve)["mean"], PEAK_QUANTILE, method="higher"))


def shifted_bounds(mean: Floats, reach: int) -> tuple[Floats, Floats]:
    """The least and most load to expect at each step if the part lies `reach` steps off.

    A slope that runs through the whole cut, as in facing, is the cut's geometry and does not move
    with the blank's edge. A step gets the whole allowance, and more for the drive's overshoot.
    """
    lag: int = min(reach, len(mean) - 1)
    slope = float(np.median(mean[lag:] - mean[: len(mean) - lag])) / max(lag, 1)
    trend = slope * np.arange(len(mean))
    both = np.stack([mean, mean - trend])
    below = (both - minimum_filter1d(both, 2 * reach + 1, mode="nearest")).min(axis=0)
    above = (maximum_filter1d(both, 2 * reach + 1, mode="nearest") - both).min(axis=0)
    steepness = np.maximum(below, above) / (STEP_SHARE * float(np.abs(mean).max()) + 1e-9)
    low = mean - below * np.minimum(steepness, UNDERSHOOT)
    return low, mean + above * np.minimum(steepness, OVERSHOOT)


def resolution_of(readings: Floats) -> float:
    """The step of a meter that is too coarse for its noise to average out; else 0."""
    steps = np.abs(np.diff(readings))
    moved = steps[steps > 0]
    return float(moved.min()) if 0 < len(moved) < COARSE_METER_SHARE * len(steps) else 0.0


def level_of(load: Floats, mean: Floats) -> float:
    """The factor by which `mean` best fits `load`, over the steps that both have."""
    both = np.isfinite(load)
    return float(load[both] @ mean[both]) / max(float(mean[both] @ mean[both]), 1e-12)


def build_reference_curve(
    logs: list[CutTicks],
    *,
    period_s: float,
    by_path: bool,
    noise: tuple[float, ...],
    resolution: float = 0.0,
    robust: bool = False,
    drives: dict[int, tuple[str, float]] | None = None,
    meter_steps: dict[int, float] | None = None,
) -> ReferenceCurve:
    """`noise` is the machine's own. A robust curve uses medians, so an outlier cannot bend it.

    `drives` and `meter_steps` are as `build_drive_curves` takes them.
    """
    metered = bool(meter_steps)
    lengths = np.sort([logged.ticks["path"].max() for logged in logs])
    extent = float(lengths[len(lengths) // 2] if robust else lengths[max(len(lengths) - 2, 0)])
    pace = float(np.median(np.concatenate([np.diff(c.ticks["path"], prepend=0) for c in logs])))
    row_ticks = block_ticks(tick_length(period_s), metered=True) if metered else TICKS_A_STEP
    step = max(row_ticks * pace, extent / MOST_ROWS, FINEST_STEP_MM if by_path else FINEST_STEP_S)
    timing = max(EDGE_S, TIMING_SHARE * extent)
    tolerance = (float(np.clip(EDGE_SHARE * extent, *EDGE_MM)) if by_path else timing) + pace
    reach = int(np.ceil(tolerance / step))
    size = int(extent / step) + 1
    ticks = [_within(logged.ticks, size * step) for logged in logs]
    bins = [np.minimum((t["path"] / step).astype(int), size - 1) for t in ticks]

    def along(values: list[Floats], weights: list[Floats] | None = None) -> Floats:
        weights = weights or [np.ones(len(index)) for index in bins]
        return np.stack([_binned(*each, size) for each in zip(bins, values, weights, strict=True)])

    rows = np.zeros(size, ROW)
    chip = median_filter(
        _centre(along([t["chip"] for t in ticks]), True), 2 * reach + 1, mode="mirror"
    )
    rows["chip"] = chip = np.maximum(chip, 1e-6)
    for axis in range(3):
        rows["place"][:, axis] = _centre(along([t["place"][:, axis] for t in ticks]), False)

    scales = [_chip_scale(t["chip"] / chip[b], period_s) for t, b in zip(ticks, bins, strict=True)]
    # A tick counts for less where its load is uncertain, and not at all as the feed changes.
    weights = [
        np.where(np.isnan(scale), 0.0, 1 / (1 + (t["uncertainty"] / max(noise[0], 1e-9)) ** 2))
        for t, scale in zip(ticks, scales, strict=True)
    ]
    loads = along(
        [t["load"] / np.nan_to_num(c, nan=1.0) for t, c in zip(ticks, scales, strict=True)], weights
    )
    uncertainty = _centre(along([t["uncertainty"] for t in ticks]), False)
    rows["mean"] = mean = _denoised(_centre(loads, robust), uncertainty, reach)
    levels = np.array([level_of(load, mean) for load in loads])

    low, high = shifted_bounds(mean, reach)
    deviations = [
        t["load"] - scale * np.clip(level, *LEVEL_RANGE) * mean[b]
        for t, scale, level, b in zip(ticks, scales, levels, bins, strict=True)
    ]
    usual = float(np.median(np.abs(np.nan_to_num(np.concatenate(deviations)))))
    excesses = [
        _excess(t, deviation, (high - low)[b], usual)
        for t, deviation, b in zip(ticks, deviations, bins, strict=True)
    ]
    count = len(logs)
    freedom = []
    for window, length in enumerate(window_ticks(tick_length(period_s))):
        local = along([excess[window] for excess, _ in excesses])
        clear = _centre(along([clear[window] for _, clear in excesses]), False)
        values_a_step = max(count - 1, 1) * step / max(pace, 1e-9) / length
        width = int(np.clip(POOLED_FREEDOM / values_a_step, 1, size))
        rows["variance"][:, window] = (
            _pooled(local, clear, width, reach, robust) * count / max(count - 1, 1)
        )
        freedom.append(values_a_step * width)
    # A short cut holds few of the longest windows; white noise would leave a quarter of the next.
    rows["variance"][:, -1] = np.maximum(rows["variance"][:, -1], rows["variance"][:, -2] / 4)
    # A coarse meter may show the same reading in every reference, so add its rounding error.
    rows["variance"] = np.maximum(rows["variance"], resolution**2 / 12)

    levels = levels[np.isfinite(loads).mean(axis=1) > LEAST_COVERED]
    air_loads = [logged.air_load for logged in logs if logged.air_load is not None]
    deviation = np.median(np.abs(levels - np.median(levels)))
    spread = MAD_TO_SIGMA * deviation if robust else np.std(levels)
    passages = [
        Passage(t, b, scale ** (1 / CHIP_EXPONENT))
        for t, b, scale in zip(ticks, bins, scales, strict=True)
    ]
    seeing = build_drive_curves(
        passages, drives or {}, size, step, tick_length(period_s), meter_steps or {}
    )
    return ReferenceCurve(
        drives=seeing,
        metered=metered,
        row_s=tick_length(period_s) * step / max(pace, 1e-9),
        references=count,
        period_s=period_s,
        step=step,
        tolerance=tolerance,
        length=float(np.quantile(lengths, LENGTH_QUANTILE, method="lower")),
        air_length=max(_entry(mean, rows["variance"][:, 1]) * step - tolerance, 0.0)
        if air_loads
        else 0.0,
        air_load=float(np.median(air_loads)) if air_loads else None,
        level_spread=float(spread * np.sqrt(count / max(count - 1, 1))),
        noise=noise,
        freedom=tuple(freedom),
        rows=rows.tobytes(),
        inertia=logs[0].inertia,
    )


def with_approved(curve: ReferenceCurve, approved: list[CutTicks]) -> ReferenceCurve:
    """The curve with the loads of the cuts that a person called good, on each of its drives."""
    passages = [_passage(curve, logged) for logged in approved]
    drives = tuple(
        replace(drive, approved=tuple(loads_along(drive, each, curve.step) for each in passages))
        for drive in curve.drives
    )
    loads = tuple(_load_along(curve, each) for each in passages)
    return replace(curve, approved=loads, drives=drives)


def _passage(curve: ReferenceCurve, logged: CutTicks) -> Passage:
    rows = rows_of(curve)
    ticks = _within(logged.ticks, len(rows) * curve.step)
    bins = np.minimum((ticks["path"] / curve.step).astype(int), len(rows) - 1)
    scale = _chip_scale(ticks["chip"] / rows["chip"][bins], curve.period_s)
    return Passage(ticks, bins, scale ** (1 / CHIP_EXPONENT))


def _load_along(curve: ReferenceCurve, passage: Passage) -> bytes:
    """A cut's load at each of a curve's steps, scaled to the curve's feed; then the curve's own."""
    rows, ticks, bins = rows_of(curve), passage.ticks, passage.bins
    scale = np.clip(ticks["chip"] / rows["chip"][bins], *APPROVED_FEED) ** CHIP_EXPONENT
    load = _binned(bins, ticks["load"] / scale, np.ones(len(bins)), len(rows))
    return np.where(np.isnan(load), rows["mean"], load).astype("<f4").tobytes()


def _chip_scale(ratio: Floats, period_s: float) -> Floats:
    """What the actual feed multiplies the load by; NaN while the force has yet to follow it."""
    scale, ticks = ratio**CHIP_EXPONENT, SETTLING_TICKS if period_s <= COARSE_TICK_S else 1
    before = np.concatenate([np.full(ticks, scale[0]), scale])[: len(scale)]
    least, most = TRUSTED_SCALE
    settled = (scale > least) & (scale < most) & (np.abs(scale - before) < SETTLED_SHARE * scale)
    return np.where(settled, scale, np.nan) if settled.any() else np.ones(len(scale))


def _within(ticks: Records, extent: float) -> Records:
    return ticks[: max(1, int(np.searchsorted(np.maximum.accumulate(ticks["path"]), extent)))]


def _binned(bins: NDArray[Any], values: Floats, weights: Floats, size: int) -> Floats:
    """The weighted mean at each step; filled in between, and NaN past the cut's end."""
    weight = np.bincount(bins, weights, size)
    filled = np.flatnonzero(weight)
    means = np.bincount(bins, values * weights, size)[filled] / weight[filled]
    return np.where(np.arange(size) > bins.max(), np.nan, np.interp(np.arange(size), filled, means))


def _centre(table: Floats, robust: bool) -> Floats:
    """The mean or median of the references at each step, carried on where none reaches."""
    present = np.isfinite(table).sum(axis=0)
    steps = np.flatnonzero(present)
    if robust:
        # numpy's own nanmedian is many times slower on so few rows. NaN sorts last.
        ordered, counts = np.sort(table, axis=0), present[steps]
        centre = (ordered[(counts - 1) // 2, steps] + ordered[counts // 2, steps]) / 2
    else:
        centre = np.nansum(table, axis=0)[steps] / present[steps]
    return np.asarray(np.interp(np.arange(table.shape[1]), steps, centre))


def _denoised(mean: Floats, uncertainty: Floats, reach: int) -> Floats:
    """Smooth away noise and the isolation's own errors, but keep edges and narrow features."""
    smooth = median_filter(mean, 2 * (reach // 2) + 1, mode="nearest")
    noise = MAD_TO_SIGMA * median_filter(np.abs(mean - smooth), 4 * reach + 1, mode="mirror")
    real = np.abs(mean - smooth) > FEATURE_SIGMAS * noise + uncertainty
    return np.asarray(np.where(real, mean, smooth))


def _excess(
    ticks: Records, deviation: Floats, width: Floats, noise: float
) -> tuple[Floats, NDArray[Any]]:
    """For each window: the squared deviation that no shifted edge explains, and if it is clear."""
    beyond = EXPLAINED_BEYOND * noise
    explained = np.maximum(width - beyond, 0.0) + np.maximum(ticks["uncertainty"] - beyond, 0.0)
    sums = np.zeros((2, len(ticks) + 1))
    sums[:, 1:] = np.cumsum(
        [np.nan_to_num(deviation), explained + np.isnan(deviation) * noise], axis=1
    )
    newest = np.arange(1, len(ticks) + 1)
    lengths = ticks["ticks"].T
    means = (sums[:, None, newest] - sums[:, np.maximum(newest - lengths, 0)]) / lengths
    clear = (means[1] <= CLEAR_SHARE * noise) & (newest >= lengths)
    return np.maximum(np.abs(means[0]) - means[1], 0.0) ** 2, clear


def _pooled(local: Floats, clear: Floats, width: int, reach: int, robust: bool) -> Floats:
    """Pool the variance along the path, but keep any stretch where the references really differ.

    Near an edge, noise cannot be told from a shift, so the nearest clear stretch's is used.
    """
    weights = np.isfinite(local) * clear
    if weights.mean() < FEWEST_CLEAR:
        weights = np.isfinite(local).astype(float)
    sums, counts = uniform_filter1d([np.nan_to_num(local) * weights, weights], width, axis=2)
    pooled = np.divide(
        sums, counts, out=np.full_like(sums, np.nan), where=counts > LEAST_POOLED * counts.max()
    )
    variance = np.maximum(
        _centre(pooled, robust) * (MEDIAN_TO_VARIANCE if robust else 1.0),
        LOCAL_VARIANCE * _centre(local, robust),
    )
    widest: Floats = maximum_filter1d(variance, 2 * reach + 1, mode="nearest")
    return widest


def _entry(mean: Floats, variance: NDArray[Any]) -> int:
    """The first step at which the load has left the air's."""
    load, noise = np.abs(mean), float(np.sqrt(variance[0]))
    return int(np.argmax(load > max(ENTRY_SHARE * float(load.max()), ENTRY_SIGMAS * noise)))
