"""How much of each drive's recorded load is cutting, by the reference curve and the cut's level."""

from collections.abc import Sequence

import numpy as np

from cutwatch.limits.drive_curve import feed_scale, loads_of
from cutwatch.limits.proof.replayer import Replayed
from cutwatch.limits.reference_curve import rows_of
from cutwatch.model.cut import Level
from cutwatch.model.limits import ReferenceCurve
from cutwatch.model.machine import Machine
from cutwatch.model.recording import Recording
from cutwatch.model.signals import Floats
from cutwatch.model.ticks import SPINDLE, samples_per_tick

# A measured feed above this share of the references' is the start of the retract.
HIGHEST_FEED_SHARE = 1.5
# Drives, and meters whose lag is not known, take a few ticks to show a step of load.
ONSET_TICKS = 3


def onset_shares(rows: int, onset: int, recording: Recording, machine: Machine) -> Floats:
    """For each row: how much of a step of load that came just before row `onset` it shows."""
    context = recording.cut.context
    calibration = machine.calibration_for(context.load_role)
    since = np.maximum(np.arange(rows) + 1.0 - onset, 0.0)
    if context.by_place:
        return np.minimum(since, 1.0)
    if calibration and calibration.meter and calibration.meter.lag_s:
        return np.asarray(1.0 - np.exp(-since * context.period_s / calibration.meter.lag_s))
    return np.minimum(since / (ONSET_TICKS * samples_per_tick(context.period_s)), 1.0)


def drive_loads(
    recording: Recording,
    seen: Replayed,
    curve: ReferenceCurve,
    levels: Sequence[Level],
    machine: Machine,
) -> dict[str, Floats]:
    """By signal: for each of the recording's rows, with the sign that its raw load has."""
    rows, context = rows_of(curve), recording.cut.context
    steps = np.minimum((seen.ticks["path"] / curve.step).astype(int), len(rows) - 1)
    feed_share = np.minimum(seen.ticks["chip"] / rows["chip"][steps], HIGHEST_FEED_SHARE)
    shares = {level.signal: level.share for level in levels}
    found = {}
    for drive in curve.drives:
        if drive.drive == SPINDLE:
            spindle = machine.calibration_for(drive.signal)
            speed, meter = recording.speed[seen.rows], spindle.meter if spindle else None
            sign = np.sign(speed) * (spindle.polarity if spindle else 0.0)
            if meter and meter.unsigned:
                sign = np.maximum(np.abs(speed) / (meter.base_rpm or np.inf), 1.0)
        else:
            axis = machine.axes_of(context)[drive.drive - 1]
            way = np.sign(np.gradient(rows["place"][:, drive.drive - 1]))
            sign, meter = (
                way[steps] * (axis.polarity if axis else 0.0),
                axis.meter if axis else None,
            )
            if axis and meter and meter.unsigned:
                sign *= np.sign(axis.weight + way[steps] * drive.friction)
        loads = loads_of(drive)
        read = np.flatnonzero(np.isfinite(loads))
        load = np.maximum(np.interp(steps, read, loads[read]), 0.0) * sign
        load *= feed_scale(feed_share, drive.drive) * shares.get(drive.signal, 1.0)
        found[drive.signal] = np.interp(np.arange(len(recording.rows)), seen.rows, load, 0.0, 0.0)
    return found
