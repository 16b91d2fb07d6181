"""Fit a load meter's model to production: a spindle's friction and inertia, or an axis's weight and
friction. A meter shows no dynamics, so only steady feeds and whole ramps are used.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import lsq_linear

from cutwatch.errors import InputError
from cutwatch.limits.axis_calibration import CRAWL_MM_S, MASS_TAPS, USUAL_CRAWL_SHARE
from cutwatch.limits.calibration import FRICTION_KNOTS, SLOWEST_RPM
from cutwatch.limits.meters import (
    INERTIA_ERROR,
    JERK_ERROR,
    LAG_ERROR,
    METER_BLOCK_S,
    kept_share,
    look_back,
    rounding_noise,
)
from cutwatch.limits.series import (
    Mask,
    delayed,
    rms,
    robust_sigma,
    robust_weights,
    throughout,
    tick_means,
)
from cutwatch.model.machine import AxisCalibration, Calibration, Meter
from cutwatch.model.roles import drive_of
from cutwatch.model.sight import Sight, sight_of
from cutwatch.model.signals import Floats, Trace
from cutwatch.model.ticks import WINDOWS, samples_per_tick, tick_length

# The lag is read from so many steps of so many times the resolution, as they die away.
FEWEST_DECAYS, DECAY_STEPS = 6, 4.0
# They agree if the middle half of them keep shares this close.
AGREEING_DECAYS = 0.12
# What is kept of a reading after a block is taken to be within these. Under the first it is none.
KEPT_SHARES = (0.03, 0.8)
# A spindle or an axis holds its speed while that changes by less than this share in a block.
SPINDLE_HELD_SHARE, AXIS_HELD_SHARE = 0.005, 0.08
# The least air: at a steady speed, and speeding up.
LEAST_STEADY_S, LEAST_RAMP_S = 1.5, 1.0
# The base speeds that are tried, as shares of the top speed. The last stands for none.
BASE_SHARES = np.linspace(0.2, 1.0, 17)
# The share of the readings' variance that a spindle's model must explain, braking included.
LEAST_EXPLAINED = 0.8
# Rounds of weighing the residuals, for a robust mean and for a quantile.
ROBUST_ROUNDS, QUANTILE_ROUNDS = 4, 15
# Slower than the first, an axis stands. Faster than the second, it is in a rapid move.
STANDING_MM_S, RAPID_MM_S = 0.1, 70.0
# An axis must be read at the start of so many feed moves.
FEWEST_STARTS = 6
# A change of so many standard deviations from there is the tool's entry.
ENTRY_SIGMAS = 5.0
# A standing axis holds only roughly what it last needed, so it has this weight.
STANDING_WEIGHT = 0.1
# Cutting and cold only add to an axis's force, so this quantile of its starts is taken for air.
AIR_QUANTILE = 0.3
# Feeds span few speeds, so friction is held near its usual shape: this share more for each mm/s,
# and the usual crawl friction. The weights are against one reading.
USUAL_VISCOUS_SHARE, VISCOUS_WEIGHT, CRAWL_WEIGHT = 0.003, 150.0, 4.0


@dataclass(frozen=True)
class _Unsmoothed:
    meter: Meter
    ticks: int
    load: Floats
    # How far off the load may be, apart from rounding.
    error: Floats


def is_unsigned_meter(load_role: str, period_s: float, reading: Floats) -> bool:
    """A control may also give a load in percent that is signed and quick, as a torque is."""
    return sight_of(period_s, load_role) is Sight.METER and bool(np.nanmin(reading) >= 0.0)


def fit_meter_runs(load_role: str, traces: Sequence[Trace]) -> Calibration:
    """As `fit_spindle_meter`, to parameterisation runs of one period, which are all air."""
    period_s, roles = traces[0].period_s, (f"{drive_of(load_role)}_speed", load_role)
    size = samples_per_tick(period_s)
    speed, reading = np.hstack(
        [tick_means(each.sequence, [each.signals[x] for x in roles], size) for each in traces]
    )
    air = np.ones(len(speed), bool)
    return fit_spindle_meter(load_role, tick_length(period_s), speed, reading, air)


def fit_spindle_meter(
    load_role: str, tick_s: float, speed: Floats, reading: Floats, air: Mask
) -> Calibration:
    """One value a tick, and NaN after each recording. Raises InputError on poor air."""
    rpm, block = np.abs(speed), _block(tick_s)
    held = np.abs(rpm - delayed(rpm, block)) < SPINDLE_HELD_SHARE * rpm
    polarity = -1.0 if np.nanmin(reading) < 0 and np.nanmedian(reading * speed) < 0 else 1.0
    reading = reading * polarity * np.sign(speed) if np.nanmin(reading) < 0 else reading
    shown = _unsmooth(reading, held & air, tick_s)
    look = shown.ticks
    acceleration = (rpm - delayed(rpm, look)) / (look * tick_s)
    jerk = np.minimum(np.abs(acceleration), np.abs(acceleration - delayed(acceleration, look)))
    usable = throughout(air & (rpm > SLOWEST_RPM), look) & np.isfinite(jerk + shown.load)
    steady, rising = usable & held, usable & ~held & (acceleration > 0)
    if steady.sum() * tick_s < LEAST_STEADY_S:
        raise InputError("the spindle seldom holds its speed in the air")
    if rising.sum() * tick_s < LEAST_RAMP_S:
        raise InputError("the spindle seldom changes its speed in the air")

    top, noise = float(np.nanmax(rpm)), rounding_noise(shown.meter, tick_s)
    share, middle = rpm / top, (rpm + delayed(rpm, look)) / 2
    design = np.column_stack([np.ones(len(rpm)), share, share**2, acceleration])
    rough = np.median(shown.load[rising] / acceleration[rising])
    error = np.hypot(rough * np.hypot(INERTIA_ERROR * acceleration, JERK_ERROR * jerk), shown.error)
    spread = np.hypot(noise, error)
    fits = {}
    for base in top * (BASE_SHARES if shown.meter.unsigned else BASE_SHARES[-1:]):
        rated = design * np.maximum(middle / base, 1.0)[:, None]
        solution = _robust(*(each[steady | rising] for each in (rated, shown.load, spread)))
        predicted = np.abs(rated @ solution) if shown.meter.unsigned else rated @ solution
        cost = np.log1p(((shown.load - predicted) / spread)[usable] ** 2).sum()
        fits[cost] = float(base), solution, shown.load - predicted
    base, solution, residual = fits[min(fits)]
    calm = usable & (JERK_ERROR * jerk < np.maximum(np.abs(acceleration) / 4, noise / rough))
    explained = 1.0 - (rms(residual[calm]) / max(float(np.std(shown.load[calm])), noise)) ** 2
    if not (solution[3] > 0 and explained > LEAST_EXPLAINED):
        raise InputError(
            f"friction and inertia explain only {max(explained, 0):.0%} of {load_role}"
        )
    knots = np.linspace(0.0, 1.0, FRICTION_KNOTS)
    friction = tuple(np.maximum(np.polyval(solution[2::-1], knots), noise).tolist())
    steps = (residual - delayed(residual, look))[steady]
    return Calibration(
        load_role=load_role,
        tick_s=tick_s,
        polarity=polarity,
        knot_rpm=top / (FRICTION_KNOTS - 1),
        friction_forward=friction,
        friction_reverse=friction,
        load_taps=(1.0,),
        inertia_taps=(float(solution[3]),),
        noise=(max(robust_sigma(np.nan_to_num(steps)) / math.sqrt(2), noise),) * WINDOWS,
        jerk_share=JERK_ERROR,
        jerk_noise=0.0,
        explained=explained,
        residual=rms(residual[calm]),
        meter=replace(shown.meter, base_rpm=base if base < top else None),
    )


def fit_axis_meter(
    load_role: str,
    tick_s: float,
    position: Floats,
    reading: Floats,
    air: Mask,
    usual_lag_s: float,
) -> AxisCalibration:
    """As `fit_spindle_meter`. The start of a feed move is air, or as near to it as there is.

    `usual_lag_s` is that of the control's other meters, for an axis that shows its own poorly.
    """
    block = _block(tick_s)
    velocity = (position - delayed(position, 1)) / tick_s
    speed, change = np.abs(velocity), np.abs(velocity - delayed(velocity, 1))
    stands = throughout(speed < STANDING_MM_S, block - 1)
    same = throughout(change < AXIS_HELD_SHARE * speed + STANDING_MM_S, block - 1)
    shown = _unsmooth(reading, stands | (same & air), tick_s, usual_lag_s)
    # Two ticks at one speed show that the first of them was steady too.
    steady = (same | np.roll(same, -1) if block == 1 else same) & ~stands & (speed > STANDING_MM_S)
    steady &= np.isfinite(shown.load)
    steady &= speed < RAPID_MM_S
    # The crest of a short rapid move does not last.
    starts = steady & ~np.roll(steady, 1) & np.roll(throughout(steady, 2 * block), -2 * block)
    if starts.sum() < FEWEST_STARTS:
        raise InputError("it seldom feeds")
    last_moved = np.maximum.accumulate(np.where(speed < STANDING_MM_S, 0, np.arange(len(speed))))
    way = np.sign(velocity[last_moved])
    resting = stands & air & np.isfinite(way + shown.load) & ~np.roll(stands, -1)
    used = starts | resting
    if min((way[used] > 0).sum(), (way[used] < 0).sum()) < FEWEST_STARTS / 2:
        raise InputError("it seldom moves both ways")

    noise = rounding_noise(shown.meter, tick_s)
    speed = np.where(resting, 0.0, speed)
    terms = (np.ones(len(way)), way, way * ~resting * np.exp(-speed / CRAWL_MM_S), way * speed)
    design = np.column_stack(terms)
    trust = np.where(resting, STANDING_WEIGHT, 1.0) * noise / np.hypot(noise, shown.error)
    unsigned = shown.meter.unsigned
    polarity = 1.0 if unsigned else _polarity(shown.load[used], way[used])
    signs = (
        (_signs(shown.load, way, steady, noise), way)
        if unsigned
        else (np.full(len(way), polarity),)
    )
    for each in signs:
        rows = (x[used] for x in (design, shown.load * each, way, trust))
        weight, dry, crawl, viscous = _lower_envelope(*rows, noise=noise).tolist()
        if dry > noise:
            break
    else:
        raise InputError("it shows no friction")
    return AxisCalibration(
        load_role=load_role,
        tick_s=tick_s,
        polarity=polarity,
        weight=weight,
        dry_friction=dry,
        crawl_friction=crawl,
        viscous_friction=viscous,
        viscous_bias=0.0,
        mass_taps=(0.0,) * MASS_TAPS,
        noise=noise,
        rapid_error=0.0,
        top_mm_s=float(speed[used].max()),
        meter=shown.meter,
    )


def _block(tick_s: float) -> int:
    return max(round(METER_BLOCK_S / tick_s), 1)


def _unsmooth(
    reading: Floats, constant: Mask, tick_s: float, usual_lag_s: float | None = None
) -> _Unsmoothed:
    """`constant` is where the drive's motion has not changed for a block."""
    block = _block(tick_s)
    levels = np.unique(reading[np.isfinite(reading)])
    step = float(np.diff(levels).min(initial=np.ptp(levels)))
    change = reading - delayed(reading, block)
    before = delayed(change, block)
    least = DECAY_STEPS * max(step, robust_sigma(np.nan_to_num(change[constant])))
    dying = constant & np.roll(constant, block) & (np.abs(before) > least) & np.isfinite(change)
    low, kept, high = 0.0, 0.0, 1.0
    if dying.sum() >= FEWEST_DECAYS:
        # Large steps show it best, as rounding is the least of them.
        ratios, weights = change[dying] / before[dying], before[dying] ** 2
        low, kept, high = np.quantile(
            ratios, (0.25, 0.5, 0.75), weights=weights, method="inverted_cdf"
        )
    lag_s = -block * tick_s / math.log(min(kept, KEPT_SHARES[1])) if kept > KEPT_SHARES[0] else 0.0
    unsure = high - low > AGREEING_DECAYS or dying.sum() < 4 * FEWEST_DECAYS
    lag_s = usual_lag_s if unsure and usual_lag_s is not None else lag_s
    ticks, kept = look_back(lag_s, tick_s), kept_share(lag_s, tick_s)
    load = (reading - kept * delayed(reading, ticks)) / (1.0 - kept)
    meter = Meter(lag_s=lag_s, unsigned=bool(levels[0] >= 0.0), step=step)
    return _Unsmoothed(meter, ticks, load, LAG_ERROR * np.abs(load - delayed(reading, ticks)))


def _robust(design: Floats, load: Floats, spread: Floats) -> Floats:
    weights = 1.0 / spread
    for _ in range(ROBUST_ROUNDS):
        solution: Floats = lsq_linear(
            design * weights[:, None], load * weights, (0, np.inf), "bvls"
        ).x
        weights = robust_weights((load - design @ solution) / spread) / spread
    return solution


def _polarity(load: Floats, way: Floats) -> float:
    return 1.0 if np.median(load[way > 0]) > np.median(load[way < 0]) else -1.0


def _signs(load: Floats, way: Floats, feeding: Mask, noise: float) -> Floats:
    """An unsigned force has the sign of the motion, unless the axis's weight exceeds its friction.

    Then a tool that enters the material lowers the reading.
    """
    signs = way.copy()
    moves = np.split(
        np.flatnonzero(feeding), np.flatnonzero(np.diff(np.flatnonzero(feeding)) > 1) + 1
    )
    for side in (1.0, -1.0):
        entries = [
            np.median(load[x[1:]]) - load[x[0]] for x in moves if len(x) > 2 and way[x[0]] == side
        ]
        plain = [np.sign(each) for each in entries if abs(each) > ENTRY_SIGMAS * noise]
        if sum(plain) < -FEWEST_STARTS / 2:
            signs[way == side] = -side
    return signs


def _lower_envelope(
    design: Floats, force: Floats, way: Floats, trust: Floats, *, noise: float
) -> Floats:
    """Weight and dry, crawl and viscous friction that lie under most forces against the motion."""
    priors = [
        [0, -USUAL_CRAWL_SHARE * CRAWL_WEIGHT, CRAWL_WEIGHT, 0],
        [0, -USUAL_VISCOUS_SHARE * VISCOUS_WEIGHT, 0, VISCOUS_WEIGHT],
    ]
    bounds, weights = ([-np.inf, 0, 0, 0], np.inf), trust
    for _ in range(QUANTILE_ROUNDS):
        rows = np.vstack([design * weights[:, None], priors])
        solution: Floats = lsq_linear(rows, np.pad(force * weights, (0, 2)), bounds, "bvls").x
        thrust = (force - design @ solution) * way
        # Least absolute deviations, weighted so that they find a quantile.
        side = np.where(thrust > 0.0, AIR_QUANTILE, 1.0 - AIR_QUANTILE)
        weights = trust * np.sqrt(2.0 * side * noise / np.hypot(noise, thrust))
    return solution
