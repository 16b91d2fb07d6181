"""Condense a slow source's references into spots: short pieces of the path, each with its load."""

from collections.abc import Sequence

import numpy as np
from scipy.ndimage import maximum_filter1d, median_filter, minimum_filter1d

from cutwatch.limits.places.stretches import Samples, Stretch, find_stretches
from cutwatch.limits.reference_curve import ROW
from cutwatch.model.limits import ReferenceCurve
from cutwatch.model.recording import Recording
from cutwatch.model.roles import AXES, channel_role
from cutwatch.model.signals import Floats
from cutwatch.model.ticks import WINDOWS, Records

# Stored data: never change this in place. Loads are raw readings, and `low` and `high` allow for a
# shifted edge. `time_s` is when the tool passes, `rest_s` how much longer the stretch may go on,
# and `left_s` how much longer the tool's work may.
SPOT = np.dtype(
    [
        ("place", "<f4", 3),
        ("direction", "<f4", 3),
        *((name, "<f4") for name in ("mm_s", "rpm", "time_s", "rest_s", "left_s", "stretch_s")),
        *((name, "<f4") for name in ("mean", "low", "high")),
        ("stretch", "<u2"),
        # The spindle holds its speed, so none of the load is inertia.
        ("steady", "?"),
        # References were sampled close by on both sides, so no groove or hole can hide here.
        ("dense", "?"),
    ]
)
# A spot is this long, or longer if there would be too many.
FINEST_SPOT_MM, MOST_SPOTS = 0.5, 2048
# How far the blank's edge may move, or a new drill's length.
EDGE_MM = 2.0
# A tool that lifts off at a stretch's end is still this near to it.
EXIT_MM = 0.6
# A spindle is steady while it changes by less than this share from sample to sample, and calm
# enough to show its idle load within the second share.
STEADY_SHARE, CALM_SHARE = 0.01, 0.05
# Where references scatter by more than this share, as a forging's first pass does, the least load
# lies so many times the rest lower.
USUAL_SCATTER, SCATTER_FACTOR = 0.08, 4.0
# The idle load is taken from at least so many readings in the air.
FEWEST_AIR_SAMPLES = 3
# A tool that is still leaving its cut, or the spindle's last ramp, only adds to such a reading.
AIR_QUANTILE = 0.25
# A tool has left its work once it stays this far from all of its stretches.
LEFT_MM = 10.0
# It has left by the time at which this share of the references show it gone. The rest were
# sampled later, and the very first may be a recording that was cut short.
LEFT_QUANTILE = 0.15


def spots_of(curve: ReferenceCurve) -> Records:
    return np.frombuffer(curve.spots, SPOT)


def build_spot_curve(references: Sequence[Recording]) -> ReferenceCurve:
    """It has one spot with no load if the references show no feed."""
    period_s = references[-1].cut.context.period_s
    samples = Samples.joined([_samples(number, each) for number, each in enumerate(references)])
    stretches = find_stretches(samples, period_s)
    step = max(sum(each.along[-1] for each in stretches) / MOST_SPOTS, FINEST_SPOT_MM)
    resolution = float(np.diff(np.unique(samples.load)).min(initial=samples.load.max()))
    air = max(_idle_load(samples, stretches), resolution)
    spots = _spots(samples, stretches, step, period_s) if stretches else np.zeros(1, SPOT)
    rows = np.zeros(len(spots), ROW)
    # A ramp's inertia must not pass for the work's peak load.
    cutting = spots["steady"] | ~spots["steady"].any()
    rows["mean"], rows["chip"] = np.maximum(spots["mean"] - air, 0.0) * cutting, 1.0
    return ReferenceCurve(
        references=len(references),
        period_s=period_s,
        step=step,
        tolerance=EDGE_MM,
        length=float(sum(each.along[-1] for each in stretches)),
        air_length=0.0,
        air_load=air,
        level_spread=_level_spread(samples, stretches, air),
        noise=(resolution,) * WINDOWS,
        freedom=(float(len(samples.load)),) * WINDOWS,
        rows=rows.tobytes(),
        spots=spots.tobytes(),
    )


def _samples(number: int, recording: Recording) -> Samples:
    cut, sequence = recording.cut, recording.rows["sequence"]
    own = Recording(cut, recording.rows[sequence >= cut.start_sequence])
    rows, roles = own.rows, (channel_role(cut.context.channel, axis) for axis in AXES)
    axes = [rows[x] if x in (rows.dtype.names or ()) else np.zeros(len(rows)) for x in roles]
    return Samples(
        np.full(len(rows), number),
        (rows["sequence"] - cut.start_sequence) * cut.context.period_s,
        np.column_stack(axes).astype(float),
        np.abs(own.speed).astype(float),
        np.abs(own.load).astype(float),
    )


def _idle_load(samples: Samples, stretches: Sequence[Stretch]) -> float:
    """From the samples between the stretches, and those at which a stretch is plainly lightest."""
    held = np.abs(np.diff(samples.rpm)) < CALM_SHARE * samples.rpm[1:]
    held &= np.diff(samples.reference) == 0
    calm = np.append(held, False) | np.append(False, held)
    cutting = np.zeros(len(calm), bool)
    for each in stretches:
        loads = samples.load[each.samples]
        cutting[each.samples] = (each.along > EDGE_MM) | (loads > np.median(loads) / 2)
    air = samples.load[calm & ~cutting]
    if len(air) >= FEWEST_AIR_SAMPLES:
        return float(np.quantile(air, AIR_QUANTILE))
    # The lightest cutting then bounds it.
    bounding = np.sort(samples.load[calm if calm.any() else ~calm])
    return float(bounding[:FEWEST_AIR_SAMPLES].max())


def _level_spread(samples: Samples, stretches: Sequence[Stretch], air: float) -> float:
    if not stretches:
        return 0.0
    used = np.concatenate([each.samples for each in stretches])
    usual = np.concatenate([median_filter(samples.load[x.samples], 5) for x in stretches]) - air
    own, cutting = samples.reference[used], samples.load[used] - air
    weights = np.bincount(own, usual**2)
    levels = np.bincount(own, cutting * usual)[weights > 0] / weights[weights > 0]
    return float(np.std(levels)) if len(levels) else 0.0


def _spots(samples: Samples, stretches: Sequence[Stretch], step: float, period_s: float) -> Records:
    gone_s = _times_gone(samples, stretches, period_s)
    pieces, start_s, before = [], 0.0, np.full(len(gone_s), np.nan)
    for number, stretch in enumerate(stretches):
        spots = _along(samples, stretch, step)
        # When each reference began the stretch, by its own clock.
        since = np.interp(stretch.along, (np.arange(len(spots)) + 0.5) * step, spots["time_s"])
        began = np.full(len(gone_s), np.nan)
        began[samples.reference[stretch.samples]] = samples.time_s[stretch.samples] - since
        after = (began - before)[np.isfinite(began - before)]
        start_s += float(np.median(after)) if len(after) else gone_s.max()
        # The stretch is over by the sample after a reference's last one on it.
        last_s = np.full(len(gone_s), np.nan)
        np.fmax.at(last_s, samples.reference[stretch.samples], since)
        ends_s = max(np.nanmin(last_s) + period_s, since.max())
        spots["rest_s"] = ends_s - spots["time_s"]
        spots["left_s"] = np.nanquantile(gone_s - began, LEFT_QUANTILE) - spots["time_s"]
        spots["time_s"] += start_s
        spots["stretch"], before = number, began
        pieces.append(spots)
    return np.concatenate(pieces)


def _scatter(samples: Samples, stretch: Stretch) -> float:
    """By what share the stretch's load differs from one reference to the next."""
    loads, own = samples.load[stretch.samples], samples.reference[stretch.samples]
    shares = loads / np.maximum(median_filter(loads, len(loads) // 3 | 1, mode="mirror"), 1e-9)
    return float(np.std([np.median(shares[own == each]) for each in np.unique(own)]))


def _along(samples: Samples, stretch: Stretch, step: float) -> Records:
    spots = np.zeros(int(stretch.along[-1] / step) + 1, SPOT)
    centres, reach = (np.arange(len(spots)) + 0.5) * step, int(np.ceil(EDGE_MM / step))
    spots["place"] = stretch.origin + np.outer(centres, stretch.direction)
    spots["direction"] = stretch.direction
    spots["rpm"] = np.interp(centres, stretch.along, samples.rpm[stretch.samples])
    spots["mm_s"] = np.maximum(spots["rpm"], 1.0) * stretch.feed_mm_rev / 60.0
    seconds = step / spots["mm_s"]
    spots["time_s"], spots["stretch_s"] = np.cumsum(seconds) - seconds / 2, seconds.sum()

    loads = median_filter(samples.load[stretch.samples], 3, mode="mirror")
    spots["mean"] = np.interp(centres, stretch.along, loads)
    # Between two samples, the load may step from one's to the other's anywhere.
    after = np.minimum(stretch.along.searchsorted(centres), len(loads) - 1)
    behind = np.maximum(after - 1, 0)
    spots["low"] = minimum_filter1d(np.minimum(loads[behind], loads[after]), 2 * reach + 1)
    spots["high"] = maximum_filter1d(np.maximum(loads[behind], loads[after]), 2 * reach + 1)
    spots["low"] *= np.clip(
        1.0 - SCATTER_FACTOR * (_scatter(samples, stretch) - USUAL_SCATTER), 0, 1
    )
    # The tool may enter just before the first place at which a reference was sampled.
    spots["low"][:reach] = 0.0
    spots["low"][centres > stretch.along[-1] - EXIT_MM] = 0.0
    spots["dense"] = stretch.along[after] - stretch.along[behind] < 2 * EDGE_MM

    first, last = samples.rpm[stretch.chords], samples.rpm[stretch.chords + 1]
    held = stretch.chords[np.abs(last - first) < STEADY_SHARE * last]
    starts, ends = (
        (samples.position[held + x] - stretch.origin) @ stretch.direction for x in (0, 1)
    )
    within = np.sort(starts).searchsorted(centres) > np.sort(ends).searchsorted(centres - step)
    spots["steady"] = within
    # Between sparse samples of a ramp the load may be anything, and braking hides its sign.
    spots["high"][~within & ~spots["dense"]] = np.inf
    spots["low"][~within & (spots["rpm"][-1] < spots["rpm"][0])] = 0.0
    return spots


def _times_gone(samples: Samples, stretches: Sequence[Stretch], period_s: float) -> Floats:
    """For each reference: the first sample after which it stays clear of all its stretches.

    A pass that is shorter than a period is on no stretch, but lies before that time too.
    """
    fed = samples.position[np.concatenate([each.samples for each in stretches])]
    least, most = fed.min(axis=0) - LEFT_MM, fed.max(axis=0) + LEFT_MM
    near = ((samples.position > least) & (samples.position < most)).all(axis=1)
    gone_s = np.zeros(samples.reference[-1] + 1)
    np.maximum.at(gone_s, samples.reference[near], samples.time_s[near] + period_s)
    return gone_s
