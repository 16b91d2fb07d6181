import io

import fastavro
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from controls import frames_in
from cutwatch.bus.codec import HEADER_SIZE, encode, schema
from cutwatch.bus.frame_reader import read_frames, rewritten
from cutwatch.bus.frame_writer import MOST_SAMPLES, encode_frames
from cutwatch.detection.engine import Engine
from cutwatch.model.frames import LAST_SEQUENCE, NO_COLUMN, stream_number
from cutwatch.model.roles import SIGNALS
from feeds import (
    Desk,
    NoLimits,
    any_frame,
    avro_frame,
    cuts_in,
    frame_values,
    stopped_clock,
    values_of,
)
from parts import part

STREAM = "00ff0102030405f6"
SOUND = {
    "stream": bytes.fromhex(STREAM),
    "sequence": 7,
    "sent": 1.5,
    "times": [0.0, 0.008],
    "columns": [{"signal": "x", "values": [1.0, 2.0]}],
}
EVEN = {"first_us": 0, "step_us": 8000, "count": 2}


@st.composite
def frames(draw):
    times = draw(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1, max_size=9))
    values = st.lists(st.floats(width=32), min_size=len(times), max_size=len(times))
    roles = draw(st.lists(st.sampled_from(SIGNALS), unique=True, max_size=6))
    return {
        "stream": draw(st.binary(min_size=8, max_size=8)),
        "sequence": draw(st.integers(0, LAST_SEQUENCE - 1)),
        "sent": draw(st.floats(allow_nan=False)),
        "times": times,
        "columns": [{"signal": role, "values": draw(values)} for role in roles],
    }


def columns_of(frame):
    return {column["signal"]: column["values"] for column in frame["columns"]}


@given(frames())
def test_fastavro_reads_what_the_writer_gives_and_leaves_no_byte_over(frame):
    sequence = frame["sequence"] + np.arange(len(frame["times"]))
    stream, times = frame["stream"].hex(), np.array(frame["times"])

    [written] = encode_frames(stream, sequence, times, columns_of(frame), frame["sent"])

    [read] = frames_in([written])
    slack_s = 1e-6 if times[0] > 1e9 else 0
    np.testing.assert_allclose(read.pop("times"), frame.pop("times"), rtol=0, atol=slack_s)
    np.testing.assert_equal(read, frame)
    body = io.BytesIO(written[HEADER_SIZE:])
    fastavro.schemaless_reader(body, schema("Frame"))
    assert not body.read()


@given(
    st.lists(st.integers(-(10**6), 10**6), min_size=3, max_size=40),
    st.integers(0, 6),
    st.integers(-(10**9), 10**9),
)
def test_rounded_values_and_even_times_come_back_exactly_from_their_short_forms(
    wholes, decimals, first_us
):
    values, rows = np.array(wholes) / 10**decimals, np.arange(len(wholes))
    times = (first_us + 8000 * rows) / 1e6

    [written] = encode_frames(STREAM, rows, times, {"z": values}, 0.0)

    stated = fastavro.schemaless_reader(io.BytesIO(written[HEADER_SIZE:]), schema("Frame"))
    assert stated["times"] == {"first_us": first_us, "step_us": 8000, "count": len(rows)}
    assert stated["columns"][0]["values"]["decimals"] <= decimals
    assert rewritten(written) == [written]
    read, others = read_frames([written])
    assert not others
    assert read.time().tolist() == times.tolist()
    assert read.signal("z").tolist() == np.float32(values).tolist()


def test_a_controls_twelve_samples_take_under_half_of_their_plain_form():
    trace, rows = part("A1").trace, np.arange(300, 312)
    signals = {role: values[rows].round(2) for role, values in trace.signals.items()}
    frame = STREAM, rows, 1.8e9 + 0.1234567 + rows * 0.008, signals, 0.0

    [written] = encode_frames(*frame)

    assert len(written) < len(any_frame(*frame)) / 2
    np.testing.assert_allclose(read_frames([written])[0].time(), frame[2], rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"times": EVEN | {"count": 2**31 - 1}}, "not as long"),
        ({"times": EVEN | {"count": 2**31 - 1}, "columns": []}, "not as long"),
        ({"times": EVEN | {"count": -2}}, "not as long"),
        ({"columns": [{"signal": "x", "values": {"decimals": 7, "steps": [1, 2]}}]}, "values"),
        ({"columns": [{"signal": "x", "values": {"decimals": -1, "steps": [1, 2]}}]}, "values"),
        ({"columns": [{"signal": "x", "values": {"decimals": 1, "steps": [1]}}]}, "not as long"),
    ],
)
def test_a_short_form_that_makes_no_sense_is_rejected_with_its_cause(change, cause):
    desk = Desk(Engine(NoLimits(), stopped_clock))

    [(_, said)] = desk.take("A1", [avro_frame(SOUND | change)]).rejected

    assert cause in said


def test_a_frame_ends_at_a_gap_and_at_its_greatest_size():
    sequence = np.r_[3:5, 9 : 10 + MOST_SAMPLES]

    written = frames_in(encode_frames(STREAM, sequence, sequence / 8, {"z": sequence * 1.0}, 0.0))

    extents = [(each["sequence"], len(each["times"])) for each in written]
    assert extents == [(3, 2), (9, MOST_SAMPLES), (9 + MOST_SAMPLES, 1)]
    assert [value for each in written for value in columns_of(each)["z"]] == sequence.tolist()


@given(st.lists(frames() | st.none() | st.binary(max_size=100), max_size=6))
def test_fastavros_frames_are_found_among_any_other_messages(mixed):
    read, others = read_frames([avro_frame(x) if isinstance(x, dict) else x for x in mixed])

    assert others == [place for place, x in enumerate(mixed) if not isinstance(x, dict)]
    for place in set(range(len(mixed))) - set(others):
        one, frame = read.part(place, place + 1), mixed[place]
        head = stream_number(frame["stream"].hex()), frame["sequence"], frame["sent"]
        assert one.heads[["stream", "sequence", "sent"]].tolist() == [head]
        assert one.time().tolist() == frame["times"]
        assert np.count_nonzero(one.heads["column"] != NO_COLUMN) == len(frame["columns"])
        for role, values in columns_of(frame).items():
            np.testing.assert_array_equal(one.signal(role), values)


def judged(catalogue, stream, change=list, blocks=1):
    """By a monitor that gets the stream from fastavro, with each frame's columns changed."""
    opening, *values, end = values_of(stream)
    changed = (each | {"columns": change(each["columns"])} for each in frames_in(values))
    values = [opening, *(avro_frame(each, blocks) for each in changed), end]
    desk = Desk(Engine(catalogue, stopped_clock)).take(stream.machine, values)
    assert desk.rejected == []
    return desk.events


def with_another(columns):
    return [{"signal": "c4_z_load", "values": columns[0]["values"]}, *columns]


@pytest.mark.parametrize("blocks", [1, 3])
@pytest.mark.parametrize("change", [list, lambda columns: columns[::-1], with_another])
def test_a_monitor_takes_any_writers_blocks_and_columns(catalogue, change, blocks):
    stream = part("A1", "groove")

    events = judged(catalogue, stream, change, blocks)

    assert events == Engine(catalogue, stopped_clock).watch(stream)
    assert [cut.verdict for cut in cuts_in(events)] == ["alarm"]


def test_frames_that_lack_the_load_are_lost_samples_and_no_loss_of_load(catalogue):
    def without_load(columns):
        return [column for column in columns if column["signal"] != "spindle_torque"]

    [cut] = cuts_in(judged(catalogue, part("A1"), without_load))

    assert (cut.verdict, cut.why_not_ok.code) == ("unmonitored", "lost_samples")


@pytest.mark.parametrize("blocks", [1, 2])
@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"sequence": -1}, "sequence"),
        ({"sequence": LAST_SEQUENCE}, "sequence"),
        ({"times": [0.0, np.nan]}, "time"),
        ({"times": [0.0]}, "not as long"),
        ({"columns": SOUND["columns"] * 2}, "twice"),
    ],
)
def test_a_frame_that_makes_no_sense_is_rejected_with_its_cause(change, cause, blocks):
    desk = Desk(Engine(NoLimits(), stopped_clock))

    [(_, said)] = desk.take("A1", [avro_frame(SOUND | change, blocks)]).rejected

    assert cause in said


def test_a_frame_that_is_cut_short_or_runs_on_is_rejected_wherever_it_ends():
    whole = avro_frame(SOUND)
    damaged = [*(whole[:size] for size in range(len(whole))), whole + b"\0"]

    desk = Desk(Engine(NoLimits(), stopped_clock)).take("A1", [*damaged, whole])

    assert [value for value, _ in desk.rejected] == damaged


def damage(rng, value):
    """Avro's counts are runs of high bytes, so those are what makes a reader overrun."""
    start = rng.integers(HEADER_SIZE, len(value))
    junk = (rng.bytes(rng.integers(4)), b"\xff" * rng.integers(11) + rng.bytes(1))[rng.integers(2)]
    return value[:start] + junk + value[start + rng.choice([0, 1, len(junk)]) :]


def is_sound(value):
    """As fastavro reads it."""
    try:
        [frame] = frames_in([value])
    except Exception:
        return False
    lengths = {len(values) for values in columns_of(frame).values()}
    alike = lengths <= {len(frame["times"])} and len(columns_of(frame)) == len(frame["columns"])
    return alike and 0 <= frame["sequence"] < LAST_SEQUENCE and np.isfinite(frame["times"]).all()


@pytest.mark.parametrize("seed", range(4))
def test_damaged_frames_stay_within_bounds_and_all_that_are_unsound_are_rejected(catalogue, seed):
    rng, stream = np.random.default_rng(seed), part("A1")
    damaged = [damage(rng, each) for size in (1, 2, 7) for each in frame_values(stream, size=size)]

    read, _ = read_frames(damaged)
    desk = Desk(Engine(catalogue, stopped_clock)).take("A1", [encode(stream.context), *damaged])

    heads = read.heads[read.heads["count"] > 0]
    assert (heads["first_time"] + heads["count"]).max() <= len(read.times)
    columns = heads["column"].max(axis=1) + 1
    assert (heads["first_value"] + columns * heads["stride"]).max() <= len(read.values)
    unsound = {value for value in damaged if not is_sound(value)}
    assert len(unsound) > len(damaged) / 4
    assert unsound <= {value for value, _ in desk.rejected}
