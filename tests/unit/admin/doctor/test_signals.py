from dataclasses import replace

import numpy as np
import pytest

from cutwatch.admin.doctor.signals import Heard, examine
from cutwatch.bus.codec import encode
from cutwatch.bus.frame_writer import encode_frames
from parts import part

NOW = 1_800_000_000.0
CONTEXT = replace(part("A1").context, recorded=False)


def live():
    trace = part("A1").trace
    times = NOW + trace.time - trace.time[-1]
    columns = {"stream": [CONTEXT.stream] * len(trace), "sequence": trace.sequence}
    columns |= {"time": times, "sent": times, **trace.signals}
    return np.rec.fromarrays(list(columns.values()), names=list(columns))


def frame_of(row):
    signals = {role: [row[role]] for role in CONTEXT.signals}
    return encode_frames(row["stream"], [row["sequence"]], [row["time"]], signals, row["sent"])[0]


def findings(rows, *others):
    heard = Heard()
    for message in (*others, *map(frame_of, rows)):
        heard.take(message, NOW)
    return examine("A1", heard)


def changed(**columns):
    rows = live()
    for name, change in columns.items():
        rows[name] = change(rows[name])
    return rows


def test_a_sound_signal_is_ok():
    assert [each.level for each in findings(live(), encode(CONTEXT))] == ["ok"]


@pytest.mark.parametrize(
    ("rows", "level", "message"),
    [
        (lambda: live()[:0], "problem", "gets no samples"),
        (lambda: np.delete(live(), 100), "warning", "1 of"),
        (lambda: live()[::2], "problem", "samples are missing"),
        (lambda: changed(spindle_torque=lambda v: v * np.nan), "problem", "torque has no value"),
        (lambda: changed(spindle_torque=lambda _: 3), "warning", "stays at 3"),
        (lambda: changed(z=lambda v: np.r_[np.nan, v[1:]]), "problem", "z has no value in 1 of"),
        (lambda: changed(time=lambda v: v - 3600), "warning", "control's clock is 3600.0 s behind"),
        (
            lambda: changed(time=lambda v: v + 9, sent=lambda v: v + 9),
            "warning",
            "adapter's clock is 9.0 s ahead",
        ),
        (
            lambda: np.column_stack([live(), changed(stream=lambda _: "7" * 16)]).ravel(),
            "problem",
            "two sources",
        ),
    ],
)
def test_each_fault_gives_one_finding_with_advice(rows, level, message):
    [finding] = findings(rows(), encode(CONTEXT))

    assert (finding.level, message in finding.message) == (level, True), finding
    assert finding.advice


def test_a_machine_that_has_stood_for_hours_is_not_taken_to_have_a_wrong_clock():
    rows = changed(time=lambda v: v - 36_000, spindle_speed=lambda _: 0)

    assert [each.level for each in findings(rows, encode(CONTEXT))] == ["ok"]


def test_samples_with_no_context_and_messages_that_are_not_avro_are_problems():
    [unannounced] = findings(live())
    [garbled] = findings(live()[:0], b'{"x": 1}')

    assert "no context" in unannounced.message
    assert "Avro" in garbled.message


def test_a_meter_that_rests_on_a_whole_percent_is_not_stuck():
    signals = tuple(role.replace("torque", "load") for role in CONTEXT.signals)
    rows, heard = changed(spindle_torque=lambda _: 3), Heard(replace(CONTEXT, signals=signals))
    values = {role: rows[own] for role, own in zip(signals, CONTEXT.signals, strict=True)}
    for frame in encode_frames(CONTEXT.stream, rows["sequence"], rows["time"], values, NOW):
        heard.take(frame, NOW)

    assert [each.level for each in examine("A1", heard)] == ["ok"]
