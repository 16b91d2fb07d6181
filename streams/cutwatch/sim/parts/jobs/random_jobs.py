"""Jobs that nobody tuned to: a stepped, drilled and threaded pin of random size and cutting data.

The ranges in this file are those of tool catalogues for carbide in steel.
"""

import math
from dataclasses import replace

from cutwatch.errors import InputError
from cutwatch.sim.job import ConstantCuttingSpeed, ConstantRpm, SpindleSpeed
from cutwatch.sim.materials import MATERIALS
from cutwatch.sim.parts.jobs import cycles
from cutwatch.sim.parts.jobs.cycles import Waypoint
from cutwatch.sim.parts.jobs.program import (
    SUB_SPINDLE,
    TOOL_CHANGE_POINT,
    TOOL_SPINDLE,
    PartJob,
    ToolUse,
)
from cutwatch.sim.parts.jobs.tooling import ToolKind, TurretTool
from cutwatch.sim.seeding import random_stream

ROUGHER_DEEPEST_MM, FINISHER_DEEPEST_MM = 6.0, 1.5
# A thread's feed is kept to what the slowest Z axis follows well.
THREAD_FEED_LIMIT_MM_MIN = 3000.0


def random_job(
    seed: int, *, turrets: int = 1, driven_tool: bool = False, forged: bool = False
) -> PartJob:
    """Every job faces, roughs, drills twice, finishes, grooves, threads and parts off; most bore.

    With two turrets, the second drills while the first roughs, then works on the sub-spindle.
    """
    if turrets not in (1, 2):
        raise InputError(f"a job is for 1 or 2 turrets, not {turrets}")
    pin = _Pin(seed, forged)
    facing, roughing = pin.face_and_rough()
    large_drill, small_drill = pin.drills()
    rest = [small_drill, *pin.bore(), pin.finish(), pin.groove(), pin.thread()]
    cross_hole, part_off, back = pin.cross_hole(), pin.part_off(), pin.back_work()
    rest += [cross_hole, part_off] if driven_tool else [part_off]
    stages: list[tuple[ToolUse, ...]]
    if turrets == 1:
        both = replace(facing, moves=facing.moves[:-1] + roughing.moves)
        stages = [(use,) for use in (both, large_drill, *rest)]
    else:
        beside = replace(large_drill, channel=2, follows=True)
        stages = [(facing,), (roughing, beside), (*rest[:-1], *back), (part_off,)]
    return PartJob(f"PIN{seed}", pin.material, pin.radius, pin.face_stock, forged, tuple(stages))


class _Pin:
    """Draws the dimensions, then each tool's work. The nose is threaded; the body is behind it."""

    def __init__(self, seed: int, forged: bool) -> None:
        self._random = random_stream(seed, "part job")
        draw = self._draw
        self.material = str(self._random.choice(list(MATERIALS)))
        self.nose_x, self.nose_z = draw(8, 14, 0), -draw(11, 20, 0)
        self.body_x, self.body_z = self.nose_x + draw(2, 5, 1), self.nose_z - draw(9, 18, 0)
        self.allowance_x, self.allowance_z = draw(0.2, 0.45), draw(0.08, 0.2)
        self.radius = math.ceil(self.body_x + draw(1.5, 4) + forged)
        self.face_stock = draw(0.6, 1.4, 1) + forged
        self.clearance = draw(1, 2.5, 1) + forged
        self.safe_x = self.radius + 2 * self.clearance
        self.top_rpm = draw(2800, 4200, -2)
        self.hole_diameter = draw(6, min(14, 2 * self.nose_x - 9), 1)
        self.hole_z = -draw(10, 18, 0)
        self.pilot_z = self.hole_z - draw(6, 11, 0)
        self.pitch = float(self._random.choice([0.75, 1.0, 1.5, 2.0, 2.5, 3.0]))

    def face_and_rough(self) -> tuple[ToolUse, ToolUse]:
        tool = self._tool("ROUGH", ToolKind.ROUGHER, ROUGHER_DEEPEST_MM, life=(35, 80))
        speed = self._cutting_speed(160, 260)
        data = self._draw(1.4, 2.8), self._draw(0.22, 0.38), self.clearance
        body_x, nose_x = self.body_x + self.allowance_x, self.nose_x + self.allowance_x
        passes = cycles.turn(self.radius, body_x, self.body_z + self.allowance_z, *data)
        passes += cycles.turn(body_x, nose_x, self.nose_z + self.allowance_z, *data)
        facing = cycles.face(self.radius, self._draw(0.15, 0.28), self.clearance)
        return _use(tool, facing, speed), _use(tool, passes, speed)

    def drills(self) -> tuple[ToolUse, ToolUse]:
        large = self._drill("DRILL", self.hole_diameter, 0.0, self.hole_z, self._count(1, 2))
        diameter, pecks = self._draw(2, 4, 1), self._count(2, 4)
        return large, self._drill("DRILL", diameter, self.hole_z, self.pilot_z, pecks)

    def bore(self) -> list[ToolUse]:
        tool = self._tool("BORE", ToolKind.BORING_BAR, FINISHER_DEEPEST_MM)
        start_x, end_z = self.hole_diameter / 2, self.hole_z + self.hole_diameter / 2
        end_x, feed = start_x + self._draw(0.3, 1.4), self._draw(0.08, 0.16)
        path = cycles.turn(start_x, end_x, end_z, self._draw(0.6, 1), feed, self.clearance)
        use = _use(tool, path, self._cutting_speed(90, 160))
        return [use] if self._count(0, 3) else []

    def finish(self) -> ToolUse:
        """One contour: a chamfer, the nose, up its shoulder, a chamfer, the body, and out."""
        feed, chamfer, edge = self._draw(0.08, 0.18), self._draw(0.5, 1), self._draw(0.2, 0.6)
        path: list[Waypoint] = [
            (self.nose_x - chamfer - self.clearance, self.clearance),
            (self.nose_x, -chamfer, feed),
            (self.nose_x, self.nose_z, feed),
            (self.body_x - edge, self.nose_z, feed),
            (self.body_x, self.nose_z - edge, feed),
            (self.body_x, self.body_z, feed),
            (self.radius + self.clearance, self.body_z, feed),
        ]
        tool = self._tool("FINISH", ToolKind.FINISHER, FINISHER_DEEPEST_MM)
        return _use(tool, path, self._cutting_speed(200, 320))

    def groove(self) -> ToolUse:
        """The thread's relief, and up to two more in the body, after a feed move through air."""
        width, feed = self._draw(2, 3, 1), self._draw(0.05, 0.11)
        root = self.nose_x - cycles.THREAD_DEPTH_A_PITCH * self.pitch - self._draw(0.2, 0.5)
        path = cycles.plunge(self.safe_x, self.nose_x + 1, root, self.nose_z, feed)
        for number in range(self._count(0, 2)):
            z, bottom = self.body_z + 1 + number * (width + 1), self.body_x - self._draw(0.8, 2)
            path.append((self.safe_x, z + 2))
            path.append((self.safe_x, z, 0.5))
            path += cycles.plunge(self.safe_x, self.body_x + 1, bottom, z, feed)[1:]
        tool = self._tool(f"GROOVE{width:g}", ToolKind.BLADE, width)
        return replace(_use(tool, path, self._cutting_speed(100, 170)), dwell_s=self._draw(0, 0.2))

    def thread(self) -> ToolUse:
        passes = round(2 + 2.5 * self.pitch) + self._count(0, 1)
        spring_pass = bool(self._count(0, 1))
        path = cycles.thread(
            self.nose_x, self.nose_z + 1, self.pitch, passes, spring_pass=spring_pass
        )
        rpm = min(self._rpm(self.nose_x, 70, 130), round(THREAD_FEED_LIMIT_MM_MIN / self.pitch))
        tool = self._tool(f"THREAD{self.pitch:g}", ToolKind.THREADER, self.pitch)
        return _use(tool, path, ConstantRpm(rpm))

    def cross_hole(self) -> ToolUse:
        diameter, z = self._draw(3, 6, 1), self.body_z - 4
        start_x, end_x = self.radius + self.clearance, self.radius - self._draw(5, 9, 0)
        path = cycles.plunge(self.safe_x, start_x, end_x, z, self._drill_feed(diameter))
        tool = self._tool(f"CROSS{diameter:g}", ToolKind.CROSS_DRILL, diameter)
        speed = ConstantRpm(self._rpm(diameter / 2, 40, 70))
        return replace(_use(tool, path, speed), spindle=TOOL_SPINDLE)

    def part_off(self) -> ToolUse:
        tool = self._tool("PARTOFF", ToolKind.BLADE, self._draw(2, 3, 1))
        z, start_x = min(self.body_z, self.pilot_z) - 11, self.radius + self.clearance
        path = cycles.plunge(self.safe_x, start_x, cycles.PAST_CENTRE_MM, z, self._draw(0.08, 0.15))
        return _use(tool, path, ConstantCuttingSpeed(self._draw(100, 160, -1), self.top_rpm - 800))

    def back_work(self) -> list[ToolUse]:
        """The last part's other end, on the sub-spindle: face, turn a step and drill."""
        feed, end_x = self._draw(0.12, 0.22), self.radius - self._draw(1, 3)
        path = cycles.face(self.radius, feed, self.clearance)
        path += cycles.turn(self.radius, end_x, -self._draw(4, 7, 0), 1.2, feed, self.clearance)
        tool = self._tool("BACKTURN", ToolKind.ROUGHER, ROUGHER_DEEPEST_MM)
        turning = _use(tool, path, self._cutting_speed(160, 240))
        drilling = self._drill("BACKDRILL", self._draw(4, 8, 1), 0.0, -self._draw(6, 9, 0), 1)
        return [replace(use, channel=2, spindle=SUB_SPINDLE) for use in (turning, drilling)]

    def _drill(self, name: str, diameter: float, top: float, bottom: float, pecks: int) -> ToolUse:
        path = cycles.drill(top, bottom, pecks, self._drill_feed(diameter), self.clearance)
        tool = self._tool(f"{name}{diameter:g}", ToolKind.DRILL, diameter)
        return _use(tool, path, ConstantRpm(self._rpm(diameter / 2, 50, 90)))

    def _drill_feed(self, diameter: float) -> float:
        return round(diameter * self._random.uniform(0.013, 0.022), 3)

    def _tool(
        self, name: str, kind: ToolKind, size_mm: float, life: tuple[int, int] = (60, 220)
    ) -> TurretTool:
        gains = self._draw(0.08, 0.22), self._draw(0.45, 0.9)
        return TurretTool(name, kind, size_mm, self._draw(*life, 0), *gains)

    def _cutting_speed(self, low: float, high: float) -> SpindleSpeed:
        return ConstantCuttingSpeed(self._draw(low, high, -1), self.top_rpm)

    def _rpm(self, radius: float, low_m_min: float, high_m_min: float) -> float:
        return round(self._cutting_speed(low_m_min, high_m_min).rpm_at(radius), -1)

    def _draw(self, low: float, high: float, digits: int = 2) -> float:
        return round(self._random.uniform(low, high), digits)

    def _count(self, fewest: int, most: int) -> int:
        return int(self._random.integers(fewest, most + 1))


def _use(tool: TurretTool, path: list[Waypoint], speed: SpindleSpeed) -> ToolUse:
    return ToolUse(tool, cycles.as_moves([*path, TOOL_CHANGE_POINT], speed))
