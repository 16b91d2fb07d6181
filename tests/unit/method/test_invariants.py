"""However a stream reaches the monitor, the same cuts and alarms come out."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
from confluent_kafka import Message
from cutwatch.bus.sample_codec import WIRE, encode_samples
from hypothesis import given
from hypothesis import strategies as st

from cutwatch import sim
from cutwatch.bus.codec import Checkpoint, decode, encode
from cutwatch.detection.engine import Engine
from cutwatch.model.alarm import Alarm
from cutwatch.model.cut import Cut
from cutwatch.model.recording import from_trace
from cutwatch.processors.monitor.intake import Intake
from parts import FACING, TURNING, part

NOW = datetime(2030, 1, 1, tzinfo=UTC)
cases = st.sampled_from([*sim.GOOD_CASES, *sim.FAULT_CASES])
jobs = st.sampled_from([FACING, TURNING])
seeds = st.integers(0, 2**32 - 1)


def messages_of(stream):
    samples = from_trace(stream.trace, stream.context, WIRE)
    samples["sent"] = NOW.timestamp()
    values = encode_samples(samples)
    for index in range(len(values), 0, -125):
        values.insert(index, encode(replace(stream.context, event="state")))
    values = [encode(stream.context), *values, encode(replace(stream.context, event="end"))]
    return [(stream.machine, value) for value in values]


class Worker:
    def __init__(self, catalogue):
        self.engine = Engine(catalogue, lambda: NOW)
        self.events, self.rejected = [], []
        self.intake = Intake(
            self.engine, self.events.append, lambda _, why: self.rejected.append(why)
        )
        self.intake.machines[0] = set()

    def take(self, messages, edges=()):
        wrapped = [
            Message(partition=0, offset=offset, key=machine.encode(), value=value)
            for offset, (machine, value) in enumerate(messages)
        ]
        for start, end in zip([0, *edges], [*edges, len(messages)], strict=True):
            if start < end:
                self.intake.take(wrapped[start:end])
        return self.events


def offline(catalogue, stream):
    events = Engine(catalogue, lambda: NOW).watch(stream)
    assert any(isinstance(event, Cut) for event in events)
    return events


@given(case=cases, job=jobs, seed=seeds, batches=st.integers(1, 300))
def test_any_split_into_batches_gives_what_check_gives(catalogue, case, job, seed, batches):
    stream = part("B", case, job=job)
    messages = messages_of(stream)
    edges = np.sort(np.random.default_rng(seed).integers(0, len(messages), batches)).tolist()

    worker = Worker(catalogue)

    assert worker.take(messages, edges) == offline(catalogue, stream)
    assert worker.intake.offsets == {0: len(messages)}


@given(plan=st.lists(st.tuples(cases, jobs), min_size=2, max_size=5), seed=seeds)
def test_any_interleaving_of_machines_gives_each_its_own_events(catalogue, plan, seed):
    names = ("A1", "A2", "A3", "B", "C")
    streams = [part(name, case, job=job) for name, (case, job) in zip(names, plan, strict=False)]
    queues = [messages_of(stream) for stream in streams]
    order = np.repeat(np.arange(len(queues)), [len(queue) for queue in queues])
    rng = np.random.default_rng(seed)
    sources = [iter(queue) for queue in queues]
    messages = [next(sources[number]) for number in rng.permutation(order)]

    events = Worker(catalogue).take(messages, np.sort(rng.integers(0, len(messages), 20)).tolist())

    for stream in streams:
        assert [e for e in events if e.machine == stream.machine] == offline(catalogue, stream)


@given(case=cases, job=jobs, share=st.floats(0.01, 0.99), period_s=st.sampled_from([0.002, 0.008]))
def test_restored_from_a_checkpoint_equals_uninterrupted(catalogue, case, job, share, period_s):
    stream = part("A2", case, job=job, period_s=period_s)
    messages = messages_of(stream)
    stop = int(share * len(messages))
    first, second = Worker(catalogue), Worker(catalogue)
    first.take(messages[:stop])
    saved = Checkpoint(
        machine="A2", offset=stop, snapshot=first.engine.snapshot("A2"), silent=False
    )

    second.take(messages_of(part("C"))[:300])
    second.intake.admit("A2", 0)
    second.engine.restore(decode(encode(saved), Checkpoint).snapshot)
    second.take(messages[stop:])

    after = [event for event in second.events if event.machine == "A2"]
    assert first.events + after == offline(catalogue, stream)


@given(case=cases, start=st.integers(1, 400), length=st.integers(1, 100))
def test_repeated_samples_change_nothing(catalogue, case, start, length):
    stream = part("A2", case)
    messages = messages_of(stream)[:-1]
    again = messages[: start + length] + messages[start:] + messages_of(stream)[-1:]

    assert Worker(catalogue).take(again) == offline(catalogue, stream)


@given(seed=seeds)
def test_damaged_messages_never_crash_a_worker_or_disturb_another_machine(catalogue, seed):
    rng = np.random.default_rng(seed)
    healthy = part("A2", "groove")
    damaged = messages_of(part("B", job=TURNING))
    for index in rng.integers(0, len(damaged), 200):
        value = bytearray(damaged[index][1])
        value[rng.integers(len(value))] = rng.integers(256)
        damaged[index] = ("B", bytes(value))

    worker = Worker(catalogue)
    events = worker.take(damaged + messages_of(healthy))

    assert worker.rejected
    assert [event for event in events if event.machine == "A2"] == offline(catalogue, healthy)
    assert all(decode(encode(event), type(event)) == event for event in events)


def test_a_checkpoint_from_another_kernel_gives_up_only_its_open_cut(catalogue):
    messages = messages_of(part("A2", job=TURNING))
    first, second = Worker(catalogue), Worker(catalogue)
    first.take(messages[:250])

    [closed] = second.engine.restore(replace(first.engine.snapshot("A2"), layout="older"))
    events = second.take(messages[250:])

    assert closed.verdict == "unmonitored"
    assert [e.verdict for e in events if isinstance(e, Cut)] == ["unmonitored", "ok", "ok", "ok"]
    assert not any(isinstance(event, Alarm) for event in events)
