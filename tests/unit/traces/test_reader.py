"""Further spindles and channels in a table whose columns have their roles' names."""

import json

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner

from cutwatch.cli import main
from cutwatch.errors import InputError
from cutwatch.model.roles import SIGNALS, WORK_ROLES
from cutwatch.model.signals import Change
from cutwatch.settings import Settings
from cutwatch.traces import Run, read_trace, write_trace
from cutwatch.traces.runs.streams import read_streams

TIME = {"time": [0.0, 0.002, 0.004, 0.006, 0.008, 0.01]}
FIRST = {"x": 1.0, "spindle_speed": 900.0, "spindle_torque": 2.0}
SECOND = {"c2_x": 30.0, "spindle2_speed": 600.0, "spindle2_torque": 4.0}


@pytest.fixture(params=["write_csv", "write_parquet"])
def written(request, tmp_path):
    def written(columns):
        getattr(pl.DataFrame(TIME | columns), request.param)(tmp_path / "trace")
        return tmp_path / "trace"

    return written


def test_every_role_is_read_and_written_back(written, tmp_path, caplog):
    signals = {role: 1000.0 * n + np.arange(6) for n, role in enumerate(SIGNALS, 1)}
    work = {role: ["1", "", "1", "2", "", ""] for role in WORK_ROLES}
    trace = read_trace(written(signals | work))
    assert trace.changes[-1] == Change(3, "2", 2, "2", spindle=2, channel=4)
    assert len(trace.changes) == 8
    write_trace(trace, tmp_path / "again.csv")
    for each in (trace, read_trace(tmp_path / "again.csv")):
        assert each.changes == trace.changes
        assert {r: list(v) for r, v in each.signals.items()} == {
            role: list(values) for role, values in signals.items()
        }
    assert not caplog.records


def test_units_speed_from_angle_and_slow_signals_hold_for_further_drives(written):
    further = {
        "C2 Z [inch]": [1.0, None, 2.0, None, 3.0, None],
        "c2_z_torque_Ncm": [100.0, None, 200.0, None, 300.0, None],
        "spindle3_angle (rev)": 2 + np.arange(6) * 0.02,
        "Sub": 5.0,
    }
    signals = read_trace(written(FIRST | further), {"spindle3_current": "sub"}).signals
    assert signals["c2_z"] == pytest.approx(np.arange(1, 4, 0.5) * 25.4)
    assert list(signals["c2_z_torque"]) == [1, 1, 2, 2, 3, 3]
    assert signals["spindle3_speed"] == pytest.approx([600] * 6)
    assert signals["spindle3_current"][0] == 5


def test_the_machines_entry_maps_a_further_channel_and_halves_its_diameter(written):
    entry = {"map": {"c2_x": "Lower", "c2_spindle": "Works on"}, "x_is_diameter": True}
    path = written(FIRST | {"Lower": 80.0, "Works on": 1})
    (stream,) = read_streams(
        Settings(home=path.parent, machines={"L": entry}), [Run(path, "L")], {}, None
    )
    assert stream.trace.signals["c2_x"][0] == 40
    assert stream.trace.changes == (Change(0, spindle=1, channel=2),)


def test_the_first_spindle_and_channel_may_be_numbered_too(written):
    numbered = {"c1_x": 1.0, "spindle1_speed": 900.0, "spindle1_torque": 2.0, "z": 3.0, "C1_Z": 4.0}
    signals = read_trace(written(numbered)).signals
    assert {role: values[0] for role, values in signals.items()} == FIRST | {"z": 3}


def test_a_further_channel_alone_needs_to_name_its_spindle(written):
    assert read_trace(written(SECOND | {"c2_spindle": 2})).signals.keys() == SECOND.keys()
    with pytest.raises(InputError, match=r"a spindle load \(spindle_torque"):
        read_trace(written(SECOND))


@pytest.mark.parametrize(("cell", "said"), [("5", "5"), ("0", "0"), ("1.5", "no whole number")])
def test_a_number_that_no_spindle_has_is_refused(written, cell, said):
    path = written(FIRST | SECOND | {"c2_spindle": ["1", "1", cell, "2", cell, "2"]})
    with pytest.raises(InputError, match=f"'c2_spindle' at 0.004 s holds {said}, .* 1 to 4"):
        read_trace(path)


def test_beside_one_spindle_a_column_of_that_name_may_hold_something_else(written, caplog):
    path = written(FIRST | {"Spindle": "CW", "tool": "T1"})
    assert read_trace(path).changes == (Change(0, tool="T1"),)
    assert "column 'Spindle' is left out" in caplog.text
    with pytest.raises(InputError, match="holds no whole number"):
        read_trace(path, {"spindle": "Spindle"})


@pytest.mark.parametrize(
    ("columns", "warning"),
    [
        ({"spindle": 3}, "names spindle 3, whose speed and load the trace lacks"),
        ({"spindle5_torque": 1.0, "c5_z": 1.0}, "leaves out 'spindle5_torque', 'c5_z'"),
        ({"spindle2_torque": 1.0}, "spindle 2 is not watched"),
        ({"c3_z_current": 1.0}, "channel 3 is not watched"),
        (SECOND, "no signal has the role spindle or c2_spindle"),
    ],
)
def test_what_is_not_watched_is_said(written, caplog, columns, warning):
    assert read_trace(written(FIRST | columns)).signals["spindle_torque"][0] == 2
    assert warning in caplog.text


def test_a_fifth_spindle_cannot_be_mapped(written):
    with pytest.raises(InputError, match="spindles are numbered 1 to 4"):
        read_trace(written(FIRST), {"spindle5_torque": "x"})


def test_a_further_spindle_that_cannot_be_watched_costs_only_itself(written, caplog):
    too_fast = {"spindle2_angle": np.arange(6) * 179.0 % 360, "spindle2_load": 1.0}
    assert read_trace(written(FIRST | too_fast)).signals.keys() == FIRST.keys()
    assert "record spindle2_speed, or the angle unwrapped; spindle 2 is left out" in caplog.text


def test_an_empty_axis_load_does_not_hide_another(written):
    signals = read_trace(written(FIRST | {"x_torque": np.nan, "x_current": 3.0})).signals
    assert signals.keys() == {*FIRST, "x_current"}


def test_inspect_gives_further_roles_and_a_tools_name(written):
    path = written(FIRST | SECOND | {"c2_tool": ["", "DRILL", "DRILL", "TAP", "", ""], "c5_x": 1})
    summary = json.loads(CliRunner().invoke(main, ["inspect", str(path), "--json"]).stdout)
    found = {each["role"]: (each["first"], each["last"]) for each in summary["signals"]}
    assert (found["spindle2_torque"], found["c2_tool"]) == ((4, 4), ("DRILL", "TAP"))
    assert "leaves out 'c5_x'" in summary["notes"][0]
