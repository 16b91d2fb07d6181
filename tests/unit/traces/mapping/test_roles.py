"""Mapping columns to roles, and the units in their names."""

import shlex

import pytest

from cutwatch.errors import InputError
from cutwatch.traces import read_trace

LATHE = "Time,CUT_Signal,Speed Main,Current Main,Speed Sub\n0,0,10,1,7\n8,1,20,2,7\n16,1,30,3,7\n"


def test_part_of_a_name_in_any_case(save):
    trace = read_trace(save(LATHE), {"spindle_speed": "speedmain", "spindle_current": "CURR"})
    assert {role: values[-1] for role, values in trace.signals.items()} == {
        "spindle_speed": 30,
        "spindle_current": 3,
        "cut_signal": 1,
    }


def test_whole_name_beats_a_part_and_mapping_beats_a_role_name(save):
    text = "time,x,pos,pos2,spindle_speed,spindle_load\n0,1,2,3,4,5\n0.01,1,2,3,4,5\n"
    signals = read_trace(save(text), {"z": "x", "x": "pos"}).signals
    assert (signals["z"][0], signals["x"][0]) == (1, 2)


def test_offered_line_works_when_pasted(save):
    with pytest.raises(InputError, match=r"spindle speed.*spindle load") as raised:
        read_trace(save(LATHE))
    assert "'Speed Sub'" in str(raised.value)
    words = shlex.split(str(raised.value).splitlines()[-1].partition(": ")[2])
    trace = read_trace(save(LATHE), dict(word.split("=") for word in words[1::2]))
    assert trace.signals["spindle_speed"].tolist() == [10, 20, 30]


@pytest.mark.parametrize(
    ("mapping", "message"),
    [
        ({"spindle_speed": "speed"}, "several columns: 'Speed Main', 'Speed Sub'"),
        ({"x": "ActPos"}, r"(?s)x=ActPos matches no column.*lacks a spindle speed"),
        ({"feed": "Speed Sub"}, "'feed' is not a role"),
        ({"x": "sub", "z": "sub"}, "x and z are both mapped"),
    ],
)
def test_bad_mapping(save, mapping, message):
    with pytest.raises(InputError, match=message):
        read_trace(save(LATHE), mapping)


def test_two_columns_with_a_role_name(save):
    with pytest.raises(InputError, match="x matches several"):
        read_trace(save("time,x,X,spindle_speed,spindle_load\n0,1,2,3,4\n0.01,1,2,3,4\n"))


def with_names(save, x="x", speed="spindle_speed", load="spindle_current"):
    return save(f"time,{x},{speed},{load}\n0,2,2,2\n0.01,2,2,2\n")


def test_units_are_converted(save):
    path = with_names(save, "x (inch)", "n [1/s]", "spindle_current_mA")
    signals = read_trace(path, {"spindle_speed": "n"}).signals
    assert [values[0] for values in signals.values()] == [50.8, 120, 0.002]


def test_unit_of_another_quantity_is_refused(save):
    with pytest.raises(InputError, match="m/min, which is not a unit of spindle_speed"):
        read_trace(with_names(save, speed="spindle_speed [m/min]"))


@pytest.mark.parametrize("separator", [",", ";"])
def test_sinumerik_address_is_no_unit(save, caplog, separator):
    names = [
        f"+/Nck/!SD/nckServoData{name}" for name in ("Pos [u1; 2]", "Pos [u1; 4]", "I [u1; 4]")
    ]
    text = f"time,{','.join(names)}\r\n0.000,5,1000,2\r\n0.002,6,1012,2\r\n"
    mapping = {"y": "Pos [u1; 2]", "spindle_angle": "pos[u1;4]", "spindle_current": "I [u1; 4]"}
    signals = read_trace(save(text.replace(",", separator)), mapping).signals
    assert signals["y"].tolist() == [5, 6]
    assert signals["spindle_speed"] == pytest.approx([1000, 1000])
    assert not caplog.records
