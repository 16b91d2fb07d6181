"""Name the operation that a cut belongs to, from its context and from how it begins."""

import math
import re
from collections.abc import Sequence
from functools import lru_cache
from statistics import median

from cutwatch.limits.reference_curve import peak_of
from cutwatch.model.context import Context
from cutwatch.model.cut import Cut, Signature
from cutwatch.model.limits import Limits
from cutwatch.model.names import derive_id
from cutwatch.model.program import Feature

# The cosine of 10 degrees.
PARALLEL = 0.985
# Speed and feed are measured as a cut begins, and repeat to within these ratios.
SAME_SPEED = math.log(1.08)
SAME_FEED = math.log(1.12)
# A program fixes the cutting data, so a difference within these is the operator's override.
SPEED_OVERRIDE = math.log(1.3)
FEED_OVERRIDE = (math.log(0.25), math.log(2.1))
# How far along its path the start of one operation is found to vary.
START_MM = 2.0
# Passes of one program lie further apart than this; tool corrections move them less.
SAME_PASS_MM = 0.25
# Planned positions that differ by less are one position, rounded differently.
SAME_PLACE_MM = 0.05
# How far another machine's work offset may move a cut sideways.
OFFSET_MM = 1.0
# Planned feeds, speeds and depths within this share are the same, rounded differently.
SAME_VALUE = 0.01
# An axis takes part in a cut if it has this share of its direction.
MOVING_SHARE = 0.1
# Added to both speeds, so that the noise of a slow or standing spindle is no change.
SPEED_NOISE_RPM = 20
# In `Difference.size`, against 1 for a mm across the path. Passes may lie 0.1 mm apart, while a
# fast cut's start is found only to a millimetre, and its feed is often overridden.
ALONG_WEIGHT, FEED_WEIGHT = 0.01, 0.3
# Of two operations that are nearly as close, one that has limits is the better guess.
NO_LIMITS_PENALTY = 0.15
# It matters little which of two passes a cut is, if their peak loads are within this share.
ALIKE_PEAK = 0.1
# Layers are unlike if their loads differ by more than this share.
LAYER_SHARE = 0.12
# A place in a turret or magazine, with or without its offset: 3, 0303, T3, T3 D1, 3.0.
STATION = re.compile(r"\s*t?\s*\d+(\.0*)?(\s*d\s*\d+)?\s*", re.IGNORECASE)


def is_station(tool: str | None) -> bool:
    """Whether a tool is known only by its number, which is another tool on another machine."""
    return tool is not None and STATION.fullmatch(tool) is not None


def is_named(context: Context, feature: Feature | None) -> bool:
    """Whether material and tool are known by names that mean the same in every job."""
    by_program = feature and feature.tool and not feature.tool.isdigit()
    return bool(context.material and (context.tool or by_program))


def scope_of(machine: str, context: Context, feature: Feature | None = None) -> str:
    """The key under which limits are kept: by kind of feature where that is known, else by program.

    Each channel and signal has its own. Machines share it only if tool and material are named.
    """
    tool = context.tool or (feature.tool if feature else None)
    owner = None if is_named(context, feature) else machine
    cuts = (feature.kind, feature.lathe) if feature else context.program_digest
    further = () if context.channel == 1 else (context.channel,)
    return _scope(owner, cuts, tool, context.material, context.load_role, context.by_path, *further)


@lru_cache(maxsize=16384)
def _scope(
    owner: str | None, cuts: object, tool: str | None, material: str | None, *signals: object
) -> str:
    names = (name and name.strip().casefold() for name in (tool, material))
    return derive_id(owner, cuts, *names, *signals)


def same_feature(one: Feature, other: Feature) -> bool:
    """Whether two planned cuts of one scope are the same, whatever their programs and lines.

    A depth that neither shows depends on the blank, which is the same only within one job.
    """
    return (
        math.dist(one.start, other.start) < SAME_PLACE_MM
        and math.dist(one.direction, other.direction) * one.length < SAME_PLACE_MM
        and abs(one.length - other.length) < SAME_PLACE_MM
        and (one.depth_mm is not None or one.same_job(other))
        and (one.shape, one.constant_cutting_speed) == (other.shape, other.constant_cutting_speed)
        and _about(one.feed_mm_rev, other.feed_mm_rev)
        and _about(one.speed_rpm, other.speed_rpm)
        and _about(one.depth_mm, other.depth_mm)
        and (not one.constant_cutting_speed or _about(one.speed_limit_rpm, other.speed_limit_rpm))
    )


def planned_alike(feature: Feature, known: Sequence[Limits]) -> Limits | None:
    """The one of a machine's operations that is this planned cut."""
    start = feature.start
    for limits in known:
        other = limits.feature
        # The cheap test comes first: a new job's first part searches the whole plant's operations.
        if other and math.dist(start, other.start) < SAME_PLACE_MM and same_feature(feature, other):
            return limits
    return None


def _about(one: float | None, other: float | None) -> bool:
    return math.isclose(one or 0.0, other or 0.0, rel_tol=SAME_VALUE)


class Difference:
    """How one cut's beginning differs from another's."""

    def __init__(self, cut: Signature, known: Signature) -> None:
        shifts = [
            (a - b, abs(d) > MOVING_SHARE)
            for a, b, d in zip(cut.start, known.start, known.direction, strict=True)
        ]
        self.along = math.hypot(*(shift for shift, moving in shifts if moving))
        self.across = math.hypot(*(shift for shift, moving in shifts if not moving))
        self.sideways = math.hypot(*(shift for shift, moving in shifts[:2] if not moving))
        alignment = sum(a * b for a, b in zip(cut.direction, known.direction, strict=True))
        self.parallel = alignment > PARALLEL or not any(known.direction)
        speeds = (cut.speed_rpm + SPEED_NOISE_RPM) / (known.speed_rpm + SPEED_NOISE_RPM)
        self.speed = abs(math.log(speeds))
        self.feed = math.log(cut.feed_mm_rev / known.feed_mm_rev)

    @property
    def same_data(self) -> bool:
        return self.parallel and self.speed < SAME_SPEED and abs(self.feed) < SAME_FEED

    @property
    def overridden(self) -> bool:
        lowest, highest = FEED_OVERRIDE
        return self.parallel and self.speed < SPEED_OVERRIDE and lowest < self.feed < highest

    @property
    def size(self) -> float:
        return self.across + ALONG_WEIGHT * self.along + FEED_WEIGHT * abs(self.feed) + self.speed


def same_operation(cut: Signature, known: Signature, programmed: bool) -> bool:
    """Whether two cuts of one machine and scope are the same operation, so may share limits.

    With no program, a Z that stands still is ignored until the layers prove to differ.
    """
    difference = Difference(cut, known)
    apart = difference.across if programmed or known.one_layer else difference.sideways
    return difference.same_data and difference.along <= START_MM and apart <= SAME_PASS_MM


def unlike_layers(cuts: Sequence[Cut]) -> list[list[Cut]]:
    """An operation's cuts by layer, if each layer repeats itself but they are not all alike."""
    layers: list[list[Cut]] = []
    for cut in (cut for cut in cuts if cut.signature and cut.load and not cut.feature):
        same = (each for each in layers if _layer_distance(cut, each[0]) <= SAME_PASS_MM)
        if layer := next(same, None):
            layer.append(cut)
        else:
            layers.append([cut])
    loads = [[cut.load or 0.0 for cut in layer] for layer in layers if len(layer) > 1]
    steady = [median(each) for each in loads if max(each) - min(each) < LAYER_SHARE * median(each)]
    return layers if steady and max(steady) - min(steady) > LAYER_SHARE * max(steady) else []


def _layer_distance(one: Cut, other: Cut) -> float:
    assert one.signature
    assert other.signature
    return Difference(one.signature, other.signature).across


def match(
    cut: Signature, known: Sequence[Limits], *, programmed: bool, any_offset: bool
) -> Limits | None:
    """The one of a machine's operations that this cut is, or None if it is none or could be two.

    `any_offset` allows for another work offset, as on another machine.
    """
    pairs = [(Difference(cut, limits.signature), limits) for limits in known]
    pairs.sort(key=lambda pair: pair[0].size + (0.0 if pair[1].curve else NO_LIMITS_PENALTY))
    near = [(d, limits) for d, limits in pairs if d.along <= START_MM]
    for d, limits in near:
        overridden = programmed and d.overridden and d.across <= SAME_PASS_MM
        if overridden or same_operation(cut, limits.signature, programmed):
            return limits
    if not programmed:
        # Nothing says that a pass at another diameter is as deep, so only an offset is allowed.
        rivals = [x for d, x in near if d.same_data and d.sideways <= OFFSET_MM and any_offset]
    else:
        rivals = [x for d, x in near if any_offset and d.overridden and d.across <= START_MM]
        rivals = rivals or [x for d, x in near if d.same_data]
        rivals = rivals or [x for d, x in pairs if any_offset and d.same_data]
    return rivals[0] if rivals and all(_alike(rivals[0], other) for other in rivals) else None


def rival_uncertainty(cut: Signature, taken: Limits, known: Sequence[Limits]) -> float:
    """By what share the load would differ if the cut were another pass that lies nearly as close.

    Thread passes lie so close together that a corrected offset takes one halfway to the next.
    """
    apart = Difference(cut, taken.signature).across
    if not (taken.curve and SAME_PLACE_MM < apart <= SAME_PASS_MM):
        return 0.0
    peaks = [
        peak_of(other.curve)
        for other in known
        if other.curve and same_operation(cut, other.signature, programmed=True)
    ]
    peak = peak_of(taken.curve)
    return max((round(abs(each / peak - 1.0), 2) for each in peaks if peak > 0), default=0.0)


def _alike(one: Limits, other: Limits) -> bool:
    """Whether it matters little which of two passes a cut is taken for."""
    if one is other:
        return True
    if not (one.curve and other.curve):
        return False
    peak = peak_of(one.curve)
    same_length = abs(one.curve.length - other.curve.length) < one.curve.tolerance
    return same_length and abs(peak_of(other.curve) - peak) < ALIKE_PEAK * peak
