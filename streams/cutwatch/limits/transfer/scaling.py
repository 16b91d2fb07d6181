"""Limits for a cut that no machine has made, scaled from the nearest that one has.

Spindle torque is  k * feed^m * depth^n * speed^b * radius.  The exponents start from Kienzle's
usual values and move as far as the archive's cuts of this tool and material support.
"""

import math
import operator
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache

import numpy as np

from cutwatch.limits.envelope import OpenEnds, Source
from cutwatch.limits.envelope_table import CHIP_EXPONENT
from cutwatch.limits.naming.labels import UNKNOWN_DEPTH
from cutwatch.limits.naming.operations import PARALLEL, SAME_PLACE_MM
from cutwatch.limits.naming.vectors import dot, minus
from cutwatch.limits.reference_curve import MOST_ROWS, rows_of
from cutwatch.model.limits import FEWEST_TO_ALARM, Limits, ReferenceCurve
from cutwatch.model.program import Feature
from cutwatch.model.signals import Floats

# For feed, depth and cutting speed: the usual exponents, and how far materials stray from them.
USUAL = np.array([CHIP_EXPONENT, 1.0, -0.1])
STRAY = np.array([0.07, 0.07, 0.1])
# How far one operation's level lies off the law.
SCATTER = 0.03
# A scaled level is uncertain by this many standard deviations of the law, and at least this share.
SIGMAS, LEAST_UNCERTAINTY = 3.0, 0.1
# No law is trusted further than this ratio of feed, depth or speed.
FARTHEST = math.log(5.0)
# In a cut's distance, against 1 for the log ratio of feed or depth: speed, which moves the load
# little; another stretch of the blank; and running on for twice the references' length.
SPEED_WEIGHT, OTHER_STRETCH, LONGER_STRETCH = 0.3, 0.2, 0.3
# The uncertainty where one cut's depth is known and the other's assumed.
ASSUMED_DEPTH = 0.5 * UNKNOWN_DEPTH
# Within this share of the largest radius there is too little torque to tell the force.
LEAST_RADIUS = 0.2
# A tool's nose keeps some lever even on the axis.
LEAST_LEVER_MM = 0.5
# The usual force is the median of those above this share of this quantile, which leaves air out.
LOADED_SHARE, TOP_QUANTILE = 0.5, 0.9
# The shares of the usual force at which the tool touches, and is fully in the material.
TOUCHING_SHARE, ENGAGED_SHARE = 0.15, 0.85
# On an unknown blank, the tool may cross air for this share of its path, and leave this much early.
LATEST_ENTRY_SHARE, EXIT_MM = 0.5, 3.0


@dataclass(frozen=True)
class Law:
    exponents: tuple[float, ...]
    covariance: tuple[tuple[float, ...], ...]


@dataclass(frozen=True)
class _Engagement:
    """Where along its rows a reference curve is in the material, and its force once fully so."""

    feature: Feature
    curve: ReferenceCurve
    touches: int
    first: int
    last: int
    force: float
    # As `_logs` gives them.
    logs: list[float]


class Pattern:
    """An operation's limits, with what scaling from them needs, which is worked out once."""

    def __init__(self, limits: Limits) -> None:
        self.limits = limits

    @cached_property
    def engagement(self) -> _Engagement | None:
        """None if they cannot be scaled from."""
        return _engagement(self.limits) if can_scale(self.limits) else None


def can_scale(known: Limits) -> bool:
    """Whether these are current limits of a planned cut, with friction taken off its load."""
    curve = known.curve
    if not (known.feature and curve) or (known.choices and known.choices.watch_less):
        return False
    if curve.proof and curve.proof.alarms != "limits":
        return False
    return curve.references >= FEWEST_TO_ALARM and curve.air_load is not None


def nearest(feature: Feature, offers: Iterable[tuple[float, Pattern]]) -> Pattern | None:
    """The first of those least far from a planned cut, each counted as so much further."""
    logs, best, least = _logs(feature), None, math.inf
    for further, pattern in offers:
        if not (engagement := pattern.engagement):
            continue
        feed, depth, speed = map(abs, _steps(logs, engagement.logs))
        by_data = feed + depth + SPEED_WEIGHT * speed
        if by_data + further < least and max(feed, depth, speed) <= FARTHEST:
            far = _distance(feature, engagement, by_data, bool(pattern.limits.calibration))
            if far is not None and far + further < least:
                best, least = pattern, far + further
    return best


def _distance(
    feature: Feature, known: _Engagement, by_data: float, calibrated: bool
) -> float | None:
    """How far a planned cut is from one that has references; None if they do not compare."""
    other, curve = known.feature, known.curve
    if abs(curve.length - other.length) > 2 * curve.tolerance:
        return None
    if dot(feature.direction, other.direction) < PARALLEL or feature.shape != other.shape:
        return None
    # An uncalibrated load holds the inertia of a changing speed, which follows no cutting law.
    if not calibrated and (feature.constant_cutting_speed or other.constant_cutting_speed):
        return None
    beyond = max(feature.length / other.length - 1.0, 0.0)
    reshaped = (
        0.0 if _same_stretch(feature, other) else OTHER_STRETCH + LONGER_STRETCH * min(beyond, 1.0)
    )
    return by_data + reshaped + _depth_uncertainty(feature, other)


@lru_cache(maxsize=256)
def fit_law(archive: tuple[Pattern, ...]) -> Law:
    """Each machine has its own gain, so only differences within one machine count."""
    by_machine = defaultdict(list)
    for pattern in archive:
        if (known := pattern.engagement) and known.feature.depth_mm:
            by_machine[pattern.limits.machine].append([*known.logs, math.log(known.force)])
    centred = [rows - rows.sum(axis=0) / len(rows) for rows in map(np.array, by_machine.values())]
    data = np.vstack([np.zeros((0, 4)), *centred]) / SCATTER
    covariance = np.linalg.inv(data[:, :3].T @ data[:, :3] + np.diag(STRAY**-2))
    exponents = covariance @ (data[:, :3].T @ data[:, 3] + USUAL / STRAY**2)
    return Law(tuple(exponents.tolist()), tuple(map(tuple, covariance.tolist())))


@lru_cache(maxsize=1024)
def scale(feature: Feature, known: Pattern, law: Law, gain: float | None, own: bool) -> Source:
    """The reference curve as this cut would have it. `nearest` must have given the pattern."""
    engagement = known.engagement
    assert engagement
    other, curve = engagement.feature, engagement.curve
    old = rows_of(curve)
    same = _same_stretch(feature, other)
    step = curve.step if same else max(curve.step, feature.length / MOST_ROWS)
    path = (np.arange(len(old) if same else int(feature.length / step) + 1) + 0.5) * step
    index, ends = (np.arange(len(old)), None) if same else _stretch(feature, engagement, path)
    rows = old[index]
    if not same:
        rows["place"] = path[:, None] * feature.direction

    radius, was = _radius(feature, rows["place"][:, 0]), _radius(other, old["place"][index, 0])
    steps = np.array(_steps(_logs(feature), engagement.logs))
    factor = math.exp(steps[:2] @ law.exponents[:2]) * radius / was
    factor *= (_cutting_speed(feature, radius) / _cutting_speed(other, was)) ** law.exponents[2]
    noise = np.square(curve.noise)
    rows["mean"] *= factor
    rows["chip"] *= math.exp(steps[0])
    rows["variance"] = np.maximum(rows["variance"] - noise, 0) * factor[:, None] ** 2 + noise
    scaled = replace(
        curve,
        step=step,
        length=feature.length - max(other.length - curve.length, 0.0),
        air_length=curve.air_length if same else 0.0,
        rows=rows.tobytes(),
        approved=(),
        drives=(),
    )
    unsure = SIGMAS * math.sqrt(steps @ np.array(law.covariance) @ steps)
    uncertainty = math.hypot(LEAST_UNCERTAINTY, unsure, _depth_uncertainty(feature, other))
    return Source(scaled, gain, own, uncertainty, ends)


def _logs(feature: Feature) -> list[float]:
    """NaN for what the program does not give."""
    values = (feature.feed_mm_rev, feature.depth_mm, feature.cutting_speed_m_min or 1.0)
    return [math.log(value) if value and value > 0 else math.nan for value in values]


def _steps(logs: list[float], other: list[float]) -> list[float]:
    return [0.0 if math.isnan(step) else step for step in map(operator.sub, logs, other)]


def _depth_uncertainty(feature: Feature, other: Feature) -> float:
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
    return ASSUMED_DEPTH if len(assumed) > 1 else 0.0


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
    return np.asarray(np.maximum(np.abs(feature.start[0] + moved_x.astype(float)), LEAST_LEVER_MM))


def _cutting_speed(feature: Feature, radius: Floats) -> Floats:
    rpm = feature.speed_rpm or 1.0
    if not feature.constant_cutting_speed:
        return 2e-3 * math.pi * rpm * radius
    limited = 2e-3 * math.pi * (feature.speed_limit_rpm or math.inf) * radius
    return np.minimum(limited, feature.cutting_speed_m_min or math.inf)


def _engagement(known: Limits) -> _Engagement | None:
    """None if the references never settle in the material."""
    if not (known.feature and known.curve):
        return None
    rows = rows_of(known.curve)
    radius = _radius(known.feature, rows["place"][:, 0])
    force = np.where(radius >= LEAST_RADIUS * radius.max(), rows["mean"] / radius, 0.0)
    top = _quantile(force, TOP_QUANTILE)
    if top * radius.max() <= math.sqrt(_quantile(rows["variance"][:, 1], 0.5)):
        return None
    usual = _quantile(force[force > LOADED_SHARE * top], 0.5)
    full = np.flatnonzero(force > ENGAGED_SHARE * usual)
    inset = math.ceil(0.5 * known.curve.tolerance / known.curve.step)
    first, last = int(full[0]) + inset, int(full[-1]) - inset
    touches = int(np.argmax(force > TOUCHING_SHARE * usual))
    engagement = _Engagement(
        known.feature, known.curve, touches, first, last, usual, _logs(known.feature)
    )
    return engagement if first <= last else None


def _quantile(values: Floats, share: float) -> float:
    """As numpy's, in a tenth of the time."""
    return float(np.interp(share * (len(values) - 1), np.arange(len(values)), np.sort(values)))


def _stretch(
    feature: Feature, engagement: _Engagement, path: Floats
) -> tuple[Sequence[int], OpenEnds]:
    """The references' row for each step of a cut on another blank, whose edges are unknown."""
    other, curve = engagement.feature, engagement.curve
    last = engagement.last
    leaving = (len(rows_of(curve)) - last) * curve.step + EXIT_MM
    if _is_radial(feature):
        # The same radius cuts alike, so a smaller blank takes the matching stretch of a larger.
        path = path + (feature.start[0] - other.start[0]) * feature.direction[0]
        ends = (each.start[0] + each.length * each.direction[0] for each in (feature, other))
        if abs(next(ends) - next(ends)) < curve.tolerance / 2:
            last, leaving = len(rows_of(curve)) - 1, 0.0
    ramp = (engagement.first - engagement.touches) * curve.step
    latest = max(
        engagement.first * curve.step + curve.tolerance, LATEST_ENTRY_SHARE * feature.length
    )
    index = np.clip((path / curve.step).astype(int), engagement.first, last)
    return index.tolist(), OpenEnds(latest_entry=latest, ramp=ramp, leaving=leaving)
