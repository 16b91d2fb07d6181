"""A whole part from a few lines of physics: heavy and light cuts, spindle ramps, and a part-off.

It shares nothing with `cutwatch.sim`, so it also tries the method on a machine it was not made on.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy.signal import lfilter

from cutwatch.api import Stream, Trace, describe
from cutwatch.model.signals import Change

PERIOD_S = 0.008
RAPID_MM_S = 200.0
INERTIA_NM = 0.012
RAMP_RPM_S = 4000.0


@dataclass(frozen=True)
class Cut:
    """From `start` to `end`, each an (x, z); in the material after `air_mm`."""

    tool: str
    start: tuple[float, float]
    end: tuple[float, float]
    feed_mm_rev: float
    torque_nm: float
    rpm: float
    air_mm: float = 3.0
    # The speed rises and the torque falls with 1 / x, up to this speed.
    limit_rpm: float | None = None


ROUGH = Cut("rough", (18, 3), (18, -40), 0.3, 24.0, 1500)
DRILL = Cut("drill 10", (0, 3), (0, -18), 0.15, 8.0, 2200)
SMALL_DRILL = Cut("drill 3", (0, -15), (0, -25), 0.06, 0.2, 3500)
PART_OFF = Cut("blade", (21, -45), (-0.2, -45), 0.1, 16.0, 1000, limit_rpm=2600)
CUTS = (ROUGH, DRILL, SMALL_DRILL, PART_OFF)


def make(seed, broken=None, at=0.0, cuts=CUTS):
    """`broken` loses its load from the share `at` of its path in the material, with no spike."""
    rng = np.random.default_rng(seed)
    hardness, warmth = rng.normal(1, 0.02), rng.uniform(1, 1.1)
    rows, changes, rpm = [], [], 0.0
    place = np.array([60.0, 40.0])

    def step(to, wanted_rpm, torque=0.0):
        nonlocal place, rpm
        rpm += np.clip(wanted_rpm - rpm, -RAMP_RPM_S * PERIOD_S, RAMP_RPM_S * PERIOD_S)
        place = to
        rows.append((*place, rpm, torque))

    def rapid(to, wanted_rpm, rest_s):
        ticks = int(np.linalg.norm(to - place) / RAPID_MM_S / PERIOD_S) + 1
        for point in [*np.linspace(place, to, ticks + 1)[1:], *[to] * int(rest_s / PERIOD_S)]:
            step(point, wanted_rpm)

    for cut in cuts:
        start, end = np.array(cut.start, float), np.array(cut.end, float)
        changes.append(Change(len(rows), tool=cut.tool))
        rapid(place, cut.rpm, 1.2)
        rapid(start, cut.rpm, 0.1)
        length, path, air_mm = np.linalg.norm(end - start), 0.0, cut.air_mm + rng.normal(0, 0.1)
        while path < length:
            path += cut.feed_mm_rev * rpm / 60 * PERIOD_S
            point = start + (end - start) * min(path / length, 1)
            lever = max(point[0], 1e-3) / start[0] if cut.limit_rpm else 1.0
            share = (path - air_mm) / (length - air_mm)
            torque = cut.torque_nm * hardness * lever * np.clip((path - air_mm) / 0.3, 0, 1)
            kept = 0.05 if cut is broken and share >= at else 1.0
            step(point, min(cut.rpm / lever, cut.limit_rpm or cut.rpm), torque * kept)
        rapid(place, rpm, 0.05)
        rapid(np.array([60.0, 40.0]), rpm, 0.3)

    x, z, speed, cutting = np.array(rows).T
    torque = warmth * (1.5 + speed / 900) * (speed > 0) + cutting
    torque += INERTIA_NM * np.diff(speed, prepend=0) / PERIOD_S
    signals = {
        "x": x.round(3),
        "z": z.round(3),
        "spindle_speed": speed + rng.normal(0, 0.1, len(x)),
        "spindle_torque": lfilter([0.7], [1, -0.3], torque) + rng.normal(0, 0.25, len(x)),
    }
    sequence = np.arange(len(x))
    return stream_of(Trace(PERIOD_S, sequence * PERIOD_S, sequence, signals, tuple(changes)))


def stream_of(trace):
    return Stream("lathe", trace, describe(trace, simulated=True))


def on_a_meter(stream, every=12):
    """As an unsigned, smoothed load meter in whole percent would show it, about every 100 ms."""
    trace = stream.trace
    signals = {role: values[::every] for role, values in trace.signals.items()}
    smooth = lfilter([0.08], [1, -0.92], np.abs(trace.signals["spindle_torque"]))
    del signals["spindle_torque"]
    signals["spindle_load"] = smooth[::every].round()
    sequence, period_s = np.arange(len(signals["x"])), every * PERIOD_S
    changes = tuple(replace(each, row=each.row // every) for each in trace.changes)
    return stream_of(Trace(period_s, sequence * period_s, sequence, signals, changes))


def without(stream, first, count):
    """With `count` rows lost from `first` on. The tool in use is told again after them."""
    trace = stream.trace
    kept = np.r_[:first, first + count : len(trace)]
    moved = {int(np.searchsorted(kept, each.row)): each for each in trace.changes}
    changes = tuple(replace(each, row=row) for row, each in moved.items())
    signals = {role: values[kept] for role, values in trace.signals.items()}
    return stream_of(
        Trace(trace.period_s, trace.time[kept], trace.sequence[kept], signals, changes)
    )
