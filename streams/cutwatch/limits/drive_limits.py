"""What each drive of a cut is held to by the step detector, and what that lets it see."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.ndimage import binary_opening, minimum_filter1d

from cutwatch.limits.drive_curve import (
    STEP_WINDOWS,
    SURE_AIR_SHARE,
    USUAL_WINDOW,
    loads_of,
    peak_load,
)
from cutwatch.limits.envelope_table import DRIVE_HIGH, DRIVE_LOW, DRIVE_MEAN, Table
from cutwatch.limits.fade import FADE_PLACE, RADIAL
from cutwatch.limits.proof.visibility import (
    FACTORS,
    LAST_FADING,
    MISSING,
    PLACES,
    Fault,
    material_of,
)
from cutwatch.limits.reference_curve import rows_of, shifted_bounds
from cutwatch.model.limits import DriveCurve, ReferenceCurve
from cutwatch.model.signals import Floats
from cutwatch.model.ticks import SPINDLE

# For each window, a step must be this many standard deviations. Short ones are tried more often,
# and their noise has longer tails than a normal one.
STEP_SIGMAS = (6.5, 6.0, 5.7, 5.4, 5.2, 5.0)
# A meter's blocks are tried less often, and its rounding has no tails.
METER_SIGMAS = (5.0, 4.2, 3.8, 3.8, 3.8, 3.8)
# A smaller one raises no alarm, but keeps its cut from being ok: anywhere in the cut, and in its
# last moments, which are tried only once and leave no time to be sure.
SUSPECT_SIGMAS, LAST_SUSPECT_SIGMAS = 4.4, 3.2
# For each window, it must also be this share of the cutting load. A break leaves less than half.
FALL_SHARES = (0.65, 0.55, 0.45, 0.4, 0.4, 0.4)
# For the first three windows: a rise that lasts, of the spindle's load and of an axis's, which a
# chipped edge raises far more. The briefer it is, the further it must pass a caught chip.
SPINDLE_RISES, THRUST_RISES = (0.55, 0.38, 0.3), (0.55, 0.33, 0.2)
# The level below which nothing is cut, and how many of the references' spreads below 1 that lies
# at least. It never goes below the least.
ABSENT_LEVEL, ABSENT_SPREADS, LEAST_ABSENT_LEVEL = 0.5, 4.0, 0.15
# A meter's spread also holds its tare's error, which is allowed for apart.
METER_SPREADS = 3.0
# Neither wear nor a corrected offset raises a level to this multiple of the references'.
SPINDLE_OVERLOAD_LEVEL, THRUST_OVERLOAD_LEVEL = 2.0, 2.6
# A metered spindle has no envelope, so this is as low as a hard bar and wear allow.
METER_OVERLOAD_LEVEL = 1.65
# A meter's first blocks leave a cut's level less sure, so a rise must be more; and so many times
# its rounding more again.
METER_RISES, METER_RISE_SIGMAS = (0.55, 0.4, 0.3), 4.0
# Another machine's axis turns a force into its signal by a factor of its own.
BORROWED_ABSENT_LEVEL = 0.25
# Its screw has a ripple of its own, up to this share of the friction. That hides a load under the
# second share, which is then left to any drive that shows more.
RIPPLE_SHARE, FAINT_THRUST_SHARE = 0.015, 0.2
# What is known of a drive's friction before its air is seen, as a share: of an axis, which is
# stiffer when cold; of the spindle, beyond its tare; and of that where the references are another
# machine's, which do not hold its calibration's own errors.
AXIS_WARMTH_ERROR, SPINDLE_WARMTH_ERROR, BORROWED_WARMTH_ERROR = 0.2, 0.015, 0.04
# As shares of the path in the material: how late or early the load may rise, since a short cut
# meets a surface that was machined before; and how early it may fall, as a cut seldom leaves by
# the blank's raw end. Either is some rows at least, for the drive's lag.
RISING_EDGE_SHARE, FALLING_EDGE_SHARE, FEWEST_EDGE_ROWS = 0.2, 0.05, 2
# Even a long cut leaves at most this early. A parted piece drops when its weight decides.
EXIT_MM, PARTING_EDGE_SHARE = 0.6, 0.12
# A drive adds to what clearer ones show of the material if it alone reads this share of the path.
UNREAD_SHARE = 0.1
# A break takes this long to show, with the cut's own slowing down. Limits must find one in at least
# this share of even the shortest cut.
SHOWING_S, EARLIEST_LAST_PLACE = 0.14, 0.5
# A meter may have no sample left after a late break. So a cut is ok only if a sample within this
# last share of the material showed its load, which is then at least the second share of the last.
ENDING_SHARE, ENDING_LOAD_SHARE, ENDING_LAG_S = 0.1, 0.7, 0.04
# A tool feeds no further than this once it has left the material.
LONGEST_OVERRUN_MM = 3.0
# Fewer rows in the material do not show where its last tenth begins.
FEWEST_METER_ROWS = 5
# A meter needs so many rows to take up a cut's level and then show a lasting rise.
BRIEF_METER_ROWS = 10
# `USUAL_WINDOW` spans this many rows. Its test is as uncertain again as the level before it.
WINDOW_ROWS, PREDICTION_FACTOR = 6, 1.4


@dataclass(frozen=True)
class DriveLimits:
    drive: int
    peak: float
    # For each window: the noise of its mean, and the least fall as a share.
    noise: tuple[float, ...]
    fall_shares: tuple[float, ...]
    # Of one block, were the noise white and as strong as in its worst window.
    variance: float
    rise_shares: tuple[float, ...]
    sigmas: tuple[float, ...]
    absent_level: float
    overload_level: float
    # Its warmth before its air is seen; for the spindle, on top of its tare.
    warmth: float
    warmth_error: float
    air_path: float
    metered: bool
    # With a meter: from where the drive must show this load for the cut to be ok.
    end_path: float = 0.0
    end_load: float = 0.0


def hold_drives(
    table: Table,
    curve: ReferenceCurve,
    noises: tuple[tuple[int, str, float], ...],
    *,
    gain: float | None,
    own: bool,
    tolerance: float,
    sensitivity: float,
) -> tuple[DriveLimits, ...]:
    """Fill in the table's columns for the drives that the target has: each one's number, signal
    and noise. `gain` is the spindle's.
    """
    table[:, DRIVE_MEAN:] = np.nan
    known = {(drive, signal): noise for drive, signal, noise in noises}
    shared = [each for each in curve.drives if (each.drive, each.signal) in known]
    held = []
    for drive in shared if own else list(filter(_outweighs_ripple, shared)) or shared:
        loads = loads_of(drive) * ((gain or 1.0) if drive.drive == SPINDLE else 1.0)
        _fill(table, drive, loads, curve, tolerance)
        noisier = max(known[drive.drive, drive.signal] / drive.idle_noise, 1.0)
        limits = _limits(drive, peak_load(loads), noisier, own, sensitivity, curve.metered)
        held.append(_with_ending(limits, loads, curve) if curve.metered else limits)
    return tuple(held)


def material_rows(curve: ReferenceCurve) -> tuple[int, int] | None:
    """The first and the last step in the material, each by the clearest drive that is read there.

    An axis shows only that part of a contour along which it feeds.
    """
    ends: list[int] = []
    read = np.zeros(len(loads_of(curve.drives[0])), bool)
    for drive in sorted(curve.drives, key=_clarity, reverse=True):
        unread = ~read & np.isfinite(loads_of(drive))
        if not ends or unread.mean() > UNREAD_SHARE:
            ends += material_of(_clear_loads(drive, curve.step) * ~read) or ()
            read |= unread
    return (min(ends), max(ends)) if ends else None


def _with_ending(limits: DriveLimits, loads: Floats, curve: ReferenceCurve) -> DriveLimits:
    first, last = material_rows(curve) or (0, len(loads) - 1)
    pace = curve.step / curve.row_s
    goes_on_unseen = curve.length - (last + 1) * curve.step > LONGEST_OVERRUN_MM + curve.step
    if goes_on_unseen or last + 1 - first < FEWEST_METER_ROWS:
        return limits
    # The tool leaves where the load falls from that of the rows before, or else as its feed ends.
    end = min((last + 1) * curve.step, curve.length + curve.period_s * pace / 2)
    own = np.nan_to_num(loads)
    load = float(np.median(own[max(last - 3, first) : last + 1]))
    at = int(
        np.flatnonzero(own[: last + 1] >= ENDING_LOAD_SHARE * load).max(initial=last * (load <= 0))
    )
    if at + 1 < len(loads) and np.isfinite(loads[at + 1]) and own[at + 1] < own[at]:
        share = min((own[at] - ENDING_LOAD_SHARE * load) / (own[at] - own[at + 1]), 1.0)
        end = max((at + 0.5 + share) * curve.step, (last - 0.5) * curve.step)
    ending = ENDING_SHARE * (end - first * curve.step)
    # Where samples are close enough, a break just before that has had time to show.
    start = end - max(ending - ENDING_LAG_S * pace, min(ending, 1.25 * curve.period_s * pace))
    return replace(limits, end_path=start, end_load=ENDING_LOAD_SHARE * load)


def _clarity(drive: DriveCurve) -> float:
    return peak_load(loads_of(drive)) / drive.noise[USUAL_WINDOW]


def _clear_loads(drive: DriveCurve, step: float) -> Floats:
    loads = np.nan_to_num(loads_of(drive))
    loads[: int(drive.air_length / step)] = 0.0
    clear = loads > 2 * drive.noise[USUAL_WINDOW]
    # A few rows that stand apart are the jolt of the retract, or noise.
    clear = binary_opening(clear, np.ones(max(min(WINDOW_ROWS, clear.sum() // 4), 1)))
    return np.asarray(np.minimum(loads, peak_load(loads_of(drive))) * clear)


def last_place(curve: ReferenceCurve) -> float:
    """The share of the path in the material past which a break has no time left to show."""
    if not rows_of(curve)["place"].any():
        # With no positions, the cut's end may lie anywhere within the tolerance.
        unseen = (2 * curve.tolerance + SHOWING_S) / max(curve.length, curve.tolerance)
        return max(1.0 - unseen, EARLIEST_LAST_PLACE)
    if curve.metered or not (curve.drives and (material := material_rows(curve))):
        return 1.0
    return max(
        1.0 - SHOWING_S / (curve.row_s * (material[1] - material[0] + 1)), EARLIEST_LAST_PLACE
    )


def is_brief(curve: ReferenceCurve) -> bool:
    """Whether the cut is over before a rise of its load could have lasted."""
    if curve.metered and curve.drives and (material := material_rows(curve)):
        return material[1] - material[0] < BRIEF_METER_ROWS
    return last_place(curve) < FADE_PLACE


def steps_seen(
    table: Table, curve: ReferenceCurve, drives: tuple[DriveLimits, ...]
) -> frozenset[Fault]:
    """The faults that these drives' limits would find, read from their margins."""
    if not (drives and (material := material_rows(curve))):
        return frozenset()
    first, last = material
    seen = set()
    for drive in drives:
        low, mean = (np.nan_to_num(table[:, at + drive.drive]) for at in (DRIVE_LOW, DRIVE_MEAN))
        least = PREDICTION_FACTOR * SUSPECT_SIGMAS * drive.noise[USUAL_WINDOW + 1]
        lost = low - FACTORS["loss"] * mean
        shows = lost > np.maximum(least, drive.fall_shares[USUAL_WINDOW] * mean)
        rows = np.flatnonzero(minimum_filter1d(shows, WINDOW_ROWS))
        if len(rows):
            places = [at for at in PLACES if first + at * (last - first) <= rows[-1] + 1]
            seen |= {MISSING, *(Fault(kind, at) for kind in ("loss", "surge") for at in places)}
    return frozenset(seen)


def _outweighs_ripple(drive: DriveCurve) -> bool:
    return (
        drive.drive == SPINDLE or peak_load(loads_of(drive)) > FAINT_THRUST_SHARE * drive.friction
    )


def _nears_axis(curve: ReferenceCurve) -> bool:
    """Whether the cut runs inwards until most of its torque has gone."""
    rows = rows_of(curve)
    mean, inwards = rows["mean"], rows["place"][0, 0] - rows["place"][-1, 0]
    late = mean[int(LAST_FADING * len(mean))]
    return bool(inwards > RADIAL * curve.length and late < mean.max() / 2)


def _fill(
    table: Table, drive: DriveCurve, loads: Floats, curve: ReferenceCurve, tolerance: float
) -> None:
    step, fades = curve.step, _nears_axis(curve)
    rows = np.flatnonzero(np.isfinite(loads))
    whole = np.interp(np.arange(len(loads)), rows, loads[rows])
    in_material = len(loads) - drive.air_length / step
    # A meter's rows are few, and a cut that begins in the material has no entry to move.
    late = RISING_EDGE_SHARE * in_material * (not curve.metered or drive.air_length > 0)
    early = PARTING_EDGE_SHARE * in_material
    if not fades:
        early = min(FALLING_EDGE_SHARE * in_material, EXIT_MM / step)
    rising, falling = (
        max(int(min(tolerance / step, reach)), 1 if curve.metered else FEWEST_EDGE_ROWS)
        for reach in (late, early)
    )
    low, high = shifted_bounds(whole, rising)
    near_low, _ = shifted_bounds(whole, falling)
    # Where the load was no lower just before, only a falling edge ahead can explain less.
    before = minimum_filter1d(whole, rising + 1, origin=rising // 2, mode="nearest")
    low = np.maximum(low, np.minimum(near_low, before))
    if fades and (material := material_of(whole)):
        # So small a step gets little allowance above, but all of the load goes with the part.
        low[max(material[1] - falling, 0) :] = 0.0
    if curve.metered and drive.drive != SPINDLE:
        # An axis that begins to stop shows that in its load before its position does.
        low[min(int(curve.length / step - 0.5), rows[-1]) :] = -np.abs(whole).max() - drive.friction
    for column, values in ((DRIVE_MEAN, whole), (DRIVE_LOW, low), (DRIVE_HIGH, high)):
        table[:, column + drive.drive] = np.where(np.isfinite(loads), values, np.nan)


def _limits(
    drive: DriveCurve, peak: float, noisier: float, own: bool, sensitivity: float, metered: bool
) -> DriveLimits:
    spindle = drive.drive == SPINDLE
    unscaled = not (own or spindle)
    spreads = METER_SPREADS if metered else ABSENT_SPREADS
    absent = min(ABSENT_LEVEL, 1.0 - spreads * drive.level_spread)
    absent = min(absent, BORROWED_ABSENT_LEVEL) if unscaled else absent
    overload = METER_OVERLOAD_LEVEL if metered else SPINDLE_OVERLOAD_LEVEL
    overload = overload if spindle else THRUST_OVERLOAD_LEVEL
    # A meter's floor of noise is one lasting error, which more blocks make no larger.
    lasting = np.minimum(STEP_WINDOWS, STEP_WINDOWS[1]) if metered else np.array(STEP_WINDOWS)
    error = SPINDLE_WARMTH_ERROR if own else BORROWED_WARMTH_ERROR
    rises: tuple[float, ...] = SPINDLE_RISES if spindle else THRUST_RISES
    if metered:
        rounding = METER_RISE_SIGMAS * drive.noise[-1] / peak
        overload, rises = overload + rounding / 2, tuple(x + rounding for x in METER_RISES)
    ripple = RIPPLE_SHARE * drive.friction if unscaled else 0.0
    return DriveLimits(
        drive=drive.drive,
        metered=metered,
        peak=peak,
        noise=tuple(float(np.hypot(noisier * each, ripple)) for each in drive.noise),
        variance=float(np.max(np.square(drive.noise) * lasting)) * noisier**2,
        fall_shares=tuple(share / sensitivity for share in FALL_SHARES),
        rise_shares=tuple(x / sensitivity for x in rises),
        sigmas=tuple(each / sensitivity for each in (METER_SIGMAS if metered else STEP_SIGMAS)),
        absent_level=max(absent, LEAST_ABSENT_LEVEL),
        overload_level=np.inf if unscaled else overload + spreads * drive.level_spread,
        warmth=drive.friction_share if own else 0.0,
        warmth_error=error if spindle else AXIS_WARMTH_ERROR,
        air_path=SURE_AIR_SHARE * drive.air_length,
    )
