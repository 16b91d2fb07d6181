"""MQTT's two formats, from a message's bytes to what is published."""

import json
from datetime import UTC, datetime
from types import SimpleNamespace

import numpy as np
import pytest

from controls import EPOCH, linked, ramp
from cutwatch.adapters.mqtt.connector import Subscriber
from cutwatch.adapters.resampling.grid import Grid
from cutwatch.lab.controls.mqtt import EdgeRecorder, plain_message
from cutwatch.traces import program_digest, read_trace

MQTT = {"protocol": "mqtt", "url": "mqtt://127.0.0.1", "topic": "lathe"}
PLAIN, EDGE = MQTT | {"period_ms": 8}, MQTT | {"format": "edge"}


def message(content, retain=False):
    payload = content if isinstance(content, bytes) else json.dumps(content).encode()
    return SimpleNamespace(payload=payload, retain=retain)


def hear(section, *contents, **options):
    link, source, heard = linked(section, **options)
    Subscriber(link, source).take([c if hasattr(c, "retain") else message(c) for c in contents])
    return heard


def one(row, **changed):
    values = {"x": 0.01 * row, "spindle_speed": 1000, "spindle_torque": row}
    return {"time": EPOCH + 0.008 * row} | values | changed


@pytest.mark.parametrize(
    "spell",
    [
        lambda t: t,
        lambda t: round(t * 1e3),
        lambda t: round(t * 1e9),
        lambda t: datetime.fromtimestamp(t, UTC).isoformat(),
    ],
)
def test_times_are_read_in_any_usual_spelling(spell):
    samples = hear(PLAIN, *(one(row, time=spell(one(row)["time"])) for row in range(50))).samples

    assert samples["spindle_torque"].tolist() == list(range(50))
    assert samples["time"] - EPOCH == pytest.approx(0.008 * np.arange(50), abs=1e-5)


def test_keys_are_mapped_and_their_units_converted():
    sample = {"n": [7, 8], "X [inch]": [1, 2], "S": [900, 901], "M": [3, None], "Werkzeug": 6}
    mapping = {"sequence": "n", "spindle_speed": "S", "spindle_torque": "M", "tool": "Werkzeug"}

    heard = hear(PLAIN | {"map": mapping}, sample)

    [row] = heard.samples[["x", "spindle_speed", "spindle_torque"]].tolist()
    assert row == pytest.approx((25.4, 900, 3))
    assert heard.contexts[-1].tool == "6"
    assert not heard.contexts[-1].recorded


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (b"{not json", "line 1"),
        (b"[" * 100_000, "recursion"),
        (b"42", "neither"),
        (one(10, x="left"), "'x' holds"),
        (one(10, x=[1, 2]), "'x' holds|differ"),
        (one(10, time=12.5), "Unix time"),
        ({"x": 1, "spindle_speed": 1, "spindle_torque": 1}, "needs a `time`"),
        ({"time": EPOCH, "x": 1, "rpm": 1}, "lacks a spindle speed"),
    ],
)
def test_a_bad_message_is_reported_once_and_costs_no_other(bad, cause):
    heard = hear(PLAIN, *map(one, range(10)), bad, bad, *map(one, range(10, 20)))

    assert heard.samples["spindle_torque"].tolist() == list(range(20))
    [event] = heard.events
    assert event.kind == "bad_message"
    assert any(words in event.message for words in cause.split("|"))


def test_a_source_that_is_too_slow_is_refused_with_its_measured_period():
    heard = hear(PLAIN, *(one(row, time=EPOCH + 0.25 * row) for row in range(20)))

    assert not len(heard.samples)
    assert [event.kind for event in heard.events] == ["source_too_slow"]
    assert "every 250 ms" in heard.events[0].message


def test_settings_override_the_source_and_a_program_is_known_by_its_file(tmp_path):
    (tmp_path / "nc").mkdir()
    (program := tmp_path / "nc" / "shaft.mpf").write_text("G1 X0\n")
    names = ["/_N_MPF_DIR/_N_SHAFT_MPF", "../nc/other.mpf"]
    samples = [one(row, program=names[row // 10], tool="1", part=row // 10) for row in range(20)]

    heard = hear(PLAIN | {"programs": "nc", "tool": "CNMG"}, *samples, home=tmp_path)

    first, second = heard.contexts
    assert (first.program, first.tool, first.part) == ("SHAFT.MPF", "CNMG", "0")
    assert first.program_digest == program_digest(program)
    assert second.stream == first.stream
    assert second.program_digest not in (None, first.program_digest)


def test_retained_samples_are_stale_but_a_retained_header_counts():
    recorder = EdgeRecorder(0.008)
    stale = message(recorder.header() | recorder.payload(ramp(0, 10)), retain=True)

    assert len(hear(EDGE, stale, recorder.payload(ramp(50, 10))).samples) == 9
    assert not len(hear(PLAIN, message(plain_message(ramp(0, 10)), retain=True)).samples)


def test_edge_rows_with_no_header_say_what_to_do():
    heard = hear(EDGE, EdgeRecorder(0.008).payload(ramp(0, 10)))

    assert "retain" in heard.events[0].message


def test_edges_counter_wraps_within_one_stream():
    recorder = EdgeRecorder(0.008)
    payload = recorder.payload(ramp(0, 20))
    for row in payload["Payload"][-1]["HFData"]:
        row[0] = (row[0] + 2**31 - 10) % 2**31

    heard = hear(EDGE, recorder.header(), payload)

    assert heard.samples["sequence"].tolist() == list(range(1, 20))


def test_a_real_edge_recording_gives_live_what_it_gives_as_a_file(shared_data):
    path = shared_data / "formats" / "sinumerik-edge.json"
    document, trace = json.loads(path.read_bytes()), read_trace(path)
    link, source, heard = linked(EDGE)
    subscriber = Subscriber(link, source)

    for content in ({"Header": document["Header"]}, *document["Payload"]):
        subscriber.take([message(content)])

    rows = np.isin(trace.sequence - trace.sequence[0], heard.samples["sequence"])
    assert heard.events == []
    assert rows.mean() > 0.999
    for role, values in trace.signals.items():
        assert heard.samples[role] == pytest.approx(values[rows], rel=1e-5, abs=1e-3), role
    assert heard.contexts[-1].tool == "6"


@pytest.mark.parametrize("back_s", [0.03, 0.5, 1.5])
@pytest.mark.parametrize("size", [1, 10])
def test_a_clock_that_steps_back_a_little_leaves_a_gap_and_not_a_jump(back_s, size):
    rows = [one(row, time=one(row)["time"] - back_s * (row >= 305)) for row in range(900)]
    link, source, heard = linked(PLAIN)
    subscriber = Subscriber(link, source)

    for first in range(0, len(rows), size):
        subscriber.take([message(rows[first : first + size])])

    adjacent = np.diff(heard.samples["sequence"]) == 1
    assert np.diff(heard.samples["x"])[adjacent] == pytest.approx(0.01, abs=1e-3)
    assert (link.gaps, heard.streams) == (1, 1)


def test_samples_with_times_that_are_only_repeated_leave_no_gap():
    link, source, heard = linked(PLAIN)
    subscriber = Subscriber(link, source)

    for batch in ([0], [10, 20], [10], [20, 30], [40, 30, 40, 50]):
        subscriber.take([message([one(row) for row in range(n, n + 10)]) for n in batch])

    assert heard.samples["sequence"].tolist() == list(range(60))


@pytest.mark.parametrize(
    ("low", "span"),
    [(0, 2**15), (0, 2**16), (-(2**15), 2**16), (0, 2**31), (0, 2**32), (-(2**31), 2**32)],
)
def test_a_plcs_counter_wraps_within_one_stream_and_is_repeated_across_the_wrap(low, span):
    link, source, heard = linked(PLAIN)
    subscriber = Subscriber(link, source)

    for first in (0, 10, 20, 10, 20, 30):
        rows = [one(row, sequence=(row - 25) % span + low) for row in range(first, first + 10)]
        subscriber.take([message(rows)])

    assert heard.samples["sequence"].tolist() == list(range(40))
    assert heard.samples["spindle_torque"].tolist() == list(range(40))


def test_a_wrong_clock_is_told_once_the_spindle_turns_and_shows_it():
    link, source, _ = linked(PLAIN)
    subscriber = Subscriber(link, source)

    subscriber.take([message([one(row, spindle_speed=0) for row in range(10)])])
    assert "clock" not in link.notices.problems
    subscriber.take([message([one(row) for row in range(10, 20)])])
    assert "clock" in link.notices.problems


def test_an_axis_that_moves_by_single_steps_does_not_make_its_source_too_slow():
    link, _, heard = linked(PLAIN)
    grid = Grid(("x", "z", "spindle_speed", "spindle_load"), 0.1, 0.5)
    grid.observe("spindle_speed", EPOCH, 1000)

    for row in range(1000):
        grid.observe("x", EPOCH + row / 10, row % 50)
        grid.observe("spindle_load", EPOCH + row / 10, row % 7)
        if not row % 50:
            grid.observe("z", EPOCH + row / 10, -0.2 * row / 50)
        link.resample(grid)

    assert [event.message for event in heard.events] == []
    assert len(heard.samples) > 990
