"""However a stream reaches the monitor, the same cuts and alarms come out."""

from dataclasses import replace
from itertools import pairwise

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from cutwatch import sim
from cutwatch.bus.codec import Checkpoint, decode, encode
from cutwatch.detection.engine import Engine
from cutwatch.model.alarm import Alarm
from feeds import Desk, alarms_in, cuts_in, frame_values, stopped_clock
from parts import FACING, SUB_SPINDLE_TOOL, TURNING, part, whole_part

cases = st.sampled_from([*sim.GOOD_CASES, *sim.FAULT_CASES])
jobs = st.sampled_from([FACING, TURNING])
frame_sizes = st.sampled_from([1, 2, 10, 100, 500])
seeds = st.integers(0, 2**32 - 1)


def messages_of(stream, most=1, seed=0):
    """With heartbeats between frames, each of which has from one to `most` samples."""
    rng, values = np.random.default_rng(seed), []
    for rows, context in stream.sections():
        values.append(encode(context))
        starts = rows.start + np.cumsum(np.r_[0, rng.integers(1, most + 1, rows.stop - rows.start)])
        for number, (start, end) in enumerate(pairwise([*starts[starts < rows.stop], rows.stop])):
            values += frame_values(stream, slice(start, end), most)
            if number % 125 == 124:
                values.append(encode(replace(context, event="state")))
    values.append(encode(replace(stream.context, event="end")))
    return [(stream.machine, value) for value in values]


class Worker(Desk):
    def __init__(self, catalogue):
        self.engine = Engine(catalogue, stopped_clock)
        super().__init__(self.engine)

    def take(self, messages, edges=()):
        for start, end in pairwise([0, *edges, len(messages)]):
            if start < end:
                self.fetch(messages[start:end])
        return self.events


def offline(catalogue, stream):
    events = Engine(catalogue, stopped_clock).watch(stream)
    assert cuts_in(events)
    return events


def interrupted(catalogue, messages, stop):
    """The events of a monitor that hands over after so many messages, and of its successor."""
    machine, first, second = messages[0][0], Worker(catalogue), Worker(catalogue)
    first.take(messages[:stop])
    snapshot = first.engine.snapshot(machine)
    saved = Checkpoint(machine=machine, offset=stop, snapshot=snapshot, silent=False)

    second.take(messages_of(part("C"))[:300])
    second.intake.admit(machine, 0)
    assert second.engine.restore(machine, decode(encode(saved), Checkpoint).snapshot) == []
    second.take(messages[stop:])
    return first.events + [event for event in second.events if event.machine == machine]


@given(case=cases, job=jobs, seed=seeds, batches=st.integers(1, 300), most=frame_sizes)
def test_any_split_into_frames_and_fetches_gives_what_check_gives(
    catalogue, case, job, seed, batches, most
):
    stream = part("B", case, job=job)
    messages = messages_of(stream, most, seed)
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
    messages = messages_of(stream, most=4)

    assert interrupted(catalogue, messages, int(share * len(messages)) + 1) == offline(
        catalogue, stream
    )


@settings(max_examples=8)
@given(seed=seeds, most=st.sampled_from([30, 500]), share=st.floats(0.01, 0.99))
def test_two_channels_give_the_same_in_any_frames_and_across_a_checkpoint(
    twin_catalogue, seed, most, share
):
    stream = whole_part("breakage", tool=SUB_SPINDLE_TOOL)
    messages, expected = messages_of(stream, most, seed), offline(twin_catalogue, stream)
    assert {cut.context.channel for cut in cuts_in(expected)} == {1, 2}
    assert alarms_in(expected)

    assert interrupted(twin_catalogue, messages, int(share * len(messages))) == expected


@given(case=cases, start=st.integers(1, 400), length=st.integers(1, 100))
def test_repeated_samples_change_nothing(catalogue, case, start, length):
    stream = part("A2", case)
    messages = messages_of(stream)[:-1]
    again = messages[: start + length] + messages[start:] + messages_of(stream)[-1:]

    assert Worker(catalogue).take(again) == offline(catalogue, stream)


@given(case=cases, overlap=st.integers(1, 60))
def test_frames_that_overlap_change_nothing(catalogue, case, overlap):
    stream = part("A2", case)
    (opening, *_, end), starts = messages_of(stream, most=500), range(0, len(stream.trace), 40)
    frames = [frame_values(stream, slice(at, at + 40 + overlap), 100)[0] for at in starts]

    events = Worker(catalogue).take([opening, *(("A2", frame) for frame in frames), end])

    assert events == offline(catalogue, stream)


@given(seed=seeds)
def test_damaged_messages_never_crash_a_worker_or_disturb_another_machine(catalogue, seed):
    rng = np.random.default_rng(seed)
    healthy = part("A2", "groove")
    damaged = messages_of(part("B", job=TURNING), most=5)
    for index in rng.integers(0, len(damaged), 200):
        value = bytearray(damaged[index][1])
        value[rng.integers(len(value))] = rng.integers(256)
        damaged[index] = ("B", bytes(value))

    worker = Worker(catalogue)
    events = worker.take(damaged + messages_of(healthy))

    assert worker.rejected
    assert [event for event in events if event.machine == "A2"] == offline(catalogue, healthy)
    # An alarm's details travel beside its value.
    bare = {"channel": None, "findings": (), "cause": None, "operation": None, "sent": None}
    bare |= {"provisional": False, "recorded": False}
    values = [replace(each, **bare) if isinstance(each, Alarm) else each for each in events]
    assert [decode(encode(event), type(event)) for event in events] == values


def test_a_checkpoint_from_another_kernel_gives_up_only_its_open_cut(catalogue):
    messages = messages_of(part("A2", job=TURNING))
    first, second = Worker(catalogue), Worker(catalogue)
    first.take(messages[:250])

    [closed] = second.engine.restore("A2", replace(first.engine.snapshot("A2"), layout="older"))
    events = second.take(messages[250:])

    assert closed.verdict == "unmonitored"
    assert [cut.verdict for cut in cuts_in(events)] == ["unmonitored", "ok", "ok", "ok"]
    assert not alarms_in(events)
