"""The control: it turns a job into set positions and speeds that are piecewise linear in time.

Only the corners between the pieces are kept. `servo` rounds them off.
"""

import math
from bisect import bisect_right
from dataclasses import dataclass, field, replace

import numpy as np

from cutwatch.model.signals import Floats
from cutwatch.sim.job import Move
from cutwatch.sim.parts.conditions import PartConditions
from cutwatch.sim.parts.jobs.program import (
    MAIN_SPINDLE,
    TOOL_CHANGE_POINT,
    TOOL_SPINDLE,
    PartJob,
    ToolUse,
)
from cutwatch.sim.parts.jobs.tooling import ToolKind
from cutwatch.sim.parts.machine.centres import TurningCentre

# While a feed follows a changing spindle speed, it is worked out anew this often.
TICK_S = 0.016
# The times over which feed moves gather speed, and over which any acceleration builds up.
FEED_RAMP_S, JERK_S = 0.024, 0.016
# An exact stop waits this many lags of the position loop.
SETTLING_LAGS = 3
# The wait for "spindle at speed", after its ramp.
AT_SPEED_S = 0.08
# The PLC's answer to a tool change takes up to this much longer, from one time to the next.
PLC_JITTER_S = 0.08
REST_S = 0.4


@dataclass(frozen=True)
class Panel:
    """What the operator does. The overrides and the hold act on both turrets."""

    # From each time on: the feed override. 0 is a feed hold, which stops rapids too.
    overrides: tuple[tuple[float, float], ...] = ((0.0, 1.0),)
    rapid_override: float = 1.0
    # This tool's moves are stepped through, with a wait after each.
    single_block: ToolUse | None = None
    # Before this stage the spindles stop.
    stop_before_stage: int | None = None
    wait_s: float = 0.0

    def override_at(self, time_s: float) -> tuple[float, float]:
        """The feed override, and when it next changes."""
        following = bisect_right(self.overrides, (time_s, math.inf))
        until_s = self.overrides[following][0] if following < len(self.overrides) else math.inf
        return self.overrides[following - 1][1], until_s

    def held(self, start_s: float, end_s: float) -> "Panel":
        """With a feed hold in place of whatever the operator would have done from its start on."""
        before = (each for each in self.overrides if each[0] < start_s)
        return replace(self, overrides=(*before, (start_s, 0.0), (end_s, 1.0)))


@dataclass
class SpindleTrack:
    """A spindle's set speed. After its last corner it ramps towards `wanted_rpm`."""

    ramp_rpm_s: float
    times_s: list[float] = field(default_factory=lambda: [0.0])
    rpms: list[float] = field(default_factory=lambda: [0.0])
    wanted_rpm: float = 0.0

    @property
    def at_speed_s(self) -> float:
        return self.times_s[-1] + abs(self.wanted_rpm - self.rpms[-1]) / self.ramp_rpm_s

    def rpm_at(self, time_s: float) -> float:
        after = bisect_right(self.times_s, time_s)
        if after == len(self.times_s):
            reach = self.ramp_rpm_s * (time_s - self.times_s[-1])
            return min(max(self.wanted_rpm, self.rpms[-1] - reach), self.rpms[-1] + reach)
        start_s, start_rpm = self.times_s[after - 1], self.rpms[after - 1]
        share = (time_s - start_s) / (self.times_s[after] - start_s)
        return start_rpm + share * (self.rpms[after] - start_rpm)

    def command(self, time_s: float, rpm: float) -> None:
        """From this time on, ramp to a speed."""
        self._add_corner(min(self.at_speed_s, time_s))
        self._add_corner(time_s)
        self.wanted_rpm = rpm

    def glide(self, start_s: float, end_s: float, rpm: float) -> None:
        """Change speed evenly between two times, as far as the ramp allows."""
        self.command(start_s, rpm)
        self._add_corner(end_s)

    def _add_corner(self, time_s: float) -> None:
        if time_s > self.times_s[-1]:
            self.rpms.append(self.rpm_at(time_s))
            self.times_s.append(time_s)


@dataclass(frozen=True)
class TimedMove:
    use: ToolUse
    index: int
    start_s: float
    end_s: float
    # In machine coordinates.
    travel: tuple[float, float]


class TurretTrack:
    """A turret's set path in machine coordinates, with rapid and feed travel summed apart."""

    def __init__(self, start: tuple[float, float]) -> None:
        self.start = self.position = start
        self.time_s = 0.0
        self.moves: list[TimedMove] = []
        self.tool_changes: list[tuple[float, ToolUse]] = []
        # Each is a duration, then X, Z and length at rapid rate, then the same at feed rate.
        self._lines = [(0.0,) * 7]

    def wait(self, duration_s: float) -> None:
        if duration_s > 0:
            self.go(duration_s, 0.0, 0.0, rapid=False)

    def go(self, duration_s: float, x: float, z: float, *, rapid: bool) -> None:
        travel, none = (x, z, math.hypot(x, z)), (0.0, 0.0, 0.0)
        self._lines.append((duration_s, *travel, *none) if rapid else (duration_s, *none, *travel))
        self.time_s += duration_s
        self.position = self.position[0] + x, self.position[1] + z

    def corners(self) -> tuple[Floats, Floats, Floats]:
        """Their times; X, Z and length travelled at rapid rate; and the same at feed rate."""
        sums = np.cumsum(self._lines, axis=0).T
        return sums[0], sums[1:4], sums[4:]

    def time_fed(self, fed_mm: float) -> float:
        times_s, _, fed = self.corners()
        return float(np.interp(fed_mm, fed[2], times_s))


class Interpolator:
    """Runs a job once. `turrets`, `spindles` and `end_s` then hold the result."""

    def __init__(
        self, centre: TurningCentre, job: PartJob, conditions: PartConditions, panel: Panel
    ) -> None:
        self._centre, self._conditions, self._panel = centre, conditions, panel
        self._random = np.random.default_rng(conditions.seed)
        self.spindles = {
            number: SpindleTrack(centre.spindles[number].ramp_rpm_s) for number in job.spindles
        }
        # A turret begins where the last part left it.
        self.turrets = {
            use.channel: TurretTrack(self._target(use, *TOOL_CHANGE_POINT)) for use in job.uses
        }
        self._meet(REST_S)
        for number, stage in enumerate(job.stages):
            if number == panel.stop_before_stage:
                self._stop_spindles(panel.wait_s)
            for use in stage:
                self._run(use)
            self._meet()
        self._stop_spindles(REST_S)

    @property
    def end_s(self) -> float:
        return max(turret.time_s for turret in self.turrets.values())

    def _meet(self, wait_s: float = 0.0) -> None:
        until_s = self.end_s + wait_s
        for turret in self.turrets.values():
            turret.wait(until_s - turret.time_s)

    def _stop_spindles(self, wait_s: float) -> None:
        for spindle in self.spindles.values():
            spindle.command(self.end_s, 0.0)
        self._meet(max(each.at_speed_s for each in self.spindles.values()) - self.end_s + wait_s)

    def _run(self, use: ToolUse) -> None:
        turret, spindle = self.turrets[use.channel], self.spindles[use.spindle]
        turret.tool_changes.append((turret.time_s, use))
        turret.wait(self._centre.slides.index_s + self._random.uniform(0, PLC_JITTER_S))
        if use.spindle == TOOL_SPINDLE:
            self.spindles[MAIN_SPINDLE].command(turret.time_s, 0.0)
            turret.wait(self.spindles[MAIN_SPINDLE].at_speed_s - turret.time_s)
        axes = self._centre.lathe.axes
        settling_s = JERK_S + SETTLING_LAGS * axes.lag_s
        for index, move in enumerate(use.moves):
            if move.feed_mm_rev is None:
                # On the way to the tool change the speed stays: the other turret may be cutting.
                if not use.follows and index < len(use.moves) - 1:
                    spindle.command(turret.time_s, move.speed.rpm_at(move.x))
                self._travel(use, index)
                turret.wait(axes.rapid_ramp_s + settling_s)
            else:
                if not use.follows and use.moves[index - 1].feed_mm_rev is None:
                    turret.wait(spindle.at_speed_s + AT_SPEED_S - turret.time_s)
                self._travel(use, index)
                if use.ends_feed(index):
                    turret.wait(FEED_RAMP_S + settling_s + use.dwell_s)
            if use is self._panel.single_block:
                turret.wait(self._panel.wait_s * self._random.uniform(0.5, 1.5))
        if use.spindle == TOOL_SPINDLE:
            spindle.command(turret.time_s, 0.0)

    def _travel(self, use: ToolUse, index: int) -> None:
        turret, spindle, move = (
            self.turrets[use.channel],
            self.spindles[use.spindle],
            use.moves[index],
        )
        target, start_s = self._target(use, move.x, move.z), turret.time_s
        x, z = target[0] - turret.position[0], target[1] - turret.position[1]
        left = length = math.hypot(x, z)
        rapid = move.feed_mm_rev is None
        leads = not rapid and not use.follows
        while left > 0:
            speed, until_s = self._path_speed(use, move, turret.time_s)
            if not rapid and (use.follows or abs(x) > 1e-9 or spindle.at_speed_s > turret.time_s):
                until_s = min(until_s, turret.time_s + TICK_S)
            step = min(left, speed * (until_s - turret.time_s))
            duration_s = step / speed if step == left else until_s - turret.time_s
            before_s, left = turret.time_s, left - step
            turret.go(duration_s, x * step / length, z * step / length, rapid=rapid)
            if leads:
                spindle.glide(
                    before_s, turret.time_s, move.speed.rpm_at(move.x - x * left / length)
                )
        turret.moves.append(TimedMove(use, index, start_s, turret.time_s, (x, z)))

    def _path_speed(self, use: ToolUse, move: Move, time_s: float) -> tuple[float, float]:
        """In mm/s, and the time at which the operator next changes it."""
        # Rounding must not leave the clock a hair short of a change that it has waited for.
        override, until_s = self._panel.override_at(time_s + 1e-9)
        if move.feed_mm_rev is None:
            rate = self._centre.lathe.axes.rapid_mm_min * self._panel.rapid_override
            return rate / 60 if override else 0.0, until_s
        if use.tool.kind is ToolKind.THREADER:
            override, until_s = 1.0, math.inf
        return move.feed_mm_rev * override * self.spindles[use.spindle].rpm_at(time_s) / 60, until_s

    def _target(self, use: ToolUse, x: float, z: float) -> tuple[float, float]:
        edge = self._conditions.edge_of(use.tool)
        return x + edge.x_offset_mm, self._centre.machine_z(z + edge.z_offset_mm, use.spindle)
