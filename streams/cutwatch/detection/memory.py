"""The kernel's memory for many machines: a state each, and the limits pinned for open cuts."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from cutwatch.detection.envelope_cache import EnvelopeCache
from cutwatch.detection.fast_cuts import bounds_of
from cutwatch.detection.kernel.run import run
from cutwatch.limits.calibration import at_tick, friction_at
from cutwatch.limits.envelope import Envelope
from cutwatch.model.context import Context
from cutwatch.model.cut import Air
from cutwatch.model.layout import (
    LOG,
    RAW,
    RAW_RING,
    SAMPLE,
    STATE,
    TABLE_COLUMNS,
    TICK_S,
    Records,
    State,
    Table,
    samples_per_tick,
    tick_length,
    window_ticks,
)
from cutwatch.model.machine import Calibration
from cutwatch.model.program import Feature
from cutwatch.model.recording import stream_number
from cutwatch.model.roles import AXES, LOADS

NO_LOG = np.zeros(0, LOG)
# An uncalibrated tare holds only near the speed at which it was taken.
TARE_SPEED_SHARE = 0.1
# How far an idle load that was not measured for this cut may be off.
SEEDED_UNCERTAINTY = 0.5
# With no calibration, a step of inertia and the load's own step may lie this many ticks apart.
RAW_JERK_SHARE = 1.5


class KernelMemory:
    def __init__(self) -> None:
        self.states: Records = np.zeros(1, STATE)
        self._tables: Table = np.zeros((0, TABLE_COLUMNS), np.float32)
        self._table_end = 0
        # Each slot's own rows in the tables: the first, and how many.
        self._room: dict[int, tuple[int, int]] = {}
        self.envelopes: defaultdict[int, EnvelopeCache] = defaultdict(EnvelopeCache)

    def reserve(self, slot: int) -> None:
        """Make room for this slot, and clear it."""
        self.states = _with_room(self.states, slot + 1)
        self.states[slot : slot + 1].view(np.uint8)[:] = 0

    def open(self, slot: int, context: Context) -> None:
        """Begin a new stream, with nothing left of the last."""
        self.reserve(slot)
        s = self.states[slot]
        s["open"] = True
        s["stream"] = stream_number(context.stream)
        s["sequence"] = s["gathering"] = s["age"] = -1
        s["load_index"] = LOADS.index(context.load_role)
        s["has_axis"] = [axis in context.signals for axis in AXES]
        s["has_signal"] = "cut_signal" in context.signals
        s["by_path"] = context.by_path
        s["starts_at_cut"] = context.recorded and context.event == "open"
        s["samples_per_tick"] = samples_per_tick(context.period_s)
        s["tick_s"] = tick_s = tick_length(context.period_s)
        s["lag"] = max(1, round(2 * TICK_S / tick_s))
        s["window_ticks"] = window_ticks(tick_s)
        s["sensitivity"] = 1.0

    def calibrate(self, slot: int, calibration: Calibration | None) -> None:
        """Isolate with this calibration from now on. The tare starts again."""
        s = self.states[slot]
        s["calibrated"] = calibration is not None
        s["air_ticks"] = s["idle_noise"] = s["air_variance"] = 0.0
        s["jerk_share"] = RAW_JERK_SHARE
        if calibration:
            calibration = at_tick(calibration, float(s["tick_s"]))
            s["friction_table"] = calibration.friction_forward, calibration.friction_reverse
            s["idle_noise"] = calibration.noise[0]
            s["total_inertia"] = calibration.inertia
            for name in ("polarity", "knot_rpm", "jerk_share", "jerk_noise"):
                s[name] = getattr(calibration, name)
            for name in ("load_taps", "inertia_taps"):
                taps = getattr(calibration, name)
                s[name] = (*taps, *[0.0] * (len(s[name]) - len(taps)))

    def expect(self, slot: int, cuts: Iterable[Feature]) -> None:
        """Take no move for a rapid one that is like one of these cuts, such as a coarse thread."""
        s = self.states[slot]
        s["fast_feed"], s["fast_low_rpm"], s["fast_high_rpm"] = bounds_of(tuple(cuts))

    def run(
        self, samples: Records, slots: NDArray[np.intp], start: int, log: Records = NO_LOG
    ) -> tuple[int, int]:
        """Work from `start` to the first sample that raises events: its index, and their bits."""
        return run(self.states, self._tables, samples, slots, start, log)

    def pin(self, slot: int, envelope: Envelope) -> None:
        """Hold the cut that has just opened to this envelope."""
        s = self.states[slot]
        self.load_table(slot, envelope.table)
        for name in (
            "step",
            "tolerance",
            "air_path",
            "entry_path",
            "ramp",
            "fade_path",
            "fade_noise",
            "peak",
            "level_share",
            "local_share",
            "floor",
            "ok_level_share",
            "ok_squares",
        ):
            s[name] = getattr(envelope, name)
        s["checking"], s["fade_sums"] = True, 0.0
        s["muted"] |= envelope.alarms == "none"
        s["cautious"] = s["muted"] or envelope.alarms != "limits"
        # A stream that was joined in mid-move may have taken its tare under load.
        if s["joined"] and not envelope.air_path:
            s["air_ticks"] = 0.0
        if not s["calibrated"]:
            s["cut_inertia"], s["usual_air"] = envelope.inertia, envelope.air_load or 0.0
            s["untared"] = envelope.air_load is None
            if envelope.air_load is not None and air_of(s) is None:
                usual = Air(ticks=1.0, load=envelope.air_load, speed_rpm=s["speed"], noise=0.0)
                assume_air(s, usual, None)
                s["tare_uncertainty"] = SEEDED_UNCERTAINTY * envelope.air_load

    def table(self, slot: int) -> Table:
        """The limits that a slot is being checked against; empty if none."""
        s = self.states[slot]
        rows = s["table_rows"] if s["cutting"] and s["checking"] else 0
        return self._tables[s["table_start"] : s["table_start"] + rows]

    def load_table(self, slot: int, table: Table) -> None:
        start, room = self._room.get(slot, (0, 0))
        if len(table) > room:
            # Growing by half at least, a slot leaves behind no more than twice what it has.
            start, room = self._room[slot] = self._table_end, max(len(table), room + room // 2)
            self._table_end += room
            self._tables = _with_room(self._tables, self._table_end)
        s = self.states[slot]
        s["table_start"], s["table_rows"] = start, len(table)
        self._tables[start : start + len(table)] = table

    def take_rows(self, slot: int) -> Records:
        """The raw samples that were not taken yet, oldest first."""
        s = self.states[slot]
        count, pending = int(s["raw_count"]), int(s["raw_pending"])
        s["raw_pending"] = 0
        size, end = min(pending, count, RAW_RING), count % RAW_RING
        ring = s["raw_ring"]
        stretches = (ring[RAW_RING + min(end - size, 0) :], ring[max(end - size, 0) : end])
        return np.frombuffer(b"".join(stretches), RAW)


def _with_room(array: NDArray[Any], rows: int) -> NDArray[Any]:
    if rows <= len(array):
        return array
    grown = np.zeros((2 * rows, *array.shape[1:]), array.dtype)
    # As bytes, as numpy would copy records field by field.
    grown[: len(array)].view(np.uint8)[:] = array.view(np.uint8)
    return grown


def warm_up() -> None:
    """Compile the kernel, or load it from numba's cache, before anything has to wait for it."""
    KernelMemory().run(np.zeros(0, SAMPLE), np.zeros(0, np.intp), 0)


def air_of(s: State) -> Air | None:
    """The tare that holds at the present speed, if any does."""
    moved = abs(s["air_speed"] - s["speed"]) > TARE_SPEED_SHARE * abs(s["speed"])
    if not s["air_ticks"] or (moved and not s["calibrated"]):
        return None
    load, speed = s["air_load"], s["air_speed"]
    if s["calibrated"] and s["friction"] > 0.0:
        # The air may span many speeds. Its tare can be had again only from a load at one.
        load, speed = s["tare"] * s["friction"], s["speed"]
    return Air(
        ticks=float(s["air_ticks"]),
        load=float(load),
        speed_rpm=float(speed),
        noise=float(np.sqrt(s["air_variance"])),
        friction_ratio=float(s["tare"]) if s["calibrated"] else None,
    )


def assume_air(s: State, air: Air, calibration: Calibration | None) -> None:
    """Use a tare that was measured at another time."""
    friction = float(friction_at(calibration, np.array(air.speed_rpm))) if calibration else 1.0
    s["air_ticks"], s["air_load"], s["air_speed"] = air.ticks, air.load, air.speed_rpm
    s["air_friction"], s["air_variance"] = friction, air.noise**2
    s["tare"] = air.load / friction
    s["tare_uncertainty"] = 3.0 * air.noise / np.sqrt(air.ticks) / friction
