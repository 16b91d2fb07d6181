"""The paper's process component: the load less a friction table and inertia times acceleration."""

import numpy as np

from cutwatch.lab.paper.feed import rate_of_change
from cutwatch.limits.calibration import friction_at
from cutwatch.model.machine import Calibration
from cutwatch.model.signals import Floats, Trace


def process_load(trace: Trace, calibration: Calibration | None) -> Floats:
    """Positive when it resists the rotation. With no calibration, the load as recorded."""
    load, speed = trace.signals[trace.load_role], trace.signals["spindle_speed"]
    if calibration is None:
        return load
    inertia = calibration.inertia * rate_of_change(speed, trace)
    rotation = np.where(speed >= 0, 1.0, -1.0)
    return rotation * (calibration.polarity * load - inertia) - friction_at(calibration, speed)


def running_mean(load: Floats, count: int) -> Floats:
    """Centred, so it needs `count // 2` later samples. The end values are held."""
    padded = np.pad(load, ((count - 1) // 2, count // 2), mode="edge")
    return np.convolve(padded, np.full(count, 1 / count), "valid")
