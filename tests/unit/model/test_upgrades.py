"""What any release sent must stay readable. tests/stored/generate.py made the messages."""

import io
import json
from dataclasses import replace
from pathlib import Path

import fastavro
import numpy as np
import pytest

from controls import spelled_out
from cutwatch.alarms import life_cycle
from cutwatch.bus import codec
from cutwatch.bus.frame_reader import read_frames
from cutwatch.cutter import waveform
from cutwatch.detection import track
from cutwatch.detection.engine import Engine
from cutwatch.ledger import stretches
from cutwatch.model import (
    alarm,
    choices,
    context,
    cut,
    findings,
    handshakes,
    limits,
    machine,
    program,
    reactions,
    reasons,
    samples,
    upgrades,
)
from cutwatch.model.frames import stream_number
from cutwatch.model.roles import SIGNALS
from feeds import cuts_in, feed, stopped_clock
from parts import part

ROOT = Path(__file__).parents[3]
MESSAGES = sorted(ROOT.glob("tests/stored/*/*.bin"))
MODULES = (codec, waveform, life_cycle, stretches, track, samples)
MODULES += (alarm, choices, context, cut, findings, limits, machine, program, reasons)
MODULES += (handshakes, reactions)
CLASSES = {name: value for module in MODULES for name, value in vars(module).items()}
CLASSES["Profile"] = limits.ReferenceCurve
# Where a field of 0.1.0 is today.
MOVED = {
    "profile": lambda now: now["curve"],
    "vouched": lambda now: now["approved"],
    "calibration": lambda now: next(iter(now["calibrations"]), None),
    **{
        name: lambda now, name=name: now["channels"][0][name]
        for name in ("track", "kernel", "table")
    },
}


def name_of(path):
    return f"{path.parent.name}/{path.name}"


def as_written(path):
    written_as = json.loads(path.with_suffix(".avsc").read_text())
    return fastavro.schemaless_reader(io.BytesIO(path.read_bytes()[10:]), written_as)


def released(name):
    [path] = ROOT.glob(f"tests/stored/0.1.0/{name}-*.bin")
    return codec.decode(path.read_bytes(), CLASSES[name]), as_written(path)


def assert_holds(now, then):
    """Every field that both have, wherever it has moved, has the value that was written."""
    if isinstance(then, dict):
        for key in then.keys() & now.keys():
            assert_holds(now[key], then[key])
        for key in (then.keys() - now.keys()) & MOVED.keys():
            assert_holds(MOVED[key](now), then[key])
    elif isinstance(then, list):
        for pair in zip(now, then, strict=True):
            assert_holds(*pair)
    else:
        assert now == then


def assert_samples_hold(message, written):
    frames, others = read_frames([message])
    written = spelled_out(written) if "columns" in written else written
    signals = {each["signal"]: each["values"] for each in written.get("columns", ())}
    signals = signals or {role: [written[role]] for role in SIGNALS if role in written}
    [head] = frames.heads
    assert not others
    assert (head["sequence"], head["sent"]) == (written["sequence"], written["sent"])
    assert head["stream"] == stream_number(written["stream"].hex())
    assert frames.time().tolist() == written.get("times", [written.get("time")])
    for role, values in signals.items():
        np.testing.assert_equal(frames.signal(role), np.float32(values))


def test_every_schema_has_a_stored_message():
    names = {json.loads(path.read_text())["name"] for path in ROOT.glob("schemas/*.avsc")}
    stored = {path.read_bytes()[:10] for path in MESSAGES}

    lacking = {name for name in names if codec.header(name) not in stored}

    assert not lacking, "raise the version if it is released, and run `make stored`"


@pytest.mark.parametrize("path", MESSAGES, ids=name_of)
def test_a_stored_message_reads_as_it_was_written(path):
    name, message = path.name.partition("-")[0], path.read_bytes()
    name = CLASSES[name].__name__ if name == "Profile" else name
    known = [*codec.earlier(name), name == "Sample" or codec.header(name)]
    assert message[:10] in known, f"copy {path.with_suffix('.avsc')} to schemas/earlier/"

    if name in ("Sample", "Frame"):
        assert_samples_hold(message, as_written(path))
    else:
        record = codec.decode(message, CLASSES[name])
        assert_holds(codec.adapter(type(record)).dump_python(record), as_written(path))


@pytest.mark.parametrize(
    ("sentence", "code"),
    [
        ("the stream began in mid-cut", reasons.Why.JOINED),
        ("the cut ended after 40% of the path of its references", reasons.Why.AS_WORDED),
        ("the tool {0} has {braces}", reasons.Why.AS_WORDED),
    ],
)
def test_a_stored_sentence_becomes_a_code_that_says_the_same(sentence, code):
    reason = codec.adapter(reasons.Reason).validate_python(upgrades.reason(sentence))

    assert (reason.code, str(reason)) == (code, sentence)


def test_a_released_cut_keeps_its_words_and_is_the_first_channels():
    record, written = released("Cut")

    assert written["reason"].startswith("load fell")
    assert (record.reason, record.context.channel) == (written["reason"], 1)


def test_a_released_piece_of_samples_reads_as_the_part_that_it_is_of():
    rows, trace = released("CutSamples")[0].array(), part("A1", "groove").trace

    for column, role in (("x", "x"), ("spindle_speed",) * 2, ("load", "spindle_torque")):
        assert rows[column] == pytest.approx(trace.signals[role][rows["sequence"]], abs=1e-3)


def test_a_released_checkpoint_in_mid_cut_costs_that_cut_and_keeps_its_stream(catalogue):
    (checkpoint, written), stream = released("Checkpoint"), part("A1")
    # A recording's id hashes its values, and the simulator's last digits differ by CPU.
    stored_id = written["snapshot"]["track"]["context"]["stream"]
    stream = replace(stream, context=replace(stream.context, stream=stored_id))
    engine = Engine(catalogue, stopped_clock)

    [lost] = engine.restore("A1", checkpoint.snapshot)
    rest = cuts_in(feed(engine, stream, slice(checkpoint.offset + 1, None)))

    assert (lost.id, lost.verdict) == (written["snapshot"]["track"]["cut"]["id"], "unmonitored")
    assert [each.context.stream for each in rest] == [stored_id]
    assert (lost.time, rest[0].findings) == (stopped_clock(), ())
