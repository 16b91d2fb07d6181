"""Condense what each calibrated drive showed of an operation's references.

A drive's load is taken as  warmth * friction + level * cutting load,  where the cutting load is the
same from part to part, and each cut has a warmth and a level of its own.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import median_filter, uniform_filter1d

from cutwatch.limits.envelope_table import CHIP_EXPONENT, THRUST_EXPONENT
from cutwatch.limits.meters import METER_BLOCK_S
from cutwatch.model.limits import DriveCurve
from cutwatch.model.signals import Floats
from cutwatch.model.ticks import SPINDLE, Records

# Loads are compared in blocks of this length, over windows of so many blocks.
BLOCK_S = 0.024
STEP_WINDOWS = (1, 2, 4, 8, 16, 31)
# The window that stands for a drive's noise where only one figure is needed.
USUAL_WINDOW = 2

# A step of the path counts for a drive if this share of the references could read it there.
LEAST_READ = 0.5
# A drive's air is taken from its first rows, within the first so many of the cut. If their load is
# more than this share of its friction, the cut began in the material.
AIR_ROWS, LATEST_AIR_ROW = 3, 12
MOST_AIR_SHARE = (0.25, 0.5, 0.5, 0.5)
# With a meter, if the first row's load is more than this share of the peak.
METER_AIR_SHARE = 0.25
# And if the load steps only after this share of the path, as on a light contour.
LATEST_METER_ENTRY = 0.45
# The tool has entered where the load has risen by this share of its peak, and this much noise.
ENTRY_SHARE, ENTRY_SIGMAS = 0.12, 2.0
# The share of that air which is trusted to be air on every part.
SURE_AIR_SHARE = 0.85
# A drive can see a cut whose peak load is this many times its noise, and this share of friction.
SEEING_SIGMAS, SEEING_SHARE = 4.0, 0.08
# With a meter it must be this many steps. An axis is tared only where the cut begins, so its share
# is more, and grows with each mm along the slide.
SEEING_STEPS = 2.4
METER_SEEING_SHARE, SLIDE_SHARE_MM, MOST_SEEING_SHARE = 0.08, 0.006, 0.3
# A drive's peak load is this quantile of its curve, which spikes do not reach.
PEAK_QUANTILE = 0.9
# A tick says little if its inertia may be off by this share of the peak load.
MOST_ERROR_SHARE = 0.3
# A drive must show this share of the path, as a few steps tell neither its level nor its noise.
LEAST_COVERED = 0.25
# A curve is smoothed over so many rows wherever it changes by less than this share of its peak.
SMOOTHING_ROWS, FLAT_SHARE = 5, 0.25
# A window's noise is measured if there are this many pairs of it. Otherwise it falls from the
# shorter window's by this power of their lengths, which is slower than white noise would.
FEWEST_PAIRS, NOISE_FALL = 24, 0.35
# Wear and warmth differ between these references, so their spread is at least this.
LEAST_SPREAD = 0.02
# A steady reading may move by a whole step and stay, so its noise is at least this share of one.
ROUNDING_SHARE = 0.38


@dataclass(frozen=True)
class Passage:
    """One reference: its `LOG` rows, each one's step of the path, and its share of the feed."""

    ticks: Records
    bins: NDArray[np.intp]
    feed_share: Floats


def block_ticks(tick_s: float, *, metered: bool) -> int:
    return max(1, round((METER_BLOCK_S if metered else BLOCK_S) / tick_s))


def loads_of(curve: DriveCurve) -> Floats:
    return np.frombuffer(curve.loads, "<f4").astype(float)


def peak_load(loads: Floats) -> float:
    read = np.sort(loads[np.isfinite(loads)])
    return float(read[int(PEAK_QUANTILE * len(read))]) if len(read) else 0.0


def feed_scale(feed_share: Floats, drive: int) -> Floats:
    """What a share of the references' feed multiplies a drive's cutting load by."""
    return np.asarray(feed_share ** (CHIP_EXPONENT if drive == SPINDLE else THRUST_EXPONENT))


def build_drive_curves(
    passages: Sequence[Passage],
    drives: dict[int, tuple[str, float]],
    size: int,
    step: float,
    tick_s: float,
    meter_steps: dict[int, float],
) -> tuple[DriveCurve, ...]:
    """`drives` has each calibrated drive's signal and idle noise. Only those that see are kept.

    `meter_steps` has the resolution of each that is a load meter.
    """
    metered = bool(meter_steps)
    if size < 2:
        # The move was over within one of a meter's rows.
        return ()
    read = {drive: _Readings(passages, drive, size) for drive in drives}
    read = {drive: each for drive, each in read.items() if each.covered.mean() >= LEAST_COVERED}
    entries = [entry for each in read.values() if (entry := each.entry(metered)) is not None]
    air_rows = min(entries, default=0)
    curves = []
    for drive, readings in read.items():
        warmth = readings.warmth(air_rows, 1 if metered else AIR_ROWS)
        loads = readings.curve(warmth)
        levels, noise = readings.fit(warmth, loads, block_ticks(tick_s, metered=metered))
        signal, idle_noise = drives[drive]
        noise = tuple(max(each, ROUNDING_SHARE * meter_steps.get(drive, 0.0)) for each in noise)
        share = SEEING_SHARE
        if metered and drive != SPINDLE:
            share = min(METER_SEEING_SHARE + SLIDE_SHARE_MM * size * step, MOST_SEEING_SHARE)
        least = max(SEEING_SIGMAS * noise[USUAL_WINDOW], share * readings.usual_friction)
        if peak_load(loads) > max(least, SEEING_STEPS * meter_steps.get(drive, 0.0)):
            curve = DriveCurve(
                drive=drive,
                signal=signal,
                loads=loads.astype("<f4").tobytes(),
                air_length=air_rows * step,
                friction=readings.usual_friction,
                friction_share=float(np.median(warmth - readings.tare)),
                level_spread=max(float(np.std(levels)), LEAST_SPREAD),
                noise=noise,
                idle_noise=idle_noise,
            )
            curves.append(curve)
    return tuple(curves)


def loads_along(curve: DriveCurve, passage: Passage, step: float) -> bytes:
    """One cut's cutting load at each of a curve's steps; the curve's own where it shows none."""
    usual = loads_of(curve)
    readings = _Readings([passage], curve.drive, len(usual))
    if not readings.covered.any():
        return curve.loads
    loads = readings.curve(readings.warmth(round(curve.air_length / step)))
    return np.where(np.isnan(loads), usual, loads).astype("<f4").tobytes()


class _Readings:
    """One drive's usable ticks of all references, end to end."""

    def __init__(self, passages: Sequence[Passage], drive: int, size: int) -> None:
        def joined(name: str) -> Floats:
            return np.concatenate([each.ticks[name][:, drive] for each in passages])

        friction, share = joined("drive_friction"), np.concatenate([p.feed_share for p in passages])
        usable = (joined("usable") > 0) & np.isfinite(share) & (friction > 0)
        # The curve is not known yet, so its peak is taken from the calmer half of the ticks.
        load, error = joined("drive_load"), joined("drive_error")
        calm = usable & (error <= np.median(error))
        usable &= error <= MOST_ERROR_SHARE * max(peak_load(load[calm]), 0.0)
        self._drive, self._size, self._count = drive, size, len(passages)
        self._load, self._friction = load[usable], friction[usable]
        self._error = error[usable]
        self._scale = feed_scale(share[usable], drive)
        self._bins = np.concatenate([each.bins for each in passages])[usable]
        self._cut = np.repeat(np.arange(len(passages)), [len(p.bins) for p in passages])[usable]
        cells = np.bincount(self._cut * size + self._bins, minlength=len(passages) * size)
        self.covered = (cells.reshape(-1, size) > 0).mean(axis=0) >= LEAST_READ
        self.usual_friction = float(np.median(self._friction)) if usable.any() else 0.0
        # The spindle has a tare from before the cut.
        self.tare = np.zeros(len(passages))
        if drive == SPINDLE:
            first = np.array([each.ticks[0] for each in passages])
            self.tare = (first["drive_load"][:, 0] - first["load"]) / first["drive_friction"][:, 0]

    def entry(self, metered: bool) -> int | None:
        """The first step in the material, if this drive sees the cut's beginning and its entry."""
        loads, rows = self.curve(self.tare), np.flatnonzero(self.covered)
        air = float(np.median(loads[rows[:AIR_ROWS]]))
        most_air = MOST_AIR_SHARE[self._drive] * self.usual_friction
        if metered:
            # Its first row may be the only one in the air. A second alike proves a worse tare.
            air, second = float(loads[rows[0]]), float(loads[rows[min(1, len(rows) - 1)]])
            flat = abs(second - air) < METER_AIR_SHARE * (peak_load(loads) - air)
            most_air = METER_AIR_SHARE * max(peak_load(loads), flat * self.usual_friction)
        if rows[0] > LATEST_AIR_ROW or air > most_air:
            return None
        noise, peak = float(np.median(np.abs(np.diff(self._load)))), peak_load(loads) - air
        if peak < max(ENTRY_SIGMAS * noise, SEEING_SHARE * self.usual_friction):
            return None
        # Back from where the load is plainly there, so that ripple in the air is not taken for it.
        rise = loads[rows] - air
        loaded = int(np.argmax(rise > max(2 * ENTRY_SHARE * peak, noise)))
        clear = np.flatnonzero(rise[:loaded] < ENTRY_SHARE * peak)
        if not len(clear) or (metered and rows[clear[-1]] > LATEST_METER_ENTRY * len(loads)):
            return None
        return int(rows[clear[-1]]) + 1

    def warmth(self, air_rows: int, fewest_ticks: int = AIR_ROWS) -> Floats:
        """For each reference: by what share its friction exceeded the calibration's."""
        air = self._bins < SURE_AIR_SHARE * air_rows
        air &= self._error < SEEING_SHARE * self._friction
        ticks = np.bincount(self._cut[air], minlength=self._count)
        shares = np.bincount(self._cut[air], (self._load / self._friction)[air], self._count)
        return np.where(ticks >= fewest_ticks, shares / np.maximum(ticks, 1), self.tare)

    def curve(self, warmth: Floats) -> Floats:
        ticks = np.bincount(self._bins, minlength=self._size)
        sums = np.bincount(self._bins, self._cutting(warmth) / self._scale, self._size)
        rows = np.flatnonzero(self.covered)
        loads = median_filter(sums[rows] / ticks[rows], 3, mode="nearest")
        smooth = uniform_filter1d(loads, SMOOTHING_ROWS, mode="nearest")
        flat = np.abs(smooth - loads) < FLAT_SHARE / SMOOTHING_ROWS * abs(peak_load(loads))
        whole = np.interp(np.arange(self._size), rows, np.where(flat, smooth, loads))
        # A single step is left out only because no tick fell on it.
        near = median_filter(self.covered, 3, mode="nearest") | self.covered
        return np.where(near, whole, np.nan)

    def fit(self, warmth: Floats, loads: Floats, block: int) -> tuple[Floats, tuple[float, ...]]:
        """Each reference's level, and the noise of each window around it."""
        peak, slope = peak_load(loads), np.abs(np.gradient(loads))
        plain = (loads > ENTRY_SHARE * peak) & (slope < FLAT_SHARE / SMOOTHING_ROWS * abs(peak))
        used = (plain if plain.sum() >= AIR_ROWS else np.isfinite(loads))[self._bins]
        expected, cut = (loads[self._bins] * self._scale)[used], self._cut[used]
        cutting = self._cutting(warmth)[used]
        weights = np.bincount(cut, expected**2, self._count)
        levels = np.bincount(cut, cutting * expected, self._count) / np.maximum(weights, 1e-12)
        residual = cutting - levels[cut] * expected
        # The curve holds a share of each reference's noise, and a new cut meets all of theirs.
        unseen = np.sqrt((self._count + 1) / max(self._count - 1, 1))
        return levels[weights > 0], tuple(unseen * x for x in _window_noise(residual, cut, block))

    def _cutting(self, warmth: Floats) -> Floats:
        return np.asarray(self._load - warmth[self._cut] * self._friction)


def _window_noise(residual: Floats, cut: NDArray[np.intp], block: int) -> list[float]:
    """Allan deviations: how far a window's mean lies from the one before it, within one cut."""
    sums = np.concatenate([[0.0], np.cumsum(residual)])
    noise, before = [float(np.std(residual)) if len(residual) else np.inf], 1
    for ticks in (block * length for length in STEP_WINDOWS):
        starts = np.arange(max(len(residual) - 2 * ticks + 1, 0))
        starts = starts[cut[starts] == cut[starts + 2 * ticks - 1]]
        steps = (sums[starts + 2 * ticks] - 2 * sums[starts + ticks] + sums[starts]) / ticks
        measured = noise[-1] * (before / ticks) ** NOISE_FALL
        if len(steps) >= FEWEST_PAIRS * ticks:
            measured = float(np.sqrt(np.mean(steps**2) / 2))
        # Run-out may cancel within one window and not the next, so none beats white noise.
        noise.append(max(measured, noise[-1] * (before / ticks) ** 0.5))
        before = ticks
    return noise[1:]
