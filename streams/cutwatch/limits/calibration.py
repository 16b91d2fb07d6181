"""A spindle's model of friction, inertia and noise, and its fit to a parameterisation run.

The model is  b * load = a * acceleration + friction(speed),  where * is a short FIR filter.
The load filter stands for the drive's own lag; its taps sum to one, so a steady load passes whole.
"""

from dataclasses import dataclass, replace

import numpy as np

from cutwatch.errors import InputError
from cutwatch.limits.series import (
    Mask,
    delayed,
    rms,
    robust_sigma,
    robust_weights,
    throughout,
    tick_means,
)
from cutwatch.model.machine import Calibration
from cutwatch.model.roles import load_of, spindle_drive, spindle_role
from cutwatch.model.signals import Floats, Trace
from cutwatch.model.ticks import WINDOWS, samples_per_tick, tick_length, window_ticks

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
# In production's air, where the ramps' own errors make every structure look more alike.
PRODUCTION_ALLOWANCE = 1.25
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
# A robust fit settles within this many rounds of weighing its residuals.
ROBUST_ROUNDS = 3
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
class SpindleTicks:
    """A spindle's signals. `load` has the sign of the speed wherever it drives the spindle."""

    load_role: str
    tick_s: float
    polarity: float
    speed: Floats
    load: Floats
    # The ticks that may be fitted, and those of them at a steady speed.
    usable: Mask
    plateau: Mask

    @property
    def acceleration(self) -> Floats:
        return (self.speed - delayed(self.speed, 1)) / self.tick_s

    @property
    def knot_rpm(self) -> float:
        return float(np.abs(self.speed[self.usable]).max()) / (FRICTION_KNOTS - 1)

    @property
    def is_coarse(self) -> bool:
        return self.tick_s > COARSE_TICK_S


@dataclass(frozen=True)
class SpindleFit:
    load_taps: Floats
    inertia_taps: Floats
    friction: Floats
    residual: Floats


def fit_calibration(traces: list[Trace], spindle: int = 1) -> Calibration:
    """Fit one machine's runs together. Raises InputError if they cannot identify the model."""
    roles = [str(load_of(spindle_drive(spindle), trace.signals)) for trace in traces]
    if len(set(roles)) > 1 or len({round(trace.period_s, 5) for trace in traces}) > 1:
        raise InputError("the runs differ in their load signal or sample period")
    tick_s, size = tick_length(traces[0].period_s), samples_per_tick(traces[0].period_s)
    signals = spindle_role(spindle, "speed"), roles[0]
    speed, load = np.hstack(
        [tick_means(each.sequence, [each.signals[x] for x in signals], size) for each in traces]
    )
    usable = is_turning(speed)
    plateau = usable & plateaus(speed, tick_s, PLATEAU_S)
    _require_excitation(speed, usable, plateau, tick_s)
    polarity = 1.0 if np.median((load * speed)[plateau]) >= 0 else -1.0
    ticks = SpindleTicks(roles[0], tick_s, polarity, speed, load * polarity, usable, plateau)
    fit = fit_model(ticks, production=False)
    noise = _noise(np.where(plateau, fit.residual, np.nan), tick_s)
    calibration = calibration_of(ticks, fit, noise)
    _require_air(fit, speed, plateau, ticks.knot_rpm, tick_s)
    return calibration


def is_turning(speed: Floats) -> Mask:
    """For as long as the model's filters look back."""
    return throughout(np.abs(speed) > SLOWEST_RPM, LOAD_TAPS)


def fit_model(ticks: SpindleTicks, *, production: bool) -> SpindleFit:
    """With the quickest filters that follow the drive. Production's air holds stray loads."""
    usable = ticks.usable
    if ticks.is_coarse:
        steps = np.abs(ticks.acceleration - delayed(ticks.acceleration, 1))
        calm = np.maximum(steps, np.roll(steps, -1)) < COARSE_STEP_SHARE * np.nanmax(steps)
        weights = np.where(usable, np.where(calm, 1.0, COARSE_STEP_WEIGHT), 0.0)
        fit = _fit(replace(ticks, load=_two_tick_mean(ticks.load)), weights, (1, 1))
        return replace(fit, load_taps=np.array(COARSE_LOAD_TAPS))
    weights = usable.astype(float)
    for _ in range(ROBUST_ROUNDS if production else 0):
        residual = np.nan_to_num(_fit(ticks, weights, STRUCTURES[-1]).residual)
        # The model's own error in a jerk is no outlier: it is what the filters are fitted to.
        spread = np.hypot(robust_sigma(residual[usable]), np.nan_to_num(recent_jerk(ticks.load)))
        weights = usable * robust_weights(residual / spread)
    fits = [_fit(ticks, weights, structure) for structure in STRUCTURES]
    allowance = PRODUCTION_ALLOWANCE if production else RESIDUAL_ALLOWANCE
    allowed = allowance * rms((fits[-1].residual * weights)[usable])
    return next(fit for fit in fits if rms((fit.residual * weights)[usable]) <= allowed)


def calibration_of(ticks: SpindleTicks, fit: SpindleFit, noise: tuple[float, ...]) -> Calibration:
    """Raises InputError if the fit does not explain the load."""
    usable, coarse, load_role = ticks.usable, ticks.is_coarse, ticks.load_role
    load = _two_tick_mean(ticks.load) if coarse else ticks.load
    residual = rms(fit.residual[usable])
    explained = 1.0 - (residual / max(float(np.std(load[usable])), 1e-12)) ** 2
    if fit.inertia_taps.sum() <= 0:
        raise InputError(f"{load_role} does not rise as the spindle speeds up")
    if explained < (COARSE_EXPLAINED if coarse else LEAST_EXPLAINED):
        raise InputError(
            f"friction and inertia explain only {max(explained, 0):.0%} of {load_role}: "
            "the run must not cut, and the signal must change sign when the spindle brakes"
        )
    inertia = ticks.acceleration * fit.inertia_taps.sum()
    jerk = np.maximum(*(np.abs(each - delayed(each, 1)) for each in (load, inertia)))
    jerk_noise = JERK_SIGMAS * rms(jerk[ticks.plateau])
    forward, reverse = np.maximum(fit.friction.reshape(2, -1), LEAST_FRICTION * noise[0])
    return Calibration(
        load_role=load_role,
        tick_s=ticks.tick_s,
        polarity=ticks.polarity,
        knot_rpm=ticks.knot_rpm,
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


def recent_jerk(load: Floats) -> Floats:
    """The largest of the load's latest steps, each faded by its age."""
    return _faded(np.abs(load - delayed(load, 1)))


def at_tick(calibration: Calibration, tick_s: float) -> Calibration:
    """The calibration for a stream of another period, where its fitted dynamics do not hold."""
    if calibration.meter or abs(tick_s / calibration.tick_s - 1.0) < SAME_TICK:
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


def plateaus(speed: Floats, tick_s: float, held_s: float) -> Mask:
    """Ticks at which the speed has been steady for so long, and stays so."""
    reach = max(2, round(held_s / tick_s))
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
    if np.abs(speed - delayed(speed, 1))[usable & ~plateau].sum() < LEAST_RAMPS * top:
        raise InputError("the changes of speed were not recorded, so the inertia is unknown")


def _require_air(
    fit: SpindleFit, speed: Floats, plateau: Mask, knot_rpm: float, tick_s: float
) -> None:
    """A load that wanders at a steady speed is cutting, which the friction table would absorb."""
    idle = np.abs(friction_basis(speed[plateau], knot_rpm) @ fit.friction).mean()
    wander = _noise(np.where(plateau, fit.residual, np.nan), tick_s)[CUTTING_WINDOW]
    jitter = rms(np.diff(fit.residual[plateau]))
    if wander > max(CUTTING_SHARE * idle, jitter):
        raise InputError(
            "the load varies at a steady speed, as it does in a cut: run it in the air"
        )


def friction_basis(speed: Floats, knot_rpm: float) -> Floats:
    """Hat functions over speed for each direction, signed like the rotation."""
    hats = np.maximum(1 - np.abs(np.abs(speed)[:, None] / knot_rpm - np.arange(FRICTION_KNOTS)), 0)
    return np.hstack([hats * (speed >= 0)[:, None], -hats * (speed < 0)[:, None]])


def friction_penalty(smoothness: float, order: int) -> Floats:
    """Rows that keep this order of differences small, and the two directions alike."""
    knots = np.eye(FRICTION_KNOTS)
    bends = smoothness * np.kron(np.eye(2), np.diff(knots, order, axis=0))
    return np.vstack([bends, SYMMETRY * np.hstack([knots, -knots])])


def _two_tick_mean(load: Floats) -> Floats:
    return (load + delayed(load, 1)) / 2


def _faded(jerk: Floats) -> Floats:
    return np.asarray(np.fmax.reduce([JERK_FADE**k * delayed(jerk, k) for k in range(JERK_TICKS)]))


def _fit(ticks: SpindleTicks, weights: Floats, structure: tuple[int, int]) -> SpindleFit:
    load_taps, inertia_taps = structure
    load, acceleration = ticks.load, ticks.acceleration
    dynamics = [load - delayed(load, k) for k in range(1, load_taps)]
    dynamics += [delayed(acceleration, k) for k in range(inertia_taps)]
    design = np.column_stack([*dynamics, friction_basis(ticks.speed, ticks.knot_rpm)])
    penalty = friction_penalty(SMOOTHNESS, 2)
    penalty = np.hstack([np.zeros((len(penalty), len(dynamics))), penalty])
    used = weights > 0
    target = np.concatenate([(load * weights)[used], np.zeros(len(penalty))])
    solution = np.linalg.lstsq(np.vstack([(design * weights[:, None])[used], penalty]), target)[0]
    older, inertia, friction = np.split(solution, [load_taps - 1, len(dynamics)])
    return SpindleFit(
        np.append(1 - older.sum(), older), inertia, friction, load - design @ solution
    )


def _noise(residual: Floats, tick_s: float) -> tuple[float, ...]:
    """The standard deviation of each window's mean. The residual is NaN off the plateaus."""
    noise: list[float] = []
    before = 1
    for ticks in window_ticks(tick_s):
        means = np.convolve(residual, np.full(ticks, 1 / ticks), "valid")
        means = means[np.isfinite(means)]
        white = noise[-1] * (before / ticks) ** 0.5 if ticks > ABSORBED_TICKS else 1e-9
        noise.append(max(rms(means) if len(means) else noise[-1], white))
        before = ticks
    return tuple(noise)


def _jerk_share(fit: SpindleFit, jerk: Floats, usable: Mask, noise: float) -> float:
    """The error that is left for each unit by which the commanded torque steps."""
    jerk = _faded(jerk)[usable]
    strong = jerk > max(STRONG_JERK_SHARE * float(jerk.max()), noise)
    if not strong.any():
        return 1.0
    shares = (np.abs(fit.residual[usable][strong]) - noise) / jerk[strong]
    least = FIRST_TAP_ALLOWANCE * max(float(fit.load_taps[0]), LEAST_FIRST_TAP)
    return float(np.clip(JERK_ALLOWANCE * np.quantile(shares, JERK_QUANTILE), least, 1.0))
