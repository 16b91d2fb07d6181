"""An engine for one machine that keeps what the kernel compared, for live charts."""

from collections import deque
from collections.abc import Callable, Iterator
from datetime import datetime

import numpy as np
from numpy.typing import NDArray

from cutwatch.detection.engine import Engine
from cutwatch.detection.memory import NO_LOG
from cutwatch.detection.track import Event
from cutwatch.limits.transfer.sources import Catalogue
from cutwatch.model.context import Context
from cutwatch.model.frames import Frames
from cutwatch.model.ticks import LOG, Records

# Four minutes of cutting. Of a longer cut, the newest are shown.
MOST_TICKS = 30_000


class LoggingEngine(Engine):
    def __init__(self, catalogue: Catalogue, clock: Callable[[], datetime], machine: str) -> None:
        super().__init__(catalogue, clock, lambda machine, error: None)
        self._machine = machine
        # Each with its stream and channel.
        self._pieces: deque[tuple[tuple[str, int], Records]] = deque()
        self._held = 0

    def feed(
        self, frames: Frames, slots: NDArray[np.intp], log: Records = NO_LOG
    ) -> Iterator[Event]:
        contexts = self.contexts(self._machine)
        log = np.zeros((len(frames.times), len(contexts)), LOG)
        yield from super().feed(frames, slots, log.reshape(-1))
        for context, ticks in zip(contexts, log.T, strict=True):
            if len(cutting := ticks[ticks["cutting"]]):
                self._pieces.append(((context.stream, context.channel), cutting))
                self._held += len(cutting)
        while self._pieces and self._held - len(self._pieces[0][1]) > MOST_TICKS * len(contexts):
            self._held -= len(self._pieces.popleft()[1])

    def ticks(self, context: Context, first: float, last: float) -> Records:
        """The channel's `LOG` rows within these sequences, as far as they are kept."""
        own = []
        for source, piece in reversed(self._pieces):
            if source == (context.stream, context.channel):
                sequence = piece["sequence"]
                if sequence[-1] < first:
                    break
                own.append(piece[(sequence >= first) & (sequence <= last)].tobytes())
        return np.frombuffer(b"".join(reversed(own)), LOG)
