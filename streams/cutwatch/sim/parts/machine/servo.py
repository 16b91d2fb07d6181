"""Where the axes really are, step by step: the set path, rounded off and lagging."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.signal import lfilter

from cutwatch.model.signals import Floats
from cutwatch.sim.lathes import Axes
from cutwatch.sim.parts.machine.interpolator import FEED_RAMP_S, JERK_S, SpindleTrack, TurretTrack


@dataclass(frozen=True)
class TurretMotion:
    """Machine coordinates, and the distances travelled so far at feed rate and at rapid rate."""

    x: Floats
    z: Floats
    fed_mm: Floats
    traversed_mm: Floats


class MachineRun:
    """A machine's motion at every step, and the loads that the work adds to it."""

    def __init__(
        self, time_s: Floats, set_rpm: Mapping[int, Floats], turrets: Mapping[int, TurretMotion]
    ) -> None:
        self.time_s, self.set_rpm, self.turrets = time_s, set_rpm, turrets
        self.torque_nm = {spindle: np.zeros(len(time_s)) for spindle in set_rpm}
        # By channel: a row for X and a row for Z.
        self.thrust_n = {channel: np.zeros((2, len(time_s))) for channel in turrets}


def follow_tracks(
    spindles: Mapping[int, SpindleTrack],
    turrets: Mapping[int, TurretTrack],
    axes: Axes,
    time_s: Floats,
) -> MachineRun:
    return MachineRun(
        time_s,
        {number: _set_speed(track, time_s) for number, track in spindles.items()},
        {channel: _follow_turret(turrets[channel], axes, time_s) for channel in sorted(turrets)},
    )


def _follow_turret(track: TurretTrack, axes: Axes, time_s: Floats) -> TurretMotion:
    """Acceleration after interpolation: moving averages, then the position loop's lag."""
    step_s = float(time_s[1])
    corners_s, rapid, feed = track.corners()
    response = 1 - np.exp(-step_s / axes.lag_s)

    def followed(corners: Floats, ramp_s: float) -> Floats:
        wanted = (np.interp(time_s, corners_s, row) for row in corners)
        rounded = [_averaged(_averaged(row, ramp_s / step_s), JERK_S / step_s) for row in wanted]
        return np.asarray(lfilter([response], [1, response - 1], rounded))

    rapid, feed = followed(rapid, axes.rapid_ramp_s), followed(feed, FEED_RAMP_S)
    x, z = track.start[0] + rapid[0] + feed[0], track.start[1] + rapid[1] + feed[1]
    return TurretMotion(x, z, np.maximum.accumulate(feed[2]), rapid[2])


def _set_speed(track: SpindleTrack, time_s: Floats) -> Floats:
    """In rpm, with the drive's jerk limit."""
    corners = [*track.times_s, track.at_speed_s], [*track.rpms, track.wanted_rpm]
    return _averaged(np.interp(time_s, *corners), JERK_S / float(time_s[1]))


def _averaged(values: Floats, steps: float) -> Floats:
    """The moving average of values that begin at zero."""
    count = max(round(steps), 1)
    return np.convolve(values, np.ones(count))[: len(values)] / count
