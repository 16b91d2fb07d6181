"""Publish recordings as their machines would have."""

import heapq
import threading
import time
from collections.abc import Callable, Generator, Iterable, Mapping
from contextlib import ExitStack, closing

import numpy as np

from cutwatch.adapters.publishing.publisher import Publisher
from cutwatch.bus.following import LOOK_S
from cutwatch.bus.kafka import Kafka
from cutwatch.bus.lag import GROUPS, Lag
from cutwatch.bus.sample_codec import WIRE
from cutwatch.bus.sender import Sender
from cutwatch.model.recording import Stream, from_trace

BURST = 2000
# The embedded broker keeps 5 MB a partition: about 35,000 samples, or 300 pieces of cuts.
PACE_SAMPLES = 8000
EMBEDDED_LAG = {"monitor": 12_000, "process": 150}
# A gap in a recording is replayed as a gap in its sequence, but not sat out.
LONGEST_PAUSE_S = 2.0

# Yields when it next has something to send, and how many samples it has just sent.
Player = Generator[tuple[float, int], None, None]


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
            unpaced, next_look = 0, 0.0
            while queue and not stop.wait(max(queue[0][0] - time.monotonic(), 0.0)):
                if time.monotonic() >= next_look:
                    next_look = time.monotonic() + LOOK_S
                    kafka.need_running()
                _, number = heapq.heappop(queue)
                if step := next(players[number], None):
                    heapq.heappush(queue, (step[0], number))
                    on_sent(step[1])
                    unpaced += step[1]
                if unpaced >= PACE_SAMPLES and lags:
                    unpaced = 0
                    sender.flush_unless_forgotten()
                    for name, lag in lags.items():
                        lag.wait(EMBEDDED_LAG[name])
        for lag in () if stop.is_set() else lags.values():
            lag.wait()


def _play(sender: Sender, streams: Iterable[Stream], speed: float) -> Player:
    for stream in streams:
        trace = stream.trace
        samples = from_trace(trace, stream.context, WIRE)
        steps = np.diff(trace.sequence, prepend=trace.sequence[0]) * trace.period_s
        pace = np.minimum(steps / speed, LONGEST_PAUSE_S) if speed else np.zeros(len(steps))
        due = time.monotonic() + np.cumsum(pace)
        sections = stream.sections()
        rows, context = next(sections)
        with closing(Publisher(sender, stream.machine, context)) as publisher:
            sent = 0
            while sent < len(samples):
                if sent == rows.stop:
                    rows, context = next(sections)
                    publisher.change(context)
                ready = int(np.searchsorted(due, time.monotonic(), "right"))
                burst = samples[sent : min(max(ready, sent + 1), sent + BURST, rows.stop)]
                publisher.send(burst)
                sent += len(burst)
                # Behind schedule, it goes to the back of the queue, so that no machine starves.
                yield max(float(due[min(sent, len(due) - 1)]), time.monotonic()), len(burst)
