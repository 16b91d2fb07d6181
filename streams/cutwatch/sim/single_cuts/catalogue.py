"""The jobs that come with the simulator."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from cutwatch.errors import InputError
from cutwatch.sim.job import Blank, ConstantCuttingSpeed, ConstantRpm, Job, Move, SpindleSpeed

SPEED_LIMIT_RPM = 3000.0
HOME = (35.0, 20.0)
CLEARANCE_MM = 2.5


@dataclass(frozen=True)
class Condition:
    feed_mm_rev: float
    depth_mm: float
    cutting_speed_m_min: float


# Table 1 of "Transfer of Process References between Machine Tools for Online Tool Condition
# Monitoring".
CONDITIONS: Mapping[int, Condition] = {
    1: Condition(0.2, 1.0, 250.0),
    2: Condition(0.3, 1.0, 150.0),
    3: Condition(0.2, 1.5, 150.0),
    4: Condition(0.3, 1.5, 250.0),
    5: Condition(0.25, 1.25, 200.0),
}

TURNING_PASSES = (
    Condition(0.3, 2.0, 180.0),
    Condition(0.3, 2.0, 180.0),
    Condition(0.3, 1.2, 180.0),
    Condition(0.15, 0.5, 240.0),
)


def facing(condition: int) -> Job:
    """Face a 59 mm bar to its centre under one of the five `CONDITIONS`."""
    if condition not in CONDITIONS:
        raise InputError(f"there is no cutting condition {condition!r}; choose from 1 to 5")
    data = CONDITIONS[condition]
    speed = ConstantCuttingSpeed(data.cutting_speed_m_min, SPEED_LIMIT_RPM)
    # The bar's outside is rough and its face machined, so the entry varies but the depth hardly.
    blank = Blank(radius_mm=29.5, radius_tolerance_mm=0.25, face_tolerance_mm=0.01)
    clear_x, past_centre_x, clear_z = 32.0, -0.5, 15.0
    moves = (
        Move(clear_x, -data.depth_mm, speed),
        Move(past_centre_x, -data.depth_mm, speed, data.feed_mm_rev),
        Move(past_centre_x, clear_z, speed),
    )
    return Job(f"facing-{condition}", "CNMG120408", "S355JR", blank, (clear_x, clear_z), moves)


def turning(*, rpm: float | None = None) -> Job:
    """Three roughing passes and a finishing pass along a 50 mm bar.

    The cutting speed is constant, unless `rpm` fixes the spindle's speed instead.
    """
    if rpm is not None and not 100 <= rpm <= SPEED_LIMIT_RPM:
        raise InputError(f"the speed must be 100 to {SPEED_LIMIT_RPM:g} rpm, not {rpm:g}")
    # Drawn bar with a sawn end.
    blank = Blank(radius_mm=25.0, radius_tolerance_mm=0.04, face_tolerance_mm=0.3)
    moves = _turning_moves(blank.radius_mm, TURNING_PASSES, 0.0, 16.0, rpm)
    name = "turning" if rpm is None else f"turning-{rpm:g}rpm"
    return Job(name, "DNMG150608", "42CrMo4", blank, HOME, moves)


def shaft(radius_mm: float, face: Condition, passes: Sequence[Condition], length_mm: float) -> Job:
    """Face a bar, then turn a step on it, with the tool and material of `facing`."""
    speed = ConstantCuttingSpeed(face.cutting_speed_m_min, SPEED_LIMIT_RPM)
    blank = Blank(radius_mm, radius_tolerance_mm=0.04, face_tolerance_mm=0.01)
    clear_x, z = radius_mm + CLEARANCE_MM, -face.depth_mm
    moves = (
        Move(clear_x, z, speed),
        Move(-0.5, z, speed, face.feed_mm_rev),
        Move(-0.5, z + CLEARANCE_MM, speed),
        *_turning_moves(radius_mm, passes, z, length_mm, None),
    )
    return Job(f"shaft-{2 * radius_mm:g}", "CNMG120408", "S355JR", blank, HOME, moves)


def _turning_moves(
    radius_mm: float,
    passes: Sequence[Condition],
    face_z: float,
    length_mm: float,
    rpm: float | None,
) -> tuple[Move, ...]:
    clear_z, shoulder_z, lift = face_z + CLEARANCE_MM, face_z - length_mm, 1.0
    moves: list[Move] = []
    x = radius_mm
    for data in passes:
        speed: SpindleSpeed = (
            ConstantCuttingSpeed(data.cutting_speed_m_min, SPEED_LIMIT_RPM)
            if rpm is None
            else ConstantRpm(rpm)
        )
        x -= data.depth_mm
        moves += [
            Move(x, clear_z, speed),
            Move(x, shoulder_z, speed, data.feed_mm_rev),
            Move(x + lift, shoulder_z + lift, speed),
            Move(x + lift, clear_z, speed),
        ]
    return (*moves, Move(*HOME, moves[-1].speed))
