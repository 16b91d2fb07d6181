"""Sinumerik Trace XML."""

import numpy as np
import pytest

from cutwatch.errors import InputError
from cutwatch.traces import inspect_trace, read_trace
from unit.traces import exports

CUT = exports.cut()
DECLARED = [(f"f{n}", name, 0.002) for n, name in enumerate(exports.SINUMERIK, 1)]
FIRST = 'time="0" f1="1" f2="2" f3="900" f4="5"'


def test_records_left_out_are_filled_in(save):
    path = save(exports.session((DECLARED, [FIRST, 'time="0.006" f4="6"', 'time="0.008" f1="3"'])))
    trace = read_trace(path)
    assert list(trace.signals["spindle_torque"]) == [5, 5, 5, 6, 6]
    assert list(trace.sequence) == [0, 1, 2, 3, 4]
    summary = inspect_trace(path)
    assert (summary.rows, [signal.last for signal in summary.signals]) == (5, [3, 2, 900, 6])


def test_slower_position_glides_and_an_unused_faster_signal_sets_only_inspects_period(save):
    declared = [("f1", "$VA_IM[X1]", 0.004), *DECLARED[1:], ("f5", "Vorschub ä", 0.001)]
    records = [FIRST, *(f'time="{0.004 * n}" f1="{1 + n}"' for n in range(1, 5))]
    path = save(exports.session((declared, records)).encode("latin-1"))
    assert list(read_trace(path).signals["x"]) == list(np.arange(1, 5.1, 0.5))
    summary = inspect_trace(path)
    assert (summary.rows, summary.period_s, summary.signals[4].name) == (17, 0.001, "Vorschub ä")


def test_frames_have_a_gap_between_them(save):
    frame = (DECLARED, [FIRST, 'time="0.002" f4="6"'])
    trace = read_trace(save(exports.session(frame, frame)))
    assert list(np.diff(trace.sequence) > 1) == [False, True, False]


def test_numbered_axes_need_a_mapping(save):
    names = [
        f"/Nck/!SD/nckServoData{n}" for n in ("ActPos1stEnc64 [u1, 1]", "ActPos1stEnc64 [u1, 4]")
    ]
    declared = [("f1", names[0], 0.002), ("f2", names[1], 0.002), ("f4", "ActCurr [u1, 4]", 0.002)]
    path = save(exports.session((declared, [FIRST, 'time="0.002" f2="8"'])))
    with pytest.raises(InputError) as error:
        read_trace(path)
    assert f"Candidates for x: '{names[0]}', '{names[1]}'" in str(error.value)
    assert "--map 'spindle_current=ActCurr [u1, 4]'" in str(error.value)
    mapping = {"x": "[u1, 1]", "spindle_angle": "64 [u1, 4]", "spindle_current": "Curr"}
    assert list(read_trace(path, mapping).signals["spindle_speed"]) == [500, 500]


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        ('time="0.002" f4="high"', r"line 10, .*'high' is not a number"),
        ('f4="1"', "line 10: this record has no time"),
        ('time="-1"', "line 10: time runs backwards"),
        ('time="99999"', "past the limit"),
    ],
)
def test_bad_record(save, record, cause):
    with pytest.raises(InputError, match=cause):
        read_trace(save(exports.session((DECLARED, [FIRST, record]))))
