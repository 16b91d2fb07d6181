"""Publish recordings as their machines would have."""

import heapq
import threading
import time
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import ExitStack, closing
from typing import NamedTuple

import numpy as np

from cutwatch.adapters.publishing.publisher import Publisher
from cutwatch.bus.following import LOOK_S
from cutwatch.bus.kafka import Kafka
from cutwatch.bus.lag import GROUPS, Lag
from cutwatch.bus.sender import Sender
from cutwatch.model.recording import Stream
from cutwatch.model.signals import Floats, Trace
from cutwatch.model.windows import release
from cutwatch.traces import long_columns as long

# The most that one machine sends before the others get their turn.
BURST_SAMPLES = 1000
# The embedded broker keeps 5 MB a partition, and forgets the rest. After each batch of so many
# samples, the monitor must have finished the batch before. Two fit with every signal there is.
BATCH_SAMPLES = 8000
# Half of the pieces of cuts that fit into a partition.
MOST_UNARCHIVED = 150
# A gap in a recording is replayed as a gap in its sequence, but not sat out.
LONGEST_PAUSE_S = 2.0


class _Sent(NamedTuple):
    samples: int
    frames: int
    # When the machine next has something to send, on the steady clock.
    next_due: float


def replay(
    kafka: Kafka,
    machines: Mapping[str, Iterable[Stream]],
    speed: float,
    stop: threading.Event,
    on_sent: Callable[[int], None] = lambda count: None,
) -> None:
    """Play each machine's streams in turn, all machines at once, `speed` times as fast.

    At speed 0, as fast as nothing is lost. Open streams sign off however this ends, and it returns
    once Kafka has everything; with the embedded broker, which forgets, once it is all archived.
    If `cutwatch up` stops first, it raises ServerError.
    """
    kafka.need_running()
    sender = Sender(kafka)
    sender.connect("samples")
    with ExitStack() as stack:
        lags = {name: stack.enter_context(Lag(kafka, name)) for name in GROUPS if kafka.embedded}
        with ExitStack() as playing:
            playing.callback(sender.flush_unless_forgotten)
            players = [
                playing.enter_context(closing(_play(sender, streams, speed)))
                for streams in machines.values()
            ]
            queue = [(0.0, number) for number in range(len(players))]
            samples, frames, next_look = 0, 0, 0.0
            while queue and not stop.wait(max(queue[0][0] - time.monotonic(), 0.0)):
                if time.monotonic() >= next_look:
                    next_look = time.monotonic() + LOOK_S
                    kafka.need_running()
                _, number = heapq.heappop(queue)
                if sent := next(players[number], None):
                    heapq.heappush(queue, (sent.next_due, number))
                    on_sent(sent.samples)
                    samples, frames = samples + sent.samples, frames + sent.frames
                if samples >= BATCH_SAMPLES and lags:
                    sender.flush_unless_forgotten()
                    lags["monitor"].wait(leaving=frames)
                    lags["process"].wait(leaving=MOST_UNARCHIVED)
                    samples = frames = 0
        for lag in () if stop.is_set() else lags.values():
            lag.wait()


def _due(trace: Trace, speed: float) -> Floats:
    """When each sample is to be sent, on the steady clock."""
    pace_s = trace.period_s / speed if speed else 0.0
    pauses = long.blocks(
        lambda last, own: np.minimum((own - last) * pace_s, LONGEST_PAUSE_S),
        *(trace.sequence[:-1], trace.sequence[1:]),
    )
    return long.running(np.add, time.monotonic(), pauses)


def _play(sender: Sender, streams: Iterable[Stream], speed: float) -> Generator[_Sent, None, None]:
    for stream in streams:
        trace = stream.trace
        due = _due(trace, speed)
        sections = stream.sections()
        rows, context = next(sections)
        with closing(Publisher(sender, stream.machine, context)) as publisher:
            sent = 0
            while sent < len(trace):
                if sent == rows.stop:
                    rows, context = next(sections)
                    publisher.change(context)
                ready = int(np.searchsorted(due, time.monotonic(), "right"))
                burst = slice(sent, min(max(ready, sent + 1), sent + BURST_SAMPLES, rows.stop))
                signals = {role: values[burst] for role, values in trace.signals.items()}
                frames = publisher.send(trace.sequence[burst], trace.time[burst], signals)
                sent = burst.stop
                release(due, trace.sequence, trace.time, *signals.values())
                # Behind schedule, it goes to the back of the queue, so that no machine starves.
                next_due = max(float(due[min(sent, len(due) - 1)]), time.monotonic())
                yield _Sent(burst.stop - burst.start, frames, next_due)
