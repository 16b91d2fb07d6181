"""A turning centre's parameterisation run: every spindle and every axis moves, and nothing cuts."""

import math

from cutwatch.model.signals import Trace
from cutwatch.sim.parts.jobs.program import MAIN_SPINDLE, TOOL_CHANGE_POINT, PartJob
from cutwatch.sim.parts.machine.centres import TurningCentre
from cutwatch.sim.parts.machine.interpolator import REST_S, SpindleTrack, TurretTrack
from cutwatch.sim.parts.machine.recording import RecordingOptions, record_run
from cutwatch.sim.parts.machine.servo import follow_tracks
from cutwatch.sim.plateaus import DWELL_S, PLATEAUS, TOP_RPM
from cutwatch.sim.seeding import random_stream

# Each axis goes there and back at each of these feeds in mm/s, for `STROKE_S`.
FEEDS_MM_S = (1.0, 3.0, 10.0, 30.0)
STROKE_S = 1.0
# Then over the whole of its working range, at each of these shares of the rapid rate.
RAPID_SHARES = (0.25, 0.5, 1.0)
RANGES_MM = ((-TOOL_CHANGE_POINT[0], 0.0), (0.0, -110.0))


def centre_parameterisation_run(
    centre: TurningCentre, job: PartJob, *, seed: int, options: RecordingOptions | None = None
) -> Trace:
    """About 35 s on the empty machine, with the signals that the job's parts have."""
    options = options or RecordingOptions()
    spindles = {number: _plateaus(centre.spindles[number].ramp_rpm_s) for number in job.spindles}
    turrets = {channel: _strokes(centre) for channel in job.channels}
    end_s = max(spindles[MAIN_SPINDLE].at_speed_s + DWELL_S, turrets[1].time_s)
    run = follow_tracks(spindles, turrets, centre.lathe.axes, options.steps_until(end_s))
    random = random_stream(seed, "centre parameterisation", centre.name)
    return record_run(centre, run, 0.0, options, (), random)


def _plateaus(ramp_rpm_s: float) -> SpindleTrack:
    spindle, time_s = SpindleTrack(ramp_rpm_s), 0.0
    for share in PLATEAUS:
        spindle.command(time_s, share * TOP_RPM)
        time_s = max(time_s, spindle.at_speed_s) + DWELL_S
    return spindle


def _strokes(centre: TurningCentre) -> TurretTrack:
    turret = TurretTrack(
        (TOOL_CHANGE_POINT[0], centre.machine_z(TOOL_CHANGE_POINT[1], MAIN_SPINDLE))
    )
    rapid_mm_s = centre.lathe.axes.rapid_mm_min / 60
    turret.wait(REST_S)
    for x, z in RANGES_MM:
        length = math.hypot(x, z)
        strokes = [(STROKE_S, feed * STROKE_S / length, False) for feed in FEEDS_MM_S]
        strokes += [(length / (share * rapid_mm_s), 1.0, True) for share in RAPID_SHARES]
        for duration_s, share, rapid in strokes:
            for way in (share, -share):
                turret.go(duration_s, way * x, way * z, rapid=rapid)
                turret.wait(REST_S)
    return turret
