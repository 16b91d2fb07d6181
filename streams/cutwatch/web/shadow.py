"""Do again what a monitor does for one machine, keeping what the kernel compared."""

from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from confluent_kafka import Message
from numpy.typing import NDArray

from cutwatch.bus.codec import Checkpoint
from cutwatch.detection.engine import Engine
from cutwatch.detection.memory import NO_LOG
from cutwatch.detection.track import Event
from cutwatch.jobs.curves import Chart, chart_of
from cutwatch.limits.transfer.sources import Catalogue
from cutwatch.model.alarm import Alarm
from cutwatch.model.context import Context
from cutwatch.model.cut import Cut
from cutwatch.model.layout import LOG, Records
from cutwatch.model.recording import stream_number
from cutwatch.processors.monitor.intake import Intake
from cutwatch.telemetry.clock import now
from cutwatch.web.activity import in_cut, is_positioning

# Four minutes of one cut. Of a longer one, the newest are shown.
MOST_TICKS = 30_000
TICK = np.dtype([("stream", "u8"), ("sequence", "f8"), ("log", LOG)])


@dataclass(frozen=True, kw_only=True)
class LiveCut:
    """The cut in progress or, between cuts, the last one."""

    cut: str
    running: bool
    # cutting, learning or unwatched while it runs; then its verdict; alarm as soon as there is one.
    state: str
    reason: str | None
    context: Context
    # How far its references go.
    length: float | None
    curve: Chart


class _Logging(Engine):
    def __init__(self, catalogue: Catalogue) -> None:
        super().__init__(catalogue, now)
        self.pieces: deque[Records] = deque()
        self._held = 0

    def feed(
        self, samples: Records, slots: NDArray[np.intp], log: Records = NO_LOG
    ) -> Iterator[Event]:
        log = np.zeros(len(samples), LOG)
        yield from super().feed(samples, slots, log)
        if (cutting := log["cutting"]).any():
            piece = np.empty(cutting.sum(), TICK)
            piece["log"] = log[cutting]
            for name in ("stream", "sequence"):
                piece[name] = samples[name][cutting]
            self.pieces.append(piece)
            self._held += len(piece)
            while self._held - len(self.pieces[0]) > MOST_TICKS:
                self._held -= len(self.pieces.popleft())

    def ticks(self, context: Context, first: float, last: float) -> Records:
        stream = stream_number(context.stream)
        own = []
        for piece in reversed(self.pieces):
            sequence = piece["sequence"]
            within = (piece["stream"] == stream) & (sequence >= first) & (sequence <= last)
            if within.any():
                own.append(piece["log"][within].tobytes())
            elif own:
                break
        return np.frombuffer(b"".join(reversed(own)), LOG)


class Shadow:
    """It starts from the monitor's checkpoint, so both have the same limits. It sends nothing."""

    def __init__(self, checkpoint: Checkpoint, partition: int, catalogue: Catalogue) -> None:
        self.partition = partition
        # Of the next message that it needs.
        self.offset = checkpoint.offset
        self._engine = _Logging(catalogue)
        self._intake = Intake(self._engine, self._note, lambda message, cause: None)
        self._intake.machines[partition] = set()
        self._intake.admit(checkpoint.machine, partition)
        self._slot = self._engine.slot(checkpoint.machine)
        self._alarm: Alarm | None = None
        self._last: Cut | None = None
        if checkpoint.snapshot:
            self._engine.restore(checkpoint.snapshot)

    def take(self, messages: Sequence[Message]) -> None:
        """This machine's messages. Those that it has had are passed over."""
        if new := [each for each in messages if (each.offset() or 0) >= self.offset]:
            self._engine.refresh()
            self._intake.take(new)
            self.offset = (new[-1].offset() or 0) + 1

    def view(self) -> LiveCut | None:
        track, s = self._engine.tracks.get(self._slot), self._engine.memory.states[self._slot]
        if track and (cut := track.cut) and not is_positioning(cut, s):
            ticks = self._engine.ticks(track.context, cut.start_sequence, np.inf)
            state, reason = ("alarm", cut.alarm.message) if cut.alarm else in_cut(cut, s)
            return LiveCut(
                cut=cut.id,
                running=True,
                state=state,
                reason=reason,
                context=track.context,
                length=cut.length or None,
                curve=chart_of(ticks, track.context, cut.alarm),
            )
        if not (last := self._last):
            return None
        alarm = self._alarm if self._alarm and self._alarm.cut == last.id else None
        ticks = self._engine.ticks(last.context, last.start_sequence, last.end_sequence)
        return LiveCut(
            cut=last.id,
            running=False,
            state=last.verdict,
            reason=last.reason,
            context=last.context,
            length=last.length,
            curve=chart_of(ticks, last.context, alarm),
        )

    def _note(self, event: Event) -> None:
        if isinstance(event, Cut):
            self._last = event
        elif isinstance(event, Alarm) and event.cut:
            self._alarm = event
