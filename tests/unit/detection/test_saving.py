"""A snapshot leaves out much of the kernel's state, and none that a successor needs."""

from itertools import product

import numpy as np
import pytest

from cutwatch.bus.codec import encode
from cutwatch.detection.engine import Engine
from cutwatch.detection.kernel.run import SLOT
from feeds import alarms_in, feed, stopped_clock
from parts import SUB_SPINDLE_TOOL, TURNING, part, whole_part, with_rows


def handed_on(catalogue, stream, every):
    """The events of engines that each take over from the last, and watch so many samples."""
    contexts = {rows.start: context for rows, context in stream.sections()}
    starts = sorted({*contexts, *range(0, len(stream.trace), every)})
    events, snapshot = [], None
    for start, end in zip(starts, [*starts[1:], None], strict=True):
        engine = Engine(catalogue, stopped_clock)
        events += engine.restore(stream.machine, snapshot) if snapshot else []
        events += engine.apply(stream.machine, contexts[start]) if start in contexts else []
        events += feed(engine, stream, slice(start, end))
        snapshot = engine.snapshot(stream.machine)
    return events


@pytest.mark.parametrize(
    ("case", "period_s"),
    [*product(["breakage", "collision"], [0.002, 0.008]), ("breakage", 0.05)],
)
def test_many_takeovers_change_no_alarm_cut_or_sample(catalogue, case, period_s):
    stream = part("A1", case, job=TURNING, period_s=period_s)
    # Lost samples make the windows begin again, and the ring's rows fewer than their sequences.
    stream = with_rows(stream, np.arange(len(stream.trace)) % 400 != 399)

    unbroken = handed_on(catalogue, stream, len(stream.trace))

    assert alarms_in(unbroken)
    assert handed_on(catalogue, stream, round(0.15 / period_s)) == unbroken


def test_nor_on_two_turrets_whose_axes_are_watched(twin_catalogue):
    stream = whole_part("breakage", tool=SUB_SPINDLE_TOOL)

    unbroken = handed_on(twin_catalogue, stream, len(stream.trace))

    assert alarms_in(unbroken)
    assert handed_on(twin_catalogue, stream, 211) == unbroken


def test_between_cuts_a_snapshot_is_a_fraction_of_the_state(catalogue):
    stream, engine = part("A1"), Engine(catalogue, stopped_clock)
    engine.apply("A1", stream.context)

    assert list(feed(engine, stream))
    assert not engine.is_cutting("A1")
    assert len(encode(engine.snapshot("A1"))) < SLOT.itemsize / 4


def test_a_frozen_state_is_not_changed_by_later_samples(catalogue):
    stream, engine = part("A1"), Engine(catalogue, stopped_clock)
    middle = len(stream.trace) // 2
    engine.apply("A1", stream.context)
    list(feed(engine, stream, slice(middle)))
    frozen, snapshot = engine.freeze("A1"), engine.snapshot("A1")

    list(feed(engine, stream, slice(middle, None)))

    assert snapshot.channels[0].table
    assert frozen.snapshot() == snapshot
