"""Fit a spindle's model to the air of production.

Unlike a parameterisation run, that air is mostly ramps, comes in short pieces, holds some cutting,
and spans a warm-up. So the ramps give the filters and the inertia, and friction is then fitted
again with most weight on steady speeds, which are those that cuts are made at.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from cutwatch.errors import InputError
from cutwatch.limits.calibration import (
    LOAD_TAPS,
    ROBUST_ROUNDS,
    SpindleFit,
    SpindleTicks,
    calibration_of,
    fit_model,
    friction_basis,
    friction_penalty,
    is_turning,
    plateaus,
    recent_jerk,
)
from cutwatch.limits.series import (
    Mask,
    delayed,
    is_clipped,
    robust_sigma,
    robust_weights,
    throughout,
)
from cutwatch.model.machine import Calibration
from cutwatch.model.signals import Floats
from cutwatch.model.ticks import window_ticks

# Production seldom holds a speed in the air for longer.
PLATEAU_S = 0.1
# The least air at a steady speed, and in ramps. Those must add up to this many times the top speed.
LEAST_STEADY_S, LEAST_RAMP_S, LEAST_RAMPS = 0.8, 1.0, 2.0
# A speed that changes by less than this share of the top speed a second is no ramp to measure by.
RAMP_SHARE_S = 0.2
# Ramps below the highest reading must show the inertia of those at it, to this share.
CLIPPED_INERTIA_SHARE = 0.04
# The air must reach this share of the speed below which this share of the cutting is done.
COVERED_SHARE, CUTTING_QUANTILE = 0.55, 0.9
# The model's error as shares of the inertia torque, which the workpiece changes, and of a jerk.
# Every part repeats them, so they are set well above what one tick shows.
INERTIA_ERROR, JERK_ERROR = 0.04, 0.3
# Friction does not fall with speed from this knot on, whatever a ramp suggests.
RISING_KNOT = 3
# The weight that keeps friction near a parabola between the steady speeds.
SMOOTHNESS = 20.0
# Warmth is the median over this many cuts on either side, about a part in all. The calibration is
# that of this quantile of it, as a machine is warm for most of its work.
WARMTH_CUTS, WARM_QUANTILE = 10, 0.25
# At a steady speed, the load must stand this many times above its own scatter from cut to cut.
LEAST_STEADINESS = 5.0
# A piece of steady air measures a window's noise if it is this many windows and ticks long, and
# this many pieces must. Of their noises this quantile counts, since ripple varies with speed.
PIECE_WINDOWS, PIECE_TICKS, FEWEST_PIECES, NOISE_QUANTILE = 4, 8, 5, 0.7


def fit_spindle(
    load_role: str, tick_s: float, speed: Floats, load: Floats, air: Mask, cut: NDArray[np.intp]
) -> Calibration:
    """One value a tick; `cut` numbers the cuts in their order. Raises InputError on poor air."""
    usable = is_turning(speed) & throughout(air, LOAD_TAPS)
    plateau = usable & plateaus(speed, tick_s, PLATEAU_S)
    # A reading at its limit may be cut off. But many drives make all their ramps at full torque.
    unclipped = usable & throughout(~is_clipped(load), LOAD_TAPS)
    if _has_ramps(speed, unclipped, plateau, tick_s):
        usable, plateau = unclipped, plateau & unclipped
    _require_excitation(speed, usable, plateau, ~air, tick_s)
    polarity = 1.0 if np.median((load * speed)[plateau]) >= 0 else -1.0
    # Only the ticks that the filters look back on are kept, as most of the rest is cutting.
    near = ~throughout(~usable[::-1], LOAD_TAPS + 1)[::-1]
    ticks = SpindleTicks(
        load_role, tick_s, polarity, speed[near], polarity * load[near], usable[near], plateau[near]
    )
    if not np.median((ticks.load * ticks.speed)[ticks.plateau]) > 0.0:
        raise InputError(f"{load_role} shows no friction")
    # A warm-up would hide which filters fit, so they are fitted again without it.
    _, cold, _ = _refit_friction(ticks, fit_model(ticks, production=True), cut[near])
    ticks = replace(ticks, load=ticks.load - cold)
    fit, _, scatter = _refit_friction(ticks, fit_model(ticks, production=True), cut[near])
    if not scatter * LEAST_STEADINESS < 1.0:
        raise InputError(f"{load_role} is not steady in the air")
    if (usable & ~unclipped).any():
        _require_same_inertia(ticks, fit, (unclipped & ~plateau)[near])
    return calibration_of(ticks, fit, _noise(fit.residual, ticks.plateau, tick_s))


def _has_ramps(speed: Floats, usable: Mask, plateau: Mask, tick_s: float) -> bool:
    top, steps = np.abs(speed[usable]).max(initial=0.0), np.abs(speed - delayed(speed, 1))
    ramp = usable & ~plateau & (steps > RAMP_SHARE_S * top * tick_s)
    return bool(ramp.sum() * tick_s >= LEAST_RAMP_S and steps[ramp].sum() >= LEAST_RAMPS * top)


def _require_excitation(
    speed: Floats, usable: Mask, plateau: Mask, cutting: Mask, tick_s: float
) -> None:
    if plateau.sum() * tick_s < LEAST_STEADY_S:
        raise InputError("the spindle seldom holds its speed in the air")
    if not _has_ramps(speed, usable, plateau, tick_s):
        raise InputError("the spindle seldom changes its speed in the air")
    top = np.abs(speed[usable]).max()
    if top < COVERED_SHARE * np.nanquantile(np.abs(speed[cutting | usable]), CUTTING_QUANTILE):
        raise InputError("the spindle cuts at speeds that it never has in the air")


def _require_same_inertia(ticks: SpindleTicks, fit: SpindleFit, gentler: Mask) -> None:
    """Ramps at the highest reading agree with gentler ones, unless the sensor has cut them off."""
    inertia = _filtered(ticks.acceleration, fit.inertia_taps)[gentler]
    if abs(fit.residual[gentler] @ inertia) > CLIPPED_INERTIA_SHARE * (inertia @ inertia):
        raise InputError(f"{ticks.load_role} is clipped whenever the spindle changes speed")


def _refit_friction(
    ticks: SpindleTicks, fit: SpindleFit, cut: NDArray[np.intp]
) -> tuple[SpindleFit, Floats, float]:
    """Also gives the load that cold adds at each tick, and how far the steady air of one cut lies
    from the fit, as a share of friction.
    """
    used, steady = ticks.usable, ticks.plateau[ticks.usable]
    load = _filtered(ticks.load, fit.load_taps)[used]
    inertia = _filtered(ticks.acceleration, fit.inertia_taps)[used]
    basis = friction_basis(ticks.speed, ticks.knot_rpm)
    residual = fit.residual[used]
    noise = robust_sigma(residual[steady])
    error = np.hypot(INERTIA_ERROR * inertia, JERK_ERROR * recent_jerk(ticks.load)[used] * ~steady)
    spread, warmth = np.hypot(noise, error), np.ones(len(used))
    penalty = friction_penalty(SMOOTHNESS, 3)
    penalty = np.column_stack([np.zeros(len(penalty)), penalty])
    for _ in range(ROBUST_ROUNDS + 1):
        weights = noise / spread * robust_weights(residual / spread)
        design = np.column_stack([inertia, (basis * warmth[:, None])[used]])
        rows = np.vstack([design * weights[:, None], penalty])
        solution = np.linalg.lstsq(rows, np.pad(load * weights, (0, len(penalty))))[0]
        idle, friction = load - solution[0] * inertia, basis @ solution[1:]
        warmth, scatter = _warmth(idle[steady], friction[used][steady], cut[used][steady], cut)
        residual = idle - (warmth * friction)[used]
    residuals = np.full(len(used), np.nan)
    residuals[used] = residual
    usual = np.quantile(warmth[used], WARM_QUANTILE)
    warm = solution[1:].reshape(2, -1) * usual
    warm[:, RISING_KNOT:] = np.maximum.accumulate(warm[:, RISING_KNOT:], axis=1)
    taps = solution[0] * fit.inertia_taps
    refitted = replace(fit, inertia_taps=taps, friction=warm.ravel(), residual=residuals)
    return refitted, (warmth - usual) * friction, scatter


def _filtered(values: Floats, taps: Floats) -> Floats:
    return np.convolve(values, taps)[: len(values)]


def _warmth(
    idle: Floats, friction: Floats, cut: NDArray[np.intp], wanted: NDArray[np.intp]
) -> tuple[Floats, float]:
    """The factor on friction at each of the `wanted` cuts, and single cuts' scatter about it."""
    numbers, index = np.unique(cut, return_inverse=True)
    own = np.bincount(index, idle * friction) / np.bincount(index, friction**2)
    smooth = [np.median(own[np.abs(numbers - number) <= WARMTH_CUTS]) for number in numbers]
    return np.interp(wanted, numbers, smooth), robust_sigma(own / smooth - 1.0)


def _noise(residual: Floats, plateau: Mask, tick_s: float) -> tuple[float, ...]:
    """About each piece's own mean, as the tare takes that off. Longer windows get white noise's."""
    pieces = np.split(residual[plateau], np.flatnonzero(np.diff(np.flatnonzero(plateau)) > 1) + 1)
    noise: list[float] = []
    before = 1
    for ticks in window_ticks(tick_s):
        sigmas = [
            np.std(np.convolve(piece, np.full(ticks, 1 / ticks), "valid"))
            / np.sqrt(1 - ticks / len(piece))
            for piece in pieces
            if len(piece) >= max(PIECE_WINDOWS * ticks, PIECE_TICKS)
        ]
        if len(sigmas) >= FEWEST_PIECES:
            noise.append(max(float(np.quantile(sigmas, NOISE_QUANTILE)), np.finfo(float).eps))
        elif noise:
            noise.append(noise[-1] * (before / ticks) ** 0.5)
        else:
            raise InputError("the spindle seldom holds its speed in the air")
        before = ticks
    return tuple(noise)
