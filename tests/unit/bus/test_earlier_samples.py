"""Adapters of release 0.1.0 may go on sending, and Kafka holds a day of what they sent."""

from dataclasses import replace

import numpy as np

from cutwatch.bus.codec import encode
from cutwatch.bus.frame_reader import read_frames
from cutwatch.detection.engine import Engine
from feeds import Desk, NoLimits, cuts_in, frame_values, released_samples, stopped_clock
from parts import part


def test_a_monitor_judges_samples_as_it_does_frames_even_if_they_are_mixed(catalogue):
    stream = part("A1", "groove")
    values = [*released_samples(stream, slice(150)), *frame_values(stream, slice(150, 200))]
    values += released_samples(stream, slice(200, None))
    values = [encode(stream.context), *values, encode(replace(stream.context, event="end"))]

    desk = Desk(Engine(catalogue, stopped_clock)).take("A1", values)

    assert desk.events == Engine(catalogue, stopped_clock).watch(stream)
    assert [cut.verdict for cut in cuts_in(desk.events)] == ["alarm"]


def test_what_a_sample_lacks_or_marks_invalid_is_absent_and_not_zero():
    stream = part("A1")
    values = [*released_samples(stream, [0]), *released_samples(stream, [1], flags=1)]

    frames, _ = read_frames(values)

    torque = np.float32(stream.trace.signals["spindle_torque"][0])
    np.testing.assert_equal(frames.signal("spindle_torque"), [torque, np.nan])
    assert np.isnan([frames.signal("spindle_current"), frames.signal("c2_z")]).all()


def test_a_damaged_sample_is_rejected_with_its_cause():
    stream = part("A1")
    endless = replace(stream, trace=replace(stream.trace, sequence=stream.trace.time + np.inf))
    values = [released_samples(stream, [0])[0][:-1], *released_samples(endless, [0])]

    [(_, short), (_, invalid)] = Desk(Engine(NoLimits(), stopped_clock)).take("A1", values).rejected

    assert "bytes" in short
    assert "sequence" in invalid
