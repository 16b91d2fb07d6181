"""Finds the feed moves of a lathe that only approach or leave the part."""

from cutwatch.nc.features.shape import Chain, Shape
from cutwatch.nc.features.surface import Surface
from cutwatch.nc.toolpath.geometry import X, Z

CLEARANCE_MM = 6.0
"""The longest approach along Z."""
LIFT_MM = 2.6
"""The longest lift-off: a tenth of an inch."""
TOUCH_MM = 0.01
"""Positions this close are the same place."""
NEAR_MM = 10 * TOUCH_MM
"""How far a position may be from a surface that earlier passes left, and still be on it."""


def mark_air(chain: Chain, front: float, surface: Surface, *, inside: bool) -> None:
    """`front` is the Z of the part's face."""
    for index, shape in enumerate(chain):
        before = chain[index - 1] if index else None
        after = chain[index + 1] if index + 1 < len(chain) else None
        if shape.tag.feature:
            shape.run.in_air = shape.tag.feature == "unknown" and not shape.tag.unexpanded
        elif shape.conditions.spindle_stopped or (before and _withdraws(chain, index)):
            shape.run.in_air = True
        elif after and (before is None or before.run.in_air):
            shape.run.in_air = _approaches(shape, after, front, surface)
    for index in range(len(chain) - 1, 0, -1):
        shape, before = chain[index], chain[index - 1]
        last = index + 1 == len(chain) or chain[index + 1].run.in_air
        if last and not (shape.run.in_air or shape.tag.feature or before.run.in_air):
            shape.run.in_air = _lifts_off(shape, before, front, inside)


def _withdraws(chain: Chain, index: int) -> bool:
    """Back along the last cut, or back beside it after a lift."""
    shape, before = chain[index], chain[index - 1]
    if shape.reverses(before) and not before.run.in_air:
        return shape.length <= before.length + CLEARANCE_MM or shape.axis is not None
    cut = chain[index - 2] if index > 1 else None
    if cut is None or cut.run.in_air or shape.axis is None or shape.axis != cut.axis:
        return False
    if not shape.travel[shape.axis] * cut.travel[shape.axis] < 0:
        return False
    if shape.axis == X:
        return before.travel[Z] > 0 and before.length <= CLEARANCE_MM
    return shape.travel[Z] > 0 and before.axis != Z


def _approaches(shape: Shape, after: Shape, front: float, surface: Surface) -> bool:
    if after.tag.feature == "threading" or after.tag.unexpanded:
        return shape.length <= LIFT_MM or (after.tag.feature == "threading" and shape.axis == X)
    if after.reverses(shape):
        return False
    lowest = min(shape.start[Z], shape.end[Z])
    if shape.axis == X:
        ahead = front + TOUCH_MM < lowest <= front + 2 * CLEARANCE_MM
        if after.travel[Z] < 0 and ahead and after.end[Z] < lowest - TOUCH_MM:
            return True
        inward = abs(shape.end[X]) < abs(shape.start[X])
        return shape.placed and inward and abs(surface.depth_at(shape.end)) < NEAR_MM
    if shape.travel[Z] > 0:
        return False
    # Down to the face, or down beside the blank to where a facing pass begins.
    to_face = abs(lowest - front) <= TOUCH_MM
    facing_next = after.axis == X and abs(after.end[X]) < abs(after.start[X]) - CLEARANCE_MM
    return to_face or (shape.length <= CLEARANCE_MM and (facing_next or lowest >= front))


def _lifts_off(shape: Shape, before: Shape, front: float, inside: bool) -> bool:
    if before.tag.feature == "threading":
        return True
    if before.axis == X and shape.travel[Z] > 0:
        # From the foot of a shoulder, the same move would finish the diameter.
        off_the_face = before.reaches_axis or before.end[Z] >= front - LIFT_MM
        return off_the_face or shape.length <= LIFT_MM
    away = (abs(shape.end[X]) - abs(shape.start[X])) * (-1 if inside else 1)
    reach = max(abs(shape.travel[X]), abs(shape.travel[Z]))
    # CAM systems feed up the step that the pass left, and then back off at an angle.
    backs_off = shape.last_step[Z] > 0 and shape.first_step[Z] == 0
    return away > 0 and shape.travel[Z] >= 0 and reach <= (CLEARANCE_MM if backs_off else LIFT_MM)
