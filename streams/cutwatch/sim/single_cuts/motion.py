"""The control's interpolator, and the axes that follow it."""

import math
from dataclasses import dataclass

import numpy as np

from cutwatch.model.signals import Floats
from cutwatch.sim.job import Job, Move
from cutwatch.sim.lathes import Lathe
from cutwatch.sim.single_cuts.cases import Scenario

FINAL_REST_S = 0.4
# Exact stop: the next move waits until the axes have all but caught up.
SETTLING_LAGS = 4
# After so many lags, less than a millionth of a step is still to come.
RESPONSE_LAGS = 14


@dataclass(frozen=True)
class RunMotion:
    """Actual positions and the spindle's set speed, a value for each integration step."""

    step_s: float
    x: Floats
    z: Floats
    set_rpm: Floats
    # The step at which each move starts, and then the run's length.
    move_starts: tuple[int, ...]

    @property
    def revolutions(self) -> Floats:
        return np.cumsum(self.set_rpm) * (self.step_s / 60)


def follow_job(
    lathe: Lathe, job: Job, scenario: Scenario, rest_s: float, step_s: float
) -> RunMotion:
    """Rest for `rest_s` with the spindle at speed, make every move, and rest again."""
    interpolator = _Interpolator(lathe, job, step_s)
    interpolator.rest(job.moves[0], rest_s)
    move_starts = []
    hold = scenario.hold
    for index, move in enumerate(job.moves):
        move_starts.append(len(interpolator.rpm))
        if hold and hold.place.cut.move_index == index:
            stop_mm = hold.place.cut.air_mm + hold.place.distance_mm
            interpolator.travel(move, scenario.feed_override, stop_mm)
            interpolator.rest(move, hold.duration_s)
        interpolator.travel(move, scenario.feed_override)
        interpolator.rest(move, SETTLING_LAGS * lathe.axes.lag_s)
    interpolator.rest(job.moves[-1], FINAL_REST_S)
    lag_steps = lathe.axes.lag_s / step_s
    return RunMotion(
        step_s,
        _lagged(np.array(interpolator.x), lag_steps),
        _lagged(np.array(interpolator.z), lag_steps),
        np.array(interpolator.rpm),
        (*move_starts, len(interpolator.rpm)),
    )


class _Interpolator:
    """Appends set positions and speeds. The feed follows the speed, and the speed the radius."""

    def __init__(self, lathe: Lathe, job: Job, step_s: float) -> None:
        self._axes = lathe.axes
        self._step_s = step_s
        self._rpm_per_step = lathe.spindle.ramp_rpm_s * step_s
        self.x = [job.start[0]]
        self.z = [job.start[1]]
        self.rpm = [job.moves[0].speed.rpm_at(job.start[0])]

    def rest(self, move: Move, duration_s: float) -> None:
        steps = round(duration_s / self._step_s)
        wanted = move.speed.rpm_at(self.x[-1])
        self.x += [self.x[-1]] * steps
        self.z += [self.z[-1]] * steps
        reach = self._rpm_per_step * np.arange(1, steps + 1)
        self.rpm += np.clip(wanted, self.rpm[-1] - reach, self.rpm[-1] + reach).tolist()

    def travel(self, move: Move, feed_override: float, stop_mm: float = math.inf) -> None:
        """Go from standstill to standstill: to the move's end, or `stop_mm` towards it."""
        step_s, rpm_per_step, rpm_at = self._step_s, self._rpm_per_step, move.speed.rpm_at
        start_x, start_z, rpm = self.x[-1], self.z[-1], self.rpm[-1]
        length = math.hypot(move.x - start_x, move.z - start_z)
        if length == 0:
            return
        along_x, along_z = (move.x - start_x) / length, (move.z - start_z) / length
        length = min(length, stop_mm)
        acceleration = self._axes.acceleration_mm_s2
        rapid_mm_s = self._axes.rapid_mm_min / 60
        mm_s_per_rpm = (move.feed_mm_rev or 0.0) * feed_override / 60
        done = velocity = 0.0
        path = []
        while done < length:
            programmed = rapid_mm_s if move.feed_mm_rev is None else mm_s_per_rpm * rpm
            can_still_stop = math.sqrt(2 * acceleration * (length - done))
            velocity = min(programmed, velocity + acceleration * step_s, can_still_stop)
            done += velocity * step_s
            wanted = rpm_at(start_x + along_x * done)
            rpm = min(max(wanted, rpm - rpm_per_step), rpm + rpm_per_step)
            path.append(done)
            self.rpm.append(rpm)
        distances = np.minimum(path, length)
        self.x += (start_x + along_x * distances).tolist()
        self.z += (start_z + along_z * distances).tolist()


def _lagged(position: Floats, lag_steps: float) -> Floats:
    """A position loop's first-order response, starting from rest."""
    response = np.exp(-np.arange(math.ceil(RESPONSE_LAGS * lag_steps)) / lag_steps)
    moved = np.convolve(position - position[0], response / response.sum())
    return np.asarray(position[0] + moved[: len(position)])
