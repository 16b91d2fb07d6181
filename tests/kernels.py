"""One channel's kernel state, driven in plain Python, for tests with worked numbers."""

from dataclasses import replace

import numpy as np

from cutwatch.detection import setup
from cutwatch.detection.kernel.motion import measure_motion
from cutwatch.detection.kernel.run import Slot, advance
from cutwatch.detection.kernel.state import Shared
from cutwatch.detection.memory import NO_LOG
from cutwatch.limits.envelope import Source, build_envelope
from cutwatch.limits.envelope_table import TABLE_COLUMNS
from cutwatch.limits.reference_curve import ROW
from cutwatch.model.context import Context
from cutwatch.model.limits import Proof, ReferenceCurve
from cutwatch.model.machine import Calibration

TICK_S = 0.008
LATHE = ("x", "z", "spindle_speed", "spindle_torque")
# Friction is 2 Nm and 1 more for each 1000 rpm, and twice that in reverse. Speeding up by
# 1000 rpm/s takes 10 Nm.
SPINDLE = Calibration(
    load_role="spindle_torque",
    tick_s=TICK_S,
    polarity=1.0,
    knot_rpm=200.0,
    friction_forward=tuple(2.0 + 0.2 * knot for knot in range(16)),
    friction_reverse=tuple(4.0 + 0.4 * knot for knot in range(16)),
    load_taps=(1.0,),
    inertia_taps=(0.01,),
    noise=(0.1, 0.05, 0.025, 0.0125),
    jerk_share=0.5,
    jerk_noise=0.0,
    explained=1.0,
    residual=0.1,
)
# A step of its load is never taken for a jerk, so that a limit is a plain sum.
CALM = replace(SPINDLE, jerk_share=0.0)
IDLE_NM = 3.0
# Along Z at 1000 rpm: 0.3 mm a revolution, and a rapid move of 12 m/min.
FEED_MM, RAPID_MM = -0.04, 1.6


def step_curve(load=10.0, references=9, **fields):
    """5 mm of air and 35 mm of `load` along -Z, at `FEED_MM`, with no spread."""
    rows = np.zeros(80, ROW)
    rows["mean"][10:], rows["chip"] = load, 0.3
    rows["place"][:, 2] = -0.5 * (np.arange(80) + 0.5)
    usual = {"period_s": TICK_S, "step": 0.5, "tolerance": 1.0, "length": 39.5, "air_length": 4.0}
    usual |= {"air_load": IDLE_NM, "level_spread": 0.0, "noise": SPINDLE.noise}
    usual |= {"freedom": (1e9,) * 4, "proof": Proof(flaw=None, alarms="limits")}
    return ReferenceCurve(references=references, rows=rows.tobytes(), **usual | fields)


class PlainSlot(Slot):
    """Compiled code has a record, which is indexed by a detector's name."""

    def __getitem__(self, name):
        return getattr(self, name)


class Rig:
    """Its spindle turns at 1000 rpm, and its tool stands at the origin."""

    def __init__(self, calibration=SPINDLE, signals=LATHE, period_s=TICK_S):
        self.slot = PlainSlot()
        self.channel = channel = self.slot.channel
        self.shared = Shared(np.zeros((0, TABLE_COLUMNS), np.float32), NO_LOG)
        context = Context(stream="0" * 16, period_s=period_s, signals=signals)
        setup.open_stream(channel, context)
        setup.attach_spindle(channel, context)
        setup.calibrate(channel, calibration)
        channel.spindle.sensitivity, channel.tick.log_row = 1.0, -1

    def tick(self, dz=0.0, dx=0.0, *, rpm=1000.0, load=IDLE_NM, missed=0, signalled=True):
        """As `gather` and `measure_motion` leave the state. The steps are in mm."""
        self._gather(dz, dx, rpm, load, missed, signalled)
        measure_motion(self.channel)
        return self.channel

    def run(self, ticks, dz=0.0, dx=0.0, *, rpm=1000.0, load=IDLE_NM, missed=0, signalled=True):
        """Through every stage and detector. Returns the events by their tick, counted from 1."""
        events = {}
        for number in range(1, ticks + 1):
            self._gather(dz, dx, rpm, load, missed, signalled)
            if raised := advance(self.slot, self.shared):
                events[number] = raised
        return events

    def pin(self, envelope, recent_level=None):
        self.shared = Shared(envelope.table, NO_LOG)
        self.channel.place.table_rows = len(envelope.table)
        setup.pin(self.channel, self.slot, envelope, recent_level)

    def _gather(self, dz, dx, rpm, load, missed, signalled):
        tick = self.channel.tick
        tick.number += 1 + missed
        tick.missed, tick.age = missed, 0 if missed else tick.age + 1
        tick.position[0] += dx
        tick.position[2] += dz
        tick.time, tick.speed, tick.raw_load = tick.number * tick.seconds, rpm, load
        tick.signalled = signalled


def after_air(**options):
    """A rig that has idled for a second, so that its tare is known."""
    rig = Rig(**options)
    rig.run(128)
    return rig


def in_cut(**options):
    """A rig whose cut has opened, 0.4 mm back."""
    rig = after_air(**options)
    rig.run(10, FEED_MM)
    assert rig.channel.cut.open
    return rig


def at_material(recent_level=None, calibration=CALM):
    """A rig that is held to `step_curve`, and has crossed its air."""
    rig = in_cut(calibration=calibration)
    rig.pin(build_envelope((Source(step_curve()),), SPINDLE.noise, TICK_S, 1.0), recent_level)
    assert rig.run(115, FEED_MM) == {}
    return rig
