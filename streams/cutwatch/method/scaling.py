"""Limits for a cut that no machine has made, scaled from the nearest that one has.

Spindle torque is  k * feed^m * depth^n * speed^b * radius.  The exponents start from Kienzle's
usual values and move as far as the archive's cuts of this tool and material support.
"""

import math
import operator
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np

from cutwatch.method.labels import UNKNOWN_DEPTH
from cutwatch.method.layout import CHIP_EXPONENT
from cutwatch.method.margins import FEWEST_TO_ALARM, OpenEnds, Source
from cutwatch.method.operations import PARALLEL, SAME_PLACE_MM
from cutwatch.method.profile import MOST_ROWS, rows_of
from cutwatch.method.records import Feature, Limits, Profile
from cutwatch.method.vectors import dot, minus
from cutwatch.signals import Floats

# For feed, depth and cutting speed: the usual exponents, and how far materials stray from them.
USUAL = np.array([CHIP_EXPONENT, 1.0, -0.1])
STRAY = np.array([0.07, 0.07, 0.1])
# How far one operation's level lies off the law.
SCATTER = 0.03
SIGMAS = 3.0
LEAST_DOUBT = 0.1
# No law is trusted further than this ratio of feed, depth or speed.
FARTHEST = math.log(5.0)
# Near the axis there is too little torque to tell the force.
LEAST_RADIUS = 0.2
EXIT_MM = 3.0


@dataclass(frozen=True)
class Law:
    exponents: tuple[float, ...]
    covariance: tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class _Engagement:
    """Where along its rows a profile is in the material, and its force once fully so."""

    feature: Feature
    profile: Profile
    touches: int
    first: int
    last: int
    force: float


def can_scale(known: Limits, calibration: str | None) -> bool:
    """Whether these are current limits of a planned cut, with friction taken off its load."""
    profile = known.profile
    if not (known.feature and profile) or known.calibration != calibration:
        return False
    if profile.proof and profile.proof.alarms != "limits":
        return False
    return profile.references >= FEWEST_TO_ALARM and profile.air_load is not None


def distance(feature: Feature, known: Limits) -> float | None:
    """How far a planned cut is from one that has references; None if they do not compare."""
    other, profile = known.feature, known.profile
    if not (other and profile) or abs(profile.length - other.length) > 2 * profile.tolerance:
        return None
    if dot(feature.direction, other.direction) < PARALLEL or feature.shape != other.shape:
        return None
    # An uncalibrated load holds the inertia of a changing speed, which follows no cutting law.
    if not known.calibration and (feature.constant_cutting_speed or other.constant_cutting_speed):
        return None
    feed, depth, speed = map(abs, _steps(feature, other))
    if max(feed, depth, speed) > FARTHEST or _engagement(known) is None:
        return None
    beyond = max(feature.length / other.length - 1.0, 0.0)
    reshaped = 0.0 if _same_stretch(feature, other) else 0.2 + 0.3 * min(beyond, 1.0)
    return feed + depth + 0.3 * speed + reshaped + _depth_doubt(feature, other)


@lru_cache(maxsize=256)
def fit_law(archive: tuple[Limits, ...]) -> Law:
    """Each machine has its own gain, so only differences within one machine count."""
    by_machine = defaultdict(list)
    for limits in archive:
        feature, engagement = limits.feature, _engagement(limits)
        if feature and feature.depth_mm and engagement:
            by_machine[limits.machine].append([*_logs(feature), math.log(engagement.force)])
    centred = [np.array(rows) - np.mean(rows, axis=0) for rows in by_machine.values()]
    data = np.vstack([np.zeros((0, 4)), *centred]) / SCATTER
    covariance = np.linalg.inv(data[:, :3].T @ data[:, :3] + np.diag(STRAY**-2))
    exponents = covariance @ (data[:, :3].T @ data[:, 3] + USUAL / STRAY**2)
    return Law(tuple(exponents.tolist()), tuple(map(tuple, covariance.tolist())))


@lru_cache(maxsize=1024)
def scale(feature: Feature, known: Limits, law: Law, gain: float | None, own: bool) -> Source:
    """The references' profile as this cut would have it. `distance` must have allowed the pair."""
    engagement = _engagement(known)
    assert engagement
    other, profile = engagement.feature, engagement.profile
    old = rows_of(profile)
    same = _same_stretch(feature, other)
    step = profile.step if same else max(profile.step, feature.length / MOST_ROWS)
    path = (np.arange(len(old) if same else int(feature.length / step) + 1) + 0.5) * step
    index, ends = (np.arange(len(old)), None) if same else _stretch(feature, engagement, path)
    rows = old[index]
    if not same:
        rows["place"] = path[:, None] * feature.direction

    radius, was = _radius(feature, rows["place"][:, 0]), _radius(other, old["place"][index, 0])
    steps = np.array(_steps(feature, other))
    factor = math.exp(steps[:2] @ law.exponents[:2]) * radius / was
    factor *= (_cutting_speed(feature, radius) / _cutting_speed(other, was)) ** law.exponents[2]
    noise = np.square(profile.noise)
    rows["mean"] *= factor
    rows["chip"] *= math.exp(steps[0])
    rows["variance"] = np.maximum(rows["variance"] - noise, 0) * factor[:, None] ** 2 + noise
    scaled = replace(
        profile,
        step=step,
        length=feature.length - max(other.length - profile.length, 0.0),
        air_length=profile.air_length if same else 0.0,
        rows=rows.tobytes(),
        vouched=(),
    )
    unsure = SIGMAS * math.sqrt(steps @ np.array(law.covariance) @ steps)
    doubt = math.hypot(LEAST_DOUBT, unsure, _depth_doubt(feature, other))
    return Source(scaled, gain, own, doubt, ends)


def _logs(feature: Feature) -> list[float]:
    """NaN for what the program does not give."""
    values = (feature.feed_mm_rev, feature.depth_mm, feature.cutting_speed_m_min or 1.0)
    return [math.log(value) if value and value > 0 else math.nan for value in values]


def _steps(feature: Feature, other: Feature) -> list[float]:
    steps = map(operator.sub, _logs(feature), _logs(other))
    return [0.0 if math.isnan(step) else step for step in steps]


def _depth_doubt(feature: Feature, other: Feature) -> float:
    same = (
        math.dist(feature.start, other.start) < SAME_PLACE_MM and feature.depth_mm == other.depth_mm
    )
    if same and (feature.depth_mm or feature.same_job(other)):
        return 0.0
    # A program tells a milling cut's depth at best, never its width.
    if not (feature.depth_mm and other.depth_mm and feature.lathe):
        return UNKNOWN_DEPTH
    # A first facing pass is as deep as it lies below Z0 only if the blank ends there.
    assumed = {math.isclose(each.depth_mm or 0, -each.start[2]) for each in (feature, other)}
    return 0.5 * UNKNOWN_DEPTH if len(assumed) > 1 else 0.0


def _same_stretch(feature: Feature, other: Feature) -> bool:
    """Whether both run over the same stretch of their axis, and so meet the blank alike."""
    along = dot(minus(feature.start, other.start), feature.direction)
    same_length = abs(feature.length - other.length) < SAME_PLACE_MM
    return feature.shape is not None or (same_length and abs(along) < SAME_PLACE_MM)


def _is_radial(feature: Feature) -> bool:
    return feature.lathe and abs(feature.direction[0]) > PARALLEL


def _radius(feature: Feature, moved_x: Floats) -> Floats:
    """The force's lever. Where the tool turns, or cuts on the axis, it is the tool's own."""
    if not feature.lathe or feature.kind == "drilling":
        return np.ones(len(moved_x))
    return np.asarray(np.maximum(np.abs(feature.start[0] + moved_x.astype(float)), 0.5))


def _cutting_speed(feature: Feature, radius: Floats) -> Floats:
    rpm = feature.speed_rpm or 1.0
    if not feature.constant_cutting_speed:
        return 2e-3 * math.pi * rpm * radius
    limited = 2e-3 * math.pi * (feature.speed_limit_rpm or math.inf) * radius
    return np.minimum(limited, feature.cutting_speed_m_min or math.inf)


@lru_cache(maxsize=16384)
def _engagement(known: Limits) -> _Engagement | None:
    """None if the references never settle in the material."""
    if not (known.feature and known.profile):
        return None
    rows = rows_of(known.profile)
    radius = _radius(known.feature, rows["place"][:, 0])
    force = np.where(radius >= LEAST_RADIUS * radius.max(), rows["mean"] / radius, 0.0)
    top = float(np.quantile(force, 0.9))
    if top * radius.max() <= math.sqrt(float(np.median(rows["variance"][:, 1]))):
        return None
    usual = float(np.median(force[force > 0.5 * top]))
    full = np.flatnonzero(force > 0.85 * usual)
    inset = math.ceil(0.5 * known.profile.tolerance / known.profile.step)
    first, last = int(full[0]) + inset, int(full[-1]) - inset
    touches = int(np.argmax(force > 0.15 * usual))
    engagement = _Engagement(known.feature, known.profile, touches, first, last, usual)
    return engagement if first <= last else None


def _stretch(
    feature: Feature, engagement: _Engagement, path: Floats
) -> tuple[Sequence[int], OpenEnds]:
    """The references' row for each step of a cut on another blank, whose edges are unknown."""
    other, profile = engagement.feature, engagement.profile
    last, leaving = (
        engagement.last,
        (len(rows_of(profile)) - engagement.last) * profile.step + EXIT_MM,
    )
    if _is_radial(feature):
        # The same radius cuts alike, so a smaller blank takes the matching stretch of a larger.
        path = path + (feature.start[0] - other.start[0]) * feature.direction[0]
        ends = (each.start[0] + each.length * each.direction[0] for each in (feature, other))
        if abs(next(ends) - next(ends)) < profile.tolerance / 2:
            last, leaving = len(rows_of(profile)) - 1, 0.0
    ramp = (engagement.first - engagement.touches) * profile.step
    latest = max(engagement.first * profile.step + profile.tolerance, 0.5 * feature.length)
    index = np.clip((path / profile.step).astype(int), engagement.first, last)
    return index.tolist(), OpenEnds(latest_entry=latest, ramp=ramp, leaving=leaving)
