"""The kernel's loop: every stage in turn, for each sample of each machine."""

import hashlib
import inspect
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from cutwatch.detection.kernel.breakage import watch_breakage
from cutwatch.detection.kernel.check import check, window_length
from cutwatch.detection.kernel.clipping import watch_clipping
from cutwatch.detection.kernel.collision import watch_collision
from cutwatch.detection.kernel.confirm import wait
from cutwatch.detection.kernel.gather import gather
from cutwatch.detection.kernel.isolate import isolate
from cutwatch.detection.kernel.motion import measure_motion
from cutwatch.detection.kernel.prefetch import prefetch
from cutwatch.detection.kernel.segment import in_air, segment
from cutwatch.detection.kernel.stage import entry, stage
from cutwatch.detection.kernel.tare import subtract_tare, take_air
from cutwatch.model import layout
from cutwatch.model.layout import GAP, NO_SLOT, RAW_RING, RING_FULL, WINDOWS, Records, State, Table

Run = Callable[[Records, Table, Records, NDArray[np.intp], int, Records], tuple[int, int]]

# By so many samples a state is asked for before it is needed.
AHEAD = 2
SUMMARY_S = 0.1
# Load for this long with no cut open is a cut that the positions or the cut signal do not show.
STRAY_S = 0.6


@stage
def summarise(s: State, log: Records, index: int) -> None:
    """Keep the mean of the cut's load, and its extremes, which tell cutting from air."""
    s.smooth_load += (s.load - s.smooth_load) * s.tick_s / (SUMMARY_S + s.tick_s)
    s.peak_load = max(s.peak_load, s.smooth_load)
    s.least_load = min(s.least_load, s.smooth_load)
    if s.end_tick == s.tick:
        # Whatever its limits, a machine's cuts report their load alike.
        s.feeding_load += s.load if s.calibrated else s.load + s.inertia
        s.feeding_ticks += 1.0
    if index >= 0:
        log[index]["cutting"] = True
        log[index]["path"] = s.path
        log[index]["uncertainty"] = s.transient
        log[index]["chip"] = s.feed / abs(s.speed) if s.by_path else 1.0
        for axis in range(3):
            log[index]["place"][axis] = s.position[axis] - s.origin[axis]
        for window in range(WINDOWS):
            log[index]["ticks"][window] = window_length(s, window)


@stage
def advance(s: State, limits: Table, log: Records, index: int) -> int:
    measure_motion(s)
    isolate(s)
    events = segment(s)
    subtract_tare(s)
    if index >= 0:
        log[index]["load"] = s.load
    if s.cutting:
        summarise(s, log, index)
        if s.checking:
            events |= check(s, limits, log, index)
        if not events and not s.muted and (s.cautious or not s.checking):
            events = watch_breakage(s)
    if s.by_path:
        events |= watch_collision(s)
    if in_air(s) and s.struck == 0:
        take_air(s)
        if s.air_refused == int(STRAY_S / s.tick_s) + 1 and s.load > 0.0 and not s.cutting:
            s.air_refused += 1
            events |= GAP
    return events


def _compile(sources: str) -> Run:
    # numba's cache notices edits to this file and to a closure's values, but not to a stage.
    def run(
        states: Records,
        limits: Table,
        samples: Records,
        slots: NDArray[np.intp],
        start: int,
        log: Records,
    ) -> tuple[int, int]:
        """Work from `start` until a sample raises events: its index, and their bits.

        `slots` names each sample's state. A repeated sample is dropped, and so is one from a
        stream that the state was not opened for. `log` is empty, or has a row for each sample.
        """
        sources  # noqa: B018
        for index in range(start, len(samples)):
            if index + 2 * AHEAD < len(samples):
                prefetch(states[slots[index + 2 * AHEAD]], states[slots[index + AHEAD]], limits)
            if slots[index] == NO_SLOT:
                continue
            s = states[slots[index]]
            sample = samples[index]
            sequence = int(sample.sequence)
            if not s.open or sample.stream != s.stream:
                s.strays += 1
                continue
            if sequence <= s.sequence:
                continue
            events = 0
            if gather(s, sample, sequence):
                events = advance(s, limits, log, index if len(log) else -1)
            if s.cutting and s.raw_pending >= RAW_RING:
                events |= RING_FULL
            if events:
                return index, events
        return len(samples), 0

    return entry(run)


def _digest() -> str:
    stages = (prefetch, gather, watch_clipping, measure_motion, isolate, take_air, segment)
    parts = (layout, stage, *stages, check, wait, watch_breakage, watch_collision)
    modules = [inspect.getmodule(getattr(part, "py_func", part)) for part in parts]
    text = "".join(inspect.getsource(module) for module in modules if module)
    return hashlib.sha256(text.encode()).hexdigest()


run = _compile(_digest())
