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
from cutwatch.model.ticks import SPINDLE

# A measured feed above this share of the references' is the start of the retract.
HIGHEST_FEED_SHARE = 1.5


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
            sign = np.sign(recording.speed[seen.rows]) * (spindle.polarity if spindle else 0.0)
        else:
            axis = machine.axes_of(context)[drive.drive - 1]
            way = np.sign(np.gradient(rows["place"][:, drive.drive - 1]))
            sign = way[steps] * (axis.polarity if axis else 0.0)
        loads = loads_of(drive)
        read = np.flatnonzero(np.isfinite(loads))
        load = np.maximum(np.interp(steps, read, loads[read]), 0.0) * sign
        load *= feed_scale(feed_share, drive.drive) * shares.get(drive.signal, 1.0)
        found[drive.signal] = np.interp(np.arange(len(recording.rows)), seen.rows, load, 0.0, 0.0)
    return found
