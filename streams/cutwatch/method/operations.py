"""Name the operation that a cut belongs to, from its context and from how it begins."""

import math
from collections.abc import Sequence

from cutwatch.method.profile import peak_of
from cutwatch.method.records import Context, Feature, Limits, Signature, derive_id

# The cosine of 10 degrees.
PARALLEL = 0.985
SAME_SPEED = math.log(1.08)
SAME_FEED = math.log(1.12)
# A program fixes the cutting data, so a difference within these is the operator's override.
SPEED_OVERRIDE = math.log(1.3)
FEED_OVERRIDE = (math.log(0.25), math.log(2.1))
START_MM = 2.0
# Passes of one program lie further apart than this; tool corrections move them less.
SAME_PASS_MM = 0.25
# Planned positions that differ by less are one position, rounded differently.
SAME_PLACE_MM = 0.05


def scope_of(machine: str, context: Context, feature: Feature | None = None) -> str:
    """The key under which limits are kept: by kind of feature where that is known, else by program.

    With no tool or material it is this machine's alone, as it is with only a station's number.
    """
    tool = context.tool or (feature.tool if feature else None)
    shared = context.material and (context.tool or (tool and not tool.isdigit()))
    names = (name and name.strip().casefold() for name in (tool, context.material))
    cuts = (feature.kind, feature.lathe) if feature else context.program_digest
    return derive_id(None if shared else machine, cuts, *names, context.load_role, context.by_path)


def same_feature(one: Feature, other: Feature) -> bool:
    """Whether two planned cuts of one scope are the same, whatever their programs and lines."""
    numbers: tuple[str, ...] = ("feed_mm_rev", "speed_rpm", "depth_mm")
    numbers += ("speed_limit_rpm",) if one.constant_cutting_speed else ()
    return (
        math.dist(one.start, other.start) < SAME_PLACE_MM
        and math.dist(one.direction, other.direction) * one.length < SAME_PLACE_MM
        and abs(one.length - other.length) < SAME_PLACE_MM
        and (one.shape, one.constant_cutting_speed) == (other.shape, other.constant_cutting_speed)
        and all(_about(getattr(one, name), getattr(other, name)) for name in numbers)
    )


def _about(one: float | None, other: float | None) -> bool:
    return math.isclose(one or 0.0, other or 0.0, rel_tol=0.01)


class Difference:
    """How one cut's beginning differs from another's."""

    def __init__(self, cut: Signature, known: Signature) -> None:
        shifts = [
            (a - b, abs(d) > 0.1)
            for a, b, d in zip(cut.start, known.start, known.direction, strict=True)
        ]
        self.along = math.hypot(*(shift for shift, moving in shifts if moving))
        self.across = math.hypot(*(shift for shift, moving in shifts if not moving))
        alignment = sum(a * b for a, b in zip(cut.direction, known.direction, strict=True))
        self.parallel = alignment > PARALLEL or not any(known.direction)
        # The offset keeps the noise of a slow or standing spindle from counting as a change.
        self.speed = abs(math.log((cut.speed_rpm + 20) / (known.speed_rpm + 20)))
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
        return self.across + 0.1 * self.along + 0.3 * abs(self.feed) + self.speed


def same_operation(cut: Signature, known: Signature, programmed: bool) -> bool:
    """Whether two cuts of one machine and scope are the same operation, so may share limits.

    With no program, axes that stand still are ignored: each layer of a job has another Z.
    """
    difference = Difference(cut, known)
    same_pass = difference.across <= SAME_PASS_MM or not programmed
    return difference.same_data and difference.along <= START_MM and same_pass


def match(
    cut: Signature, known: Sequence[Limits], *, programmed: bool, any_offset: bool
) -> Limits | None:
    """The one of a machine's operations that this cut is, or None if it is none or could be two.

    `any_offset` allows for another work offset, as on another machine.
    """
    pairs = [(Difference(cut, limits.signature), limits) for limits in known]
    # Of two that are nearly as close, one that has limits is the better guess.
    pairs.sort(key=lambda pair: pair[0].size + (0.0 if pair[1].profile else 0.15))
    near = [(d, limits) for d, limits in pairs if d.along <= START_MM]
    if not programmed:
        return next((limits for d, limits in near if d.same_data), None)
    for d, limits in near:
        if d.overridden and d.across <= SAME_PASS_MM:
            return limits

    rivals = [limits for d, limits in near if any_offset and d.overridden and d.across <= START_MM]
    rivals = rivals or [limits for d, limits in near if d.same_data]
    rivals = rivals or [limits for d, limits in pairs if any_offset and d.same_data]
    return rivals[0] if rivals and all(_alike(rivals[0], other) for other in rivals) else None


def _alike(one: Limits, other: Limits) -> bool:
    """Whether it matters little which of two passes a cut is taken for."""
    if one is other:
        return True
    if not (one.profile and other.profile):
        return False
    peak = peak_of(one.profile)
    same_length = abs(one.profile.length - other.profile.length) < one.profile.tolerance
    return same_length and abs(peak_of(other.profile) - peak) < 0.1 * peak
