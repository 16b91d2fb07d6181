"""Name the operation that a cut belongs to, from its context and from how it begins."""

import math
import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from statistics import median

from cutwatch.limits.naming.succession import same_turn
from cutwatch.limits.naming.vectors import dot, minus
from cutwatch.model.context import Context
from cutwatch.model.cut import Cut, Signature
from cutwatch.model.names import derive_id, name_key
from cutwatch.model.program import Feature, Vector

# The cosine of 10 degrees.
PARALLEL = 0.985
# Speed and feed are measured as a cut begins, and repeat to within these ratios.
SAME_SPEED = math.log(1.08)
SAME_FEED = math.log(1.12)
# A knob goes from 50 to 120%, and what it does is measured to about a tenth.
KNOB = (math.log(0.45), math.log(1.32))
# A program fixes the cutting data, so a feed within these is the operator's override.
FEED_OVERRIDE = (math.log(0.25), math.log(2.1))
# How far along its path the start of one operation is found to vary.
START_MM = 2.0
# A reground or new drill moves all its cuts along their path, by up to this.
REGRIND_MM = 4.0
# Where a tool's cuts lie from each other repeats to within this, across their path.
SAME_PATTERN_MM = 0.06
# A cut's length repeats to within this, apart from its sampling: its start may follow the blank.
SAME_LENGTH_MM = 2.5
# Passes of one program lie further apart than this; tool corrections move them less.
SAME_PASS_MM = 0.25
# Planned positions that differ by less are one position, rounded differently.
SAME_PLACE_MM = 0.05
# How far another machine's work offset may move a cut sideways.
OFFSET_MM = 1.0
# So no operation starts further from one of its cuts than this, in X and Y.
REACH_MM = REGRIND_MM + OFFSET_MM
# Planned feeds, speeds and depths within this share are the same, rounded differently.
SAME_VALUE = 0.01
# An axis takes part in a cut if it has this share of its direction.
MOVING_SHARE = 0.1
# Added to both speeds, so that the noise of a slow or standing spindle is no change.
SPEED_NOISE_RPM = 20
# In `Difference.size`, against 1 for a mm across the path. Passes may lie 0.1 mm apart, while a
# fast cut's start is found only to a millimetre, and its feed is often overridden.
ALONG_WEIGHT, FEED_WEIGHT = 0.01, 0.3
# Layers are unlike if their loads differ by more than this share.
LAYER_SHARE = 0.12
# Or if their lengths differ by this.
LAYER_LENGTH_MM = 0.2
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
    further: tuple[object, ...] = () if context.channel == 1 else (context.channel,)
    further += ("by place",) if context.by_place else ()
    return _scope(owner, cuts, tool, context.material, context.load_role, context.by_path, *further)


@lru_cache(maxsize=16384)
def _scope(
    owner: str | None, cuts: object, tool: str | None, material: str | None, *signals: object
) -> str:
    names = map(name_key, (tool, material))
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


def _about(one: float | None, other: float | None) -> bool:
    return math.isclose(one or 0.0, other or 0.0, rel_tol=SAME_VALUE)


def is_parallel(cut: Signature, known: Signature) -> bool:
    return dot(cut.direction, known.direction) > PARALLEL or not any(known.direction)


class Difference:
    """How one cut's beginning differs from another's."""

    def __init__(self, cut: Signature, known: Signature) -> None:
        self._cut, self._known = cut, known
        shift = minus(cut.start, known.start)
        self.along, self.across, self.sideways = _split(shift, known.direction)
        self.flat = math.hypot(shift[0], shift[1])
        self.parallel = is_parallel(cut, known)
        speeds = (cut.speed_rpm + SPEED_NOISE_RPM) / (known.speed_rpm + SPEED_NOISE_RPM)
        self.speed = math.log(speeds)
        self.feed = math.log(cut.feed_mm_rev / known.feed_mm_rev)
        if cut.ramping or known.ramping:
            # The speed says nothing yet, and the feed may be programmed by the minute.
            self.feed, self.speed = min(self.feed, self.feed + self.speed, key=abs), 0.0

    @property
    def same_data(self) -> bool:
        return self.parallel and abs(self.speed) < SAME_SPEED and abs(self.feed) < SAME_FEED

    @property
    def overridden(self) -> bool:
        """Whether override can explain the difference, where a program fixes the cutting data."""
        lowest, highest = FEED_OVERRIDE
        return self.parallel and within_knob(self.speed) and lowest < self.feed < highest

    @property
    def knob_turned(self) -> bool:
        """The same with no program, where another speed and feed both are rather another job's."""
        by_feed = abs(self.speed) < SAME_SPEED and within_knob(self.feed)
        # A feed is programmed by the revolution or by the minute.
        same_feed = min(abs(self.feed), abs(self.feed + self.speed)) < SAME_FEED
        # At a constant cutting speed, a start at another radius has another speed too.
        by_speed = within_knob(self.speed) and self.flat <= OFFSET_MM
        by_both = by_speed and within_knob(self.feed) and self._is_same_job()
        return self.parallel and (by_feed or (by_speed and same_feed) or by_both)

    @cached_property
    def in_order(self) -> bool:
        """Whether both have the same place among their tool's cuts."""
        own, other = self._cut.order, self._known.order
        if not (own and other and own.number == other.number):
            return False
        along, across, _ = _split(minus(own.from_first, other.from_first), self._known.direction)
        return along <= START_MM and across <= SAME_PATTERN_MM

    @property
    def out_of_order(self) -> bool:
        return bool(self._cut.order and self._known.order) and not self.in_order

    @property
    def follows_another(self) -> bool:
        return bool(self._cut.order and self._cut.order.number)

    @property
    def other_pass(self) -> bool:
        """Whether their order shows them to be two passes, however close they lie."""
        orders = self._cut.order, self._known.order
        return self.out_of_order and any(order and order.crowded for order in orders)

    @cached_property
    def other_job(self) -> bool:
        """Whether a tool before them made cuts of other lengths."""
        return not all(self._lengths_agree())

    @property
    def size(self) -> float:
        data = FEED_WEIGHT * abs(self.feed) + abs(self.speed)
        return self.across + ALONG_WEIGHT * self.along + data

    def same_place(self, *, layered: bool) -> bool:
        """`layered` ignores a Z that stands still."""
        # A short rapid from one pass to the next looks like a face, but for the spindle's run-up.
        layered = layered and self._cut.ramping == self._known.ramping
        if not (self.sideways if layered else self.across) <= SAME_PASS_MM:
            return False
        return self.along <= START_MM or (self.along <= REGRIND_MM and self.in_order)

    def _is_same_job(self) -> bool:
        agree = self._lengths_agree()
        return self.in_order and (all(agree) if agree else self.follows_another)

    def _lengths_agree(self) -> list[bool]:
        known = {(each.tool, each.axis): each for each in self._known.earlier}
        pairs = [(x, known[x.tool, x.axis]) for x in self._cut.earlier if (x.tool, x.axis) in known]
        return [
            abs(own.length - other.length) <= SAME_LENGTH_MM + max(own.error, other.error)
            for own, other in pairs
        ]


def within_knob(log_ratio: float) -> bool:
    return KNOB[0] < log_ratio < KNOB[1]


def _split(shift: Vector, direction: Vector) -> tuple[float, float, float]:
    """A shift along a cut's path, across it, and across it with Z left out."""
    (x, y, z), (by_x, by_y, by_z) = shift, direction
    along_x, across_x = (x, 0.0) if abs(by_x) > MOVING_SHARE else (0.0, x)
    along_y, across_y = (y, 0.0) if abs(by_y) > MOVING_SHARE else (0.0, y)
    along_z, across_z = (z, 0.0) if abs(by_z) > MOVING_SHARE else (0.0, z)
    sideways = math.hypot(across_x, across_y)
    return math.hypot(along_x, along_y, along_z), math.hypot(sideways, across_z), sideways


def same_operation(cut: Signature, known: Signature, programmed: bool) -> bool:
    """Whether two cuts of one machine and scope are the same operation, so may share references.

    With no program, a Z that stands still is ignored until the layers prove to differ.
    """
    difference = Difference(cut, known)
    if not same_turn(cut, known):
        return False
    if difference.other_pass or (difference.other_job and not programmed):
        return False
    layered = not (programmed or known.one_layer)
    return difference.same_data and difference.same_place(layered=layered)


def unlike_layers(cuts: Sequence[Cut]) -> list[list[Cut]]:
    """An operation's cuts by layer, if each layer repeats itself but they are not all alike."""
    layers: list[list[Cut]] = []
    for cut in (cut for cut in cuts if cut.signature and cut.load and not cut.feature):
        same = (each for each in layers if _layer_distance(cut, each[0]) <= SAME_PASS_MM)
        if layer := next(same, None):
            layer.append(cut)
        else:
            layers.append([cut])
    repeated = [layer for layer in layers if len(layer) > 1]
    if not repeated:
        return []
    loads = [[cut.load or 0.0 for cut in layer] for layer in repeated]
    steady = [median(each) for each in loads if max(each) - min(each) < LAYER_SHARE * median(each)]
    unlike = bool(steady) and max(steady) - min(steady) > LAYER_SHARE * max(steady)
    if len(repeated) > 1 and any(_follows_another(cut) for cut in cuts):
        # One tool makes them in turn, as with grooves of two depths, or a face and its skim.
        lengths = [median(cut.length for cut in layer) for layer in repeated]
        levels = [median(each) for each in loads]
        unlike |= max(lengths) - min(lengths) > LAYER_LENGTH_MM
        unlike |= max(levels) - min(levels) > LAYER_SHARE * max(levels)
    return layers if unlike else []


def _follows_another(cut: Cut) -> bool:
    return bool(cut.signature and cut.signature.order and cut.signature.order.number)


def _layer_distance(one: Cut, other: Cut) -> float:
    assert one.signature
    assert other.signature
    return Difference(one.signature, other.signature).across
