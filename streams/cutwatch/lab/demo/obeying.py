"""A lathe that works in real time, and does what its PLC is told."""

import threading
import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from cutwatch import sim
from cutwatch.adapters.publishing.publisher import Publisher
from cutwatch.bus.sender import Sender
from cutwatch.lab.demo.lathes import DemoLathe
from cutwatch.lab.demo.magazine import Magazine
from cutwatch.lab.demo.plc import SimulatedPlc
from cutwatch.model.reactions import STOPS, Action
from cutwatch.model.recording import Stream

# To retract, scrap the part if need be, and index to the sister.
TOOL_CHANGE_S = 2.0
# After a stop that no sister can mend, an operator comes, unless someone clears the alarm first.
OPERATOR_S = 45.0
# Every part ends with the slides at rest for longer than this. A lathe that stands repeats it.
AT_REST_S = 0.25
# The control sends so many samples at once, as a gateway does.
BURST = 5


class _Control:
    """Reports one part as a stream, in real time."""

    def __init__(self, sender: Sender, stream: Stream, stop: threading.Event) -> None:
        self._publisher = Publisher(sender, stream.machine, next(stream.sections())[1])
        self._stop, self._began = stop, time.monotonic()
        self._period_s, self._sent = stream.trace.period_s, 0
        self.follow(stream)

    @property
    def now_s(self) -> float:
        return self._sent * self._period_s

    def follow(self, stream: Stream) -> None:
        """Go on with this stream's samples, from where the last one has got to."""
        self._trace = stream.trace
        self._contexts = {rows.start: context for rows, context in stream.sections() if rows.start}

    def run(self, until: Callable[[], bool] = lambda: False) -> bool:
        """False if it was interrupted before the last sample."""
        while self._sent < len(self._trace):
            if until() or not len(due := self._due()):
                return False
            if context := self._contexts.get(self._sent):
                self._publisher.change(context)
            end = min(row for row in (*self._contexts, len(self._trace)) if row > self._sent)
            self._send(due[due < end])
        return True

    def stand(self, until: Callable[[], bool] = lambda: False, most_s: float = np.inf) -> None:
        end_s, rows = self.now_s + most_s, round(AT_REST_S / self._period_s)
        while self.now_s < end_s and not until() and len(due := self._due()):
            self._send(len(self._trace) - rows + due % rows)

    def close(self) -> None:
        self._publisher.close()

    def _due(self) -> NDArray[np.int64]:
        """Waits for the next samples. Empty once the demo stops."""
        due = self._began + self.now_s + BURST * self._period_s
        if self._stop.wait(max(due - time.monotonic(), 0.0)):
            return np.arange(0)
        made = int((time.monotonic() - self._began) / self._period_s)
        return np.arange(self._sent, max(made, self._sent + BURST))

    def _send(self, rows: NDArray[np.int64]) -> None:
        sequence = self._sent + np.arange(len(rows))
        signals = {role: values[rows] for role, values in self._trace.signals.items()}
        self._publisher.send(sequence, sequence.astype(np.float64) * self._period_s, signals)
        self._sent += len(rows)


class ObeyingLathe:
    def __init__(self, lathe: DemoLathe, plc: SimulatedPlc) -> None:
        self._lathe, self._plc = lathe, plc
        self._magazine = Magazine(lathe.job)

    def produce(self, sender: Sender, stop: threading.Event) -> None:
        for planned, name in self._lathe.orders():
            self._make(sender, self._magazine.loaded(planned), name, stop)
            if stop.is_set():
                return

    def _make(
        self, sender: Sender, conditions: sim.PartConditions, name: str, stop: threading.Event
    ) -> None:
        plc, whole = self._plc, self._lathe.part(conditions, name)
        with closing(_Control(sender, whole, stop)) as control:
            finished = control.run(until=lambda: Action.STOP_NOW in plc.actions)
            if not finished and not stop.is_set():
                held = self._lathe.part(replace(conditions, held_s=control.now_s), name)
                control.follow(replace(whole, trace=held.trace))
                control.run()
            # With nobody there, no part may begin that cutwatch could not stop.
            while not stop.is_set() and (plc.actions or not plc.has_heartbeat):
                control.stand(until=lambda: bool(plc.actions) or plc.has_heartbeat)
                self._answer(control)

    def _answer(self, control: _Control) -> None:
        """Do what is asked between two parts, and then reset."""
        plc = self._plc
        if Action.CHANGE_TOOL in plc.actions and self._magazine.call_sister(plc.tool):
            control.stand(most_s=TOOL_CHANGE_S)
        elif plc.actions & {*STOPS, Action.CHANGE_TOOL}:
            control.stand(until=lambda: not plc.actions, most_s=OPERATOR_S)
        plc.reset = bool(plc.actions)
        control.stand(until=lambda: not plc.actions)
        plc.reset = False
