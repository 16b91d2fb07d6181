"""The machines at work: each publishes part after part in real time, in frames of mixed sizes."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count, cycle

import numpy as np
from machines import CASES, MACHINES, PART_S, nth_part

from cutwatch.adapters.publishing.publisher import Publisher
from cutwatch.bus.sender import Sender
from cutwatch.model.names import derive_id
from cutwatch.model.recording import Stream

# How often each machine sends what is due.
TICK_S = 0.02
# The sizes that a stream's frames go through. 25 samples are the 200 ms for which a Sinumerik Edge
# may hold them. Most frames have one, as those fill the embedded broker soonest.
FRAME_SIZES = (1,) * 24 + (2, 12, 3, 25, 2, 5)
# With more samples than this overdue, all go at once, as from an adapter that catches up.
BACKLOG_SAMPLES = 100


@dataclass(frozen=True)
class Job:
    stream: Stream
    # When each sample is due, counted from the start.
    due_s: np.ndarray
    # If set, the stream never signs off, and the machine's next one opens so much later.
    vanishes_s: float = 0.0


def in_real_time(stream):
    return Job(stream, np.arange(len(stream.trace)) * stream.trace.period_s)


class Lathes:
    def __init__(self, kafka, speed=1):
        # As an adapter does, it holds samples for as long as Kafka is away.
        self._sender = Sender(kafka, **{"linger.ms": 2, "queue.buffering.max.messages": 2_000_000})
        self._sender.connect("samples")
        self._numbers = {name: count(first) for first, name in enumerate(MACHINES)}
        self._stop = threading.Event()
        self._speed = speed
        self.made = []
        # By machine and stream: the Unix time at which each sample was sent.
        self.sent = {}
        # A job put here is its machine's next.
        self.special = {}
        # Simulated now and cached, so that simulating never holds the machines up.
        for name in MACHINES:
            for _ in CASES:
                self.next_part(name)

    def next_part(self, name, case=None):
        number = next(self._numbers[name])
        stream = nth_part(name, number, case)
        return replace(stream, context=replace(stream.context, stream=derive_id(name, number)[:16]))

    @contextmanager
    def working(self):
        """Parts are begun for the length of the block, and then finished."""
        self._stop.clear()
        with ThreadPoolExecutor(1) as pool:
            work = pool.submit(self._work)
            try:
                yield
            finally:
                self._stop.set()
        work.result()
        self._sender.flush()

    def _work(self):
        """Each machine is a generator that yields True whenever it has to wait."""
        # They start one after another, so that at any moment most are in mid-cut.
        apart_s = PART_S / self._speed / len(MACHINES)
        busy = [self._make(name, apart_s * n) for n, name in enumerate(MACHINES)]
        while busy := [machine for machine in busy if next(machine, False)]:
            time.sleep(TICK_S)

    def _make(self, name, delay_s):
        yield from _idle(delay_s)
        while name in self.special or not self._stop.is_set():
            job = self.special.pop(name, None) or in_real_time(self.next_part(name))
            self.made.append(job.stream)
            yield from self._publish(job)
            if job.vanishes_s:
                yield from _idle(job.vanishes_s)
                self.special[name] = in_real_time(self.next_part(name))

    def _publish(self, job):
        stream, trace = job.stream, job.stream.trace
        sent = self.sent[stream.machine, stream.context.stream] = np.zeros(len(trace))
        began, sizes, publisher = time.monotonic(), cycle(FRAME_SIZES), None

        def due():
            return int(np.searchsorted(job.due_s, (time.monotonic() - began) * self._speed))

        for section, context in stream.sections():
            if publisher:
                publisher.change(context)
            else:
                publisher = Publisher(self._sender, stream.machine, context)
            start = section.start
            while start < section.stop:
                end = min(start + next(sizes), section.stop)
                while (ready := due()) < end:
                    yield True
                backlog = ready - start > BACKLOG_SAMPLES
                rows = slice(start, min(ready, section.stop) if backlog else end)
                sent[rows] = time.time()
                signals = {role: values[rows] for role, values in trace.signals.items()}
                publisher.send(trace.sequence[rows], trace.time[rows], signals)
                start = rows.stop
        if not job.vanishes_s:
            publisher.close()


def _idle(seconds):
    until = time.monotonic() + seconds
    while time.monotonic() < until:
        yield True
