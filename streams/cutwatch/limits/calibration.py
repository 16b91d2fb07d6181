"""Fit a spindle's friction, inertia and noise to a parameterisation run.

The model is  b * load = a * acceleration + friction(speed),  where * is a short FIR filter.
The load filter stands for the drive's own lag; its taps sum to one, so a steady load passes whole.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from cutwatch.errors import InputError
from cutwatch.model.machine import Calibration
from cutwatch.model.roles import load_of, spindle_drive, spindle_role
from cutwatch.model.signals import Floats, Trace
from cutwatch.model.ticks import WINDOWS, samples_per_tick, tick_length, window_ticks

Mask = NDArray[np.bool_]

# Friction is a table over speed, fine enough for the knee of a drive's field weakening.
FRICTION_KNOTS = 16
# The longest filters on load and acceleration.
LOAD_TAPS, INERTIA_TAPS = 4, 3
# A jerk, which is a step in the spindle's acceleration, leaves the load uncertain. This share of
# that is left after each tick, so that it is negligible after so many.
JERK_FADE, JERK_TICKS = 0.5, 4

# Taps on the load and on the acceleration, quickest first: each tap more delays every alarm.
STRUCTURES = ((3, 1), (3, 2), (LOAD_TAPS, INERTIA_TAPS))
# A quicker structure is taken if its residual is within this factor of the slowest one's.
RESIDUAL_ALLOWANCE = 1.6
# Longer ticks miss the drive's response to a step, so no filter can follow it. The load is then
# the mean of two ticks. A tick beside a step of this share of the largest gets little weight.
COARSE_TICK_S = 0.015
COARSE_LOAD_TAPS = (0.5, 0.5)
COARSE_STEP_SHARE, COARSE_STEP_WEIGHT = 0.05, 0.05
# The fitted taps hold for a stream whose tick is within this share of theirs.
SAME_TICK = 0.15

# Near standstill, friction sticks and changes sign.
SLOWEST_RPM = 50.0
# A plateau is a speed that is held this long, to within the ripple of a speed controller: this
# share of it plus these rpm. It must go on for some ticks, as the load moves before the speed.
PLATEAU_S = 0.25
PLATEAU_SHARE, PLATEAU_RPM = 0.004, 8.0
PLATEAU_AHEAD_TICKS = 2
# Friction bends with speed, so it takes three speeds, each in its own band of the range.
FEWEST_PLATEAUS, SPEED_BANDS = 3, 7.5
# Inertia shows only in ramps. They must add up to this share of the top speed.
LEAST_RAMPS = 0.5
# The share of the load's variance that the model must explain, with fine and with coarse ticks.
LEAST_EXPLAINED, COARSE_EXPLAINED = 0.9, 0.75
# A load that wanders by this share of the idle load, over this window, is cutting.
CUTTING_SHARE, CUTTING_WINDOW = 0.2, 2

# Weights against one tick's residual. They make speeds that were not visited follow a smooth
# curve, and the curve of the other direction.
SMOOTHNESS, SYMMETRY = 3.0, 0.1
# Ratios to the friction must exist, so it is kept above this share of the noise.
LEAST_FRICTION = 0.05
# The fit absorbs part of each plateau's mean, so windows of more ticks read too low. They are
# given at least what white noise would leave.
ABSORBED_TICKS = 16
# Steps of the load within this many standard deviations of those on a plateau are noise.
JERK_SIGMAS = 2.5
# The error after a jerk is measured on those above this share of the strongest. A run has few,
# so this quantile of their errors is taken this many times over.
STRONG_JERK_SHARE = 0.1
JERK_QUANTILE, JERK_ALLOWANCE = 0.95, 1.5
# A step just before a sample passes the first tap whole, whether or not this run had one. So the
# error is at least this many times that tap, or this smallest tap.
FIRST_TAP_ALLOWANCE, LEAST_FIRST_TAP = 1.2, 0.2


@dataclass(frozen=True)
class _Fit:
    load_taps: Floats
    inertia_taps: Floats
    friction: Floats
    residual: Floats


def fit_calibration(
    traces: list[Trace], spindle: int = 1, *, production: bool = False
) -> Calibration:
    """Fit one machine's runs together. Raises InputError if they cannot identify the model."""
    first = traces[0]
    roles = [str(load_of(spindle_drive(spindle), trace.signals)) for trace in traces]
    load_role, periods = roles[0], {round(trace.period_s, 5) for trace in traces}
    if len(set(roles)) > 1 or len(periods) > 1:
        raise InputError("the runs differ in their load signal or sample period")
    tick_s = tick_length(first.period_s)
    signals = spindle_role(spindle, "speed"), load_role
    speed, load = np.concatenate([_ticks(trace, signals) for trace in traces], axis=1)
    acceleration = (speed - _delayed(speed, 1)) / tick_s
    usable = np.all([np.abs(_delayed(speed, k)) > SLOWEST_RPM for k in range(LOAD_TAPS + 1)], 0)
    plateau = usable & _plateaus(speed, tick_s)
    if not production:
        _require_excitation(speed, usable, plateau, tick_s)
    elif not plateau.any() or (usable & ~plateau).sum() < 500:
        raise InputError("too few ramps")

    polarity = 1.0 if np.median((load * speed)[plateau]) >= 0 else -1.0
    knot_rpm = float(np.abs(speed[usable]).max()) / (FRICTION_KNOTS - 1)
    coarse = tick_s > COARSE_TICK_S
    if coarse:
        load = (load + _delayed(load, 1)) / 2
        steps = np.abs(acceleration - _delayed(acceleration, 1))
        calm = np.maximum(steps, np.roll(steps, -1)) < COARSE_STEP_SHARE * np.nanmax(steps)
        weights = usable * np.where(calm, 1.0, COARSE_STEP_WEIGHT)
        fit = _fit(speed, load * polarity, acceleration, weights, knot_rpm, (1, 1))
        fits = [replace(fit, load_taps=np.array(COARSE_LOAD_TAPS))]
    else:
        fits = [
            _fit(speed, load * polarity, acceleration, usable * 1.0, knot_rpm, structure)
            for structure in STRUCTURES
        ]
    allowed = RESIDUAL_ALLOWANCE * _rms(fits[-1].residual[usable])
    fit = next(fit for fit in fits if _rms(fit.residual[usable]) <= allowed)
    residual = _rms(fit.residual[usable])
    explained = 1.0 - (residual / max(float(np.std(load[usable])), 1e-12)) ** 2
    if fit.inertia_taps.sum() <= 0:
        raise InputError(f"{load_role} does not rise as the spindle speeds up")
    if explained < (COARSE_EXPLAINED if coarse else LEAST_EXPLAINED):
        raise InputError(
            f"friction and inertia explain only {max(explained, 0):.0%} of {load_role}: "
            "the run must not cut, and the signal must change sign when the spindle brakes"
        )
    _require_air(fit, speed, plateau, knot_rpm, tick_s)

    noise = _noise(np.where(plateau, fit.residual, np.nan), tick_s)
    inertia = acceleration * fit.inertia_taps.sum()
    jerk = np.maximum(*(np.abs(each - _delayed(each, 1)) for each in (load, inertia)))
    jerk_noise = JERK_SIGMAS * _rms(jerk[plateau])
    forward, reverse = np.maximum(fit.friction.reshape(2, -1), LEAST_FRICTION * noise[0])
    return Calibration(
        load_role=load_role,
        tick_s=tick_s,
        polarity=polarity,
        knot_rpm=knot_rpm,
        friction_forward=tuple(forward.tolist()),
        friction_reverse=tuple(reverse.tolist()),
        load_taps=tuple(fit.load_taps.tolist()),
        inertia_taps=tuple(fit.inertia_taps.tolist()),
        noise=noise,
        jerk_share=1.0 if coarse else _jerk_share(fit, jerk - jerk_noise, usable, noise[0]),
        jerk_noise=jerk_noise,
        explained=explained,
        residual=residual,
    )


def at_tick(calibration: Calibration, tick_s: float) -> Calibration:
    """The calibration for a stream of another period, where its fitted dynamics do not hold."""
    if abs(tick_s / calibration.tick_s - 1.0) < SAME_TICK:
        return calibration
    first = calibration.noise[0]
    noise = zip(calibration.noise, window_ticks(tick_s), strict=True)
    return replace(
        calibration,
        tick_s=tick_s,
        load_taps=COARSE_LOAD_TAPS,
        inertia_taps=(calibration.inertia,),
        noise=tuple(max(value, first / ticks**0.5) for value, ticks in noise),
        jerk_share=1.0,
    )


def window_noise(calibration: Calibration | None, period_s: float) -> tuple[float, ...]:
    """A drive's noise for each window. With no calibration, it is within the references' spread."""
    return at_tick(calibration, tick_length(period_s)).noise if calibration else (0.0,) * WINDOWS


def friction_at(calibration: Calibration, speed: Floats) -> Floats:
    """The idle load at signed speeds within the calibrated range."""
    knots = np.arange(FRICTION_KNOTS) * calibration.knot_rpm
    forward = np.interp(np.abs(speed), knots, calibration.friction_forward)
    reverse = np.interp(np.abs(speed), knots, calibration.friction_reverse)
    return np.where(speed >= 0, forward, reverse)


def _ticks(trace: Trace, roles: tuple[str, str]) -> Floats:
    """Speed and load a tick, with one NaN in place of each gap and after the end."""
    size = samples_per_tick(trace.period_s)
    ticks, index, counts = np.unique(
        trace.sequence // size, return_inverse=True, return_counts=True
    )
    means = np.stack([np.bincount(index, trace.signals[role]) / size for role in roles])
    means[:, (counts < size) | ~np.isfinite(means).all(axis=0)] = np.nan
    breaks = np.append(np.flatnonzero(np.diff(ticks) > 1) + 1, len(ticks))
    return np.insert(means, breaks, np.nan, axis=1)


def _delayed(values: Floats, ticks: int) -> Floats:
    return np.concatenate([np.full(ticks, np.nan), values])[: len(values)]


def _rms(values: Floats) -> float:
    return float(np.sqrt(np.mean(values**2)))


def _plateaus(speed: Floats, tick_s: float) -> Mask:
    """Ticks at which the speed has been steady for a while and stays so."""
    reach = max(2, round(PLATEAU_S / tick_s))
    padded = np.pad(speed, (reach, PLATEAU_AHEAD_TICKS), constant_values=np.nan)
    around = np.lib.stride_tricks.sliding_window_view(padded, reach + 1 + PLATEAU_AHEAD_TICKS)
    steady: Mask = np.ptp(around, axis=1) < PLATEAU_SHARE * np.abs(speed) + PLATEAU_RPM
    return steady


def _require_excitation(speed: Floats, usable: Mask, plateau: Mask, tick_s: float) -> None:
    top = float(np.abs(speed[usable]).max(initial=1.0))
    bands = np.bincount((np.abs(speed[plateau]) / top * SPEED_BANDS).astype(int))
    held = int(np.sum(bands * tick_s >= PLATEAU_S))
    if held < FEWEST_PLATEAUS:
        raise InputError(
            f"the spindle holds {held} steady speed(s), and a parameterisation run needs at least "
            f"{FEWEST_PLATEAUS}, of a second each and well apart (see docs/parameterisation.mpf)"
        )
    if np.abs(speed - _delayed(speed, 1))[usable & ~plateau].sum() < LEAST_RAMPS * top:
        raise InputError("the changes of speed were not recorded, so the inertia is unknown")


def _require_air(fit: _Fit, speed: Floats, plateau: Mask, knot_rpm: float, tick_s: float) -> None:
    """A load that wanders at a steady speed is cutting, which the friction table would absorb."""
    idle = np.abs(_friction_basis(speed[plateau], knot_rpm) @ fit.friction).mean()
    wander = _noise(np.where(plateau, fit.residual, np.nan), tick_s)[CUTTING_WINDOW]
    jitter = _rms(np.diff(fit.residual[plateau]))
    if wander > max(CUTTING_SHARE * idle, jitter):
        raise InputError(
            "the load varies at a steady speed, as it does in a cut: run it in the air"
        )


def _friction_basis(speed: Floats, knot_rpm: float) -> Floats:
    """Hat functions over speed for each direction, signed like the rotation."""
    hats = np.maximum(1 - np.abs(np.abs(speed)[:, None] / knot_rpm - np.arange(FRICTION_KNOTS)), 0)
    return np.hstack([hats * (speed >= 0)[:, None], -hats * (speed < 0)[:, None]])


def _fit(
    speed: Floats,
    load: Floats,
    acceleration: Floats,
    weights: Floats,
    knot_rpm: float,
    structure: tuple[int, int],
) -> _Fit:
    load_taps, inertia_taps = structure
    dynamics = [load - _delayed(load, k) for k in range(1, load_taps)]
    dynamics += [_delayed(acceleration, k) for k in range(inertia_taps)]
    design = np.column_stack([*dynamics, _friction_basis(speed, knot_rpm)])
    knots = np.eye(FRICTION_KNOTS)
    bends = SMOOTHNESS * np.kron(np.eye(2), np.diff(knots, 2, axis=0))
    penalty = np.vstack([bends, SYMMETRY * np.hstack([knots, -knots])])
    penalty = np.hstack([np.zeros((len(penalty), len(dynamics))), penalty])
    used = weights > 0
    target = np.concatenate([(load * weights)[used], np.zeros(len(penalty))])
    solution = np.linalg.lstsq(np.vstack([(design * weights[:, None])[used], penalty]), target)[0]
    older, inertia, friction = np.split(solution, [load_taps - 1, len(dynamics)])
    return _Fit(np.append(1 - older.sum(), older), inertia, friction, load - design @ solution)


def _noise(residual: Floats, tick_s: float) -> tuple[float, ...]:
    """The standard deviation of each window's mean. The residual is NaN off the plateaus."""
    noise: list[float] = []
    before = 1
    for ticks in window_ticks(tick_s):
        means = np.convolve(residual, np.full(ticks, 1 / ticks), "valid")
        means = means[np.isfinite(means)]
        white = noise[-1] * (before / ticks) ** 0.5 if ticks > ABSORBED_TICKS else 1e-9
        noise.append(max(_rms(means) if len(means) else noise[-1], white))
        before = ticks
    return tuple(noise)


def _jerk_share(fit: _Fit, jerk: Floats, usable: Mask, noise: float) -> float:
    """The error that is left for each unit by which the commanded torque steps."""
    jerk = np.fmax.reduce([JERK_FADE**k * _delayed(jerk, k) for k in range(JERK_TICKS)])[usable]
    strong = jerk > max(STRONG_JERK_SHARE * float(jerk.max()), noise)
    if not strong.any():
        return 1.0
    shares = (np.abs(fit.residual[usable][strong]) - noise) / jerk[strong]
    least = FIRST_TAP_ALLOWANCE * max(float(fit.load_taps[0]), LEAST_FIRST_TAP)
    return float(np.clip(JERK_ALLOWANCE * np.quantile(shares, JERK_QUANTILE), least, 1.0))
