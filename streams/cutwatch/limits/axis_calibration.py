"""Fit a feed axis's weight, friction and mass to its moves in the air.

schemas/axis_calibration.avsc has the model.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cutwatch.errors import InputError
from cutwatch.limits.calibration import SAME_TICK
from cutwatch.limits.series import (
    Mask,
    delayed,
    is_clipped,
    rms,
    robust_sigma,
    robust_weights,
    throughout,
    tick_means,
)
from cutwatch.model.machine import AxisCalibration
from cutwatch.model.roles import drive_of
from cutwatch.model.signals import Floats, Trace
from cutwatch.model.ticks import samples_per_tick, tick_length

# The load trails the acceleration, and overshoots it, for about this many ticks.
MASS_TAPS = 6
# The oil film is thin at a crawl, which adds friction that fades over this speed.
CRAWL_MM_S = 5.0
# A longer tick shows a rapid move's acceleration in a sample or two.
LONGEST_TICK_S = 0.025

# A slide sticks below this speed, and its friction takes these ticks to change sides.
MOVING_MM_S, TURNING_TICKS = 0.5, 2
# It must be seen for this long each way, and to reach this speed, or rapid moves are guesswork.
LEAST_MOVING_S, LEAST_TOP_MM_S = 0.6, 40.0
# Its mass must account for this many times the noise, in the hardest of its accelerations.
LEAST_INERTIA_SIGMAS = 5.0
# The fit is judged above this share of the top speed, as slower moves may hold some cutting.
BRISK_SHARE = 0.05
# The share of the load's variance that the model must explain. An unsigned load falls far short.
LEAST_EXPLAINED = 0.9
# A robust fit settles within this many rounds of weighing its residuals.
ROBUST_ROUNDS = 5
# The model's error as a share of the inertia force, which lets steady moves decide the friction.
INERTIA_ERROR = 0.1
# Against one tick's residual: the weight that holds the crawl's friction at this share of the dry,
# where little air was crossed at a feed. The share is kept within these bounds.
CRAWL_WEIGHT, USUAL_CRAWL_SHARE, MOST_CRAWL_SHARE = 3.0, 0.2, 1.0
# The largest error is taken as this many times this quantile, which a stray load cannot raise.
ERROR_FACTOR, ERROR_QUANTILE = 1.5, 0.99
# Noise is measured on this share of the ticks, where the inertia changes least, without this
# quantile's largest steps.
CALM_SHARE, NOISE_QUANTILE = 0.4, 0.99

# The columns of the fit. The mass taps follow.
WEIGHT, DRY, CRAWL, VISCOUS, BIAS, MASS = range(6)


def fit_axis(
    load_role: str, tick_s: float, position: Floats, load: Floats, air: Mask
) -> AxisCalibration:
    """One value a tick, and NaN after each recording. Raises InputError if they are too poor."""
    if tick_s > LONGEST_TICK_S:
        raise InputError("it is sampled too slowly to show its acceleration")
    ahead, behind = np.roll(position, -1), delayed(position, 1)
    velocity, bend = (ahead - behind) / (2 * tick_s), (ahead - 2 * position + behind) / tick_s**2
    way, speed = np.sign(velocity), np.abs(velocity)
    terms = [np.ones(len(load)), way, way * np.exp(-speed / CRAWL_MM_S), velocity, speed]
    design = np.column_stack([*terms, *(delayed(bend, tap) for tap in range(MASS_TAPS))])
    moves = [throughout(side * velocity > MOVING_MM_S, TURNING_TICKS) for side in (1, -1)]
    used = air & (moves[0] | moves[1]) & np.isfinite(design).all(axis=1) & ~is_clipped(load)
    if min((used & each).sum() for each in moves) * tick_s < LEAST_MOVING_S:
        raise InputError("it seldom moves both ways in the air")
    if (top_mm_s := float(np.quantile(speed[used], ERROR_QUANTILE))) < LEAST_TOP_MM_S:
        raise InputError("it makes no rapid moves")

    solution = _solve(design[used], load[used])
    residual, inertia = load - design @ solution, design[:, MASS:] @ solution[MASS:]
    polarity = float(np.sign(solution[MASS:].sum()))
    weight, dry, crawl, viscous, bias, *mass = (polarity * solution).tolist()
    noise = _noise(np.where(used, load, np.nan), inertia)
    brisk = used & (speed > BRISK_SHARE * top_mm_s)
    error = float(np.quantile(np.abs(residual[brisk]), ERROR_QUANTILE))
    unexplained = np.mean(np.minimum(residual[brisk] ** 2, error**2))
    if dry <= 0 or not unexplained < (1 - LEAST_EXPLAINED) * np.var(load[brisk]):
        raise InputError("weight, friction and mass do not explain its load: has that a sign?")
    if np.quantile(np.abs(inertia[used]), ERROR_QUANTILE) < LEAST_INERTIA_SIGMAS * noise:
        raise InputError("its load does not follow its acceleration")
    return AxisCalibration(
        load_role=load_role,
        tick_s=tick_s,
        polarity=polarity,
        weight=weight,
        dry_friction=dry,
        crawl_friction=float(np.clip(crawl, 0.0, MOST_CRAWL_SHARE * dry)),
        viscous_friction=max(viscous, 0.0),
        viscous_bias=bias,
        mass_taps=tuple(mass),
        noise=noise,
        rapid_error=ERROR_FACTOR * error,
        top_mm_s=top_mm_s,
    )


def fit_axis_runs(load_role: str, traces: Sequence[Trace]) -> AxisCalibration:
    """As `fit_axis`, to parameterisation runs of one period, which are all air."""
    period_s, roles = traces[0].period_s, (drive_of(load_role), load_role)
    size = samples_per_tick(period_s)
    position, load = np.hstack(
        [tick_means(each.sequence, [each.signals[x] for x in roles], size) for each in traces]
    )
    return fit_axis(load_role, tick_length(period_s), position, load, np.ones(len(load), bool))


def axis_at_tick(calibration: AxisCalibration, tick_s: float) -> AxisCalibration:
    """The calibration for a stream of another period, where its fitted dynamics do not hold."""
    if abs(tick_s / calibration.tick_s - 1.0) < SAME_TICK:
        return calibration
    half = sum(calibration.mass_taps) / 2
    return replace(calibration, tick_s=tick_s, mass_taps=(half, half, *[0.0] * (MASS_TAPS - 2)))


def _solve(design: Floats, load: Floats) -> Floats:
    prior = np.zeros(design.shape[1])
    prior[CRAWL], prior[DRY] = CRAWL_WEIGHT, -CRAWL_WEIGHT * USUAL_CRAWL_SHARE
    weights = np.ones(len(load))
    for _ in range(ROBUST_ROUNDS):
        rows = np.vstack([design * weights[:, None], prior])
        solution: Floats = np.linalg.lstsq(rows, np.append(load * weights, 0.0))[0]
        residual = load - design @ solution
        usual = robust_sigma(residual)
        inertia = np.abs(design[:, MASS:]).max(axis=1) * solution[MASS:].sum()
        spread = np.hypot(usual, INERTIA_ERROR * inertia)
        weights = usual / spread * robust_weights(residual / spread)
    return solution


def _noise(load: Floats, inertia: Floats) -> float:
    """Of the raw load, as no inertia is taken off at a steady feed."""
    steps, changes = np.abs(np.diff(load)), np.abs(np.diff(inertia))
    steps, changes = steps[np.isfinite(steps)], changes[np.isfinite(steps)]
    calm = steps[changes <= np.quantile(changes, CALM_SHARE)]
    kept = calm[calm <= np.quantile(calm, NOISE_QUANTILE)]
    return max(rms(kept) / 2**0.5, float(np.finfo(float).eps))
