"""Simulated lathes that make part after part in real time. Two parts in three have a fault."""

import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import count

import numpy as np
from cutwatch.bus.sample_codec import WIRE

from cutwatch.adapters.publishing.publisher import Publisher
from cutwatch.bus.sender import Sender
from cutwatch.model.names import derive_id
from cutwatch.model.recording import Stream, from_trace
from parts import good_parts, parameterisation, part

MODELS = {f"lathe-{number}": f"A{number % 3 + 1}" for number in range(18)}
CASES = ("breakage", "ok", "groove", "missing", "hold", "collision", "inclusion", "ok", "breakage")
PART_S = 4.4
TICK_S = 0.02


@dataclass(frozen=True)
class Job:
    stream: Stream
    # When each sample is sent, counted from the start.
    due_s: np.ndarray
    # If set, it never signs off, and the machine's next stream opens so much later.
    vanishes_s: float = 0.0


def in_real_time(stream):
    return Job(stream, np.arange(len(stream.trace)) * stream.trace.period_s)


def teach(plant):
    plant.calibrate(parameterisation(model, name) for name, model in MODELS.items())
    plant.learn(each for name, model in MODELS.items() for each in good_parts(model, machine=name))


class Lathes:
    def __init__(self, kafka, speed=1):
        # As an adapter does, it holds samples for as long as Kafka is away.
        self._sender = Sender(kafka, **{"linger.ms": 2, "queue.buffering.max.messages": 2_000_000})
        self._sender.connect("samples")
        self._numbers = {name: count(first) for first, name in enumerate(MODELS)}
        self._stop = threading.Event()
        self._speed = speed
        self.made = []
        # By machine and stream: its samples, each stamped when it is sent.
        self.sent = {}
        # A job put here is its machine's next.
        self.special = {}
        for name in MODELS:
            for _ in CASES:
                self.next_part(name)

    def next_part(self, name, case=None):
        number = next(self._numbers[name])
        turn = number % len(CASES)
        stream = part(MODELS[name], case or CASES[turn], 100 + turn, machine=name)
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
        # Out of step, so that at any moment most are in mid-cut.
        apart_s = PART_S / self._speed / len(MODELS)
        busy = [self._make(name, apart_s * n) for n, name in enumerate(MODELS)]
        while busy := [lathe for lathe in busy if next(lathe, False)]:
            time.sleep(TICK_S)

    def _make(self, name, delay_s):
        yield from _idle(delay_s)
        while name in self.special or not self._stop.is_set():
            job = self.special.pop(name, None) or in_real_time(self.next_part(name))
            self.made.append(job.stream)
            samples = from_trace(job.stream.trace, job.stream.context, WIRE)
            self.sent[name, job.stream.context.stream] = samples
            publisher = Publisher(self._sender, name, job.stream.context)
            began, sent = time.monotonic(), 0
            while sent < len(samples):
                yield True
                seconds = (time.monotonic() - began) * self._speed
                if (due := int(np.searchsorted(job.due_s, seconds))) > sent:
                    publisher.send(samples[sent:due])
                    sent = due
            if job.vanishes_s:
                yield from _idle(job.vanishes_s)
                self.special[name] = in_real_time(self.next_part(name))
            else:
                publisher.close()


def _idle(seconds):
    until = time.monotonic() + seconds
    while time.monotonic() < until:
        yield True
