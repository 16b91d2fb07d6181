"""A stated unit is converted or refused, and never ignored."""

import polars as pl
import pytest

from cutwatch.cutter.recording import Cutting
from cutwatch.errors import InputError
from cutwatch.traces import read_trace
from cutwatch.traces.mapping import units
from cutwatch.traces.mapping.described import Signal
from cutwatch.traces.runs.cutter_files import read_take

ROLES = ("time", "x", "spindle_speed", "spindle_torque", "x_current")


def text_with(role, name, cell="6"):
    """A trace in which the role's column has this name, and the mapping for it."""
    header = ",".join(f'"{name}"' if each == role else each for each in ROLES)
    cells = ",".join(cell if each == role else "6" for each in ROLES[1:])
    return f"{header}\n0,{cells}\n0.01,{cells}\n", {role: name}


@pytest.mark.parametrize(
    ("role", "name", "value"),
    [
        ("spindle_speed", "n [°/s]", 1),
        ("spindle_speed", "n (degrees/sec)", 1),
        ("spindle_speed", "n_deg_s", 1),
        ("spindle_speed", "n deg per s", 1),
        ("spindle_speed", "n [deg/s] main", 1),
        ("spindle_speed", "n (actual, deg/s)", 1),
        ("spindle_speed", "n [deg/s] (actual)", 1),
        ("spindle_speed", "$AA_S[1] [deg/s]", 1),
        ("spindle_speed", "n (actual)", 6),
        ("spindle_speed", "speed_s", 6),
        ("spindle_speed", "/Channel/Spindle/actSpeed [u1, 1]", 6),
        ("x", "$VA_IM[M]", 6),
        ("x", "Position (X1)", 6),
        ("x", "$VA_IM[X1] (cm)", 60),
        ("spindle_torque", "Power [kW]", 6),
        ("spindle_torque", "Torque [-]", 6),
    ],
)
def test_a_unit_is_found_wherever_the_name_has_it(save, role, name, value):
    text, mapping = text_with(role, name)

    assert read_trace(save(text), mapping).signals[role][0] == pytest.approx(value)


@pytest.mark.parametrize(
    ("role", "name"),
    [
        ("spindle_torque", "Torque (RMS)"),
        ("spindle_torque", "Moment [Nm] (Spindel)"),
        ("spindle_torque", "Load [% of rated torque]"),
        ("x_current", "Iq [A] (Axis 4)"),
        ("x_current", "Current (phase U)"),
        ("x", "X (encoder 1)"),
        ("time", "Time (elapsed)"),
    ],
)
def test_a_remark_in_brackets_is_no_unit(save, role, name):
    plain = read_trace(*_saved(save, role, "plain"))
    remarked = read_trace(*_saved(save, role, name))

    assert remarked.period_s == plain.period_s
    for each, values in plain.signals.items():
        assert list(remarked.signals[each]) == list(values)


def _saved(save, role, name):
    text, mapping = text_with(role, name)
    return save(text), mapping


@pytest.mark.parametrize(
    ("role", "name"),
    [
        ("time", "time [ticks]"),
        ("x", "x [thou]"),
        ("x", "x [0,1 mm]"),
        ("spindle_speed", "spindle_speed [Â°/s]"),
        ("spindle_speed", "spindle_speed [?/s]"),
        ("spindle_speed", "speed_inc/s"),
        ("spindle_speed", "speed [rpm] (x10)"),
        ("spindle_speed", "speed_m_min"),
        ("spindle_speed", "$AA_S[1] [inc]"),
        ("spindle_torque", "spindle_torque [kgf·m]"),
        ("x_current", "x_current (dA)"),
    ],
)
def test_a_unit_that_is_not_understood_is_refused(save, tmp_path, role, name):
    text, mapping = text_with(role, name)
    pl.read_csv(save(text)).write_parquet(tmp_path / "trace.parquet")

    for path in (save(text), tmp_path / "trace.parquet"):
        with pytest.raises(InputError, match=f"is not a unit of {role}.*; state the unit as"):
            read_trace(path, mapping)


@pytest.mark.parametrize("read", [read_trace, lambda path, m: read_take(path, Cutting(), m)])
@pytest.mark.parametrize("name", ["spindle_speed [°/s]", "speed_°/s", "speed (°/min)"])
def test_a_unit_that_windows_saved_in_one_byte_is_refused(save, name, read):
    text, mapping = text_with("spindle_speed", name)

    with pytest.raises(InputError, match=r"not UTF-8.*save the file as CSV in UTF-8"):
        read(save(text.encode("cp1252")), {"spindle_speed": "speed"})
    assert read(save(text), mapping)


def test_the_time_unit_option_stands_in_for_one_that_is_not_understood(save):
    text, _ = text_with("time", "time [ticks]")

    assert read_trace(save(text), time_unit="s").period_s == 0.01


def test_a_load_that_its_format_describes_in_an_unknown_unit_is_refused():
    with pytest.raises(InputError, match="FOOT_POUND"):
        units.factor_of("spindle_torque", Signal("Storque", "torque", unit="FOOT_POUND"))


@pytest.mark.parametrize(
    ("role", "name", "cell"),
    [("spindle_speed", "n [deg/s]", "144.000"), ("x", "x [um]", "40.000")],
)
def test_thousands_may_be_marked_in_other_small_units_too(save, role, name, cell):
    text, mapping = text_with(role, name, cell)

    with pytest.raises(InputError, match="thousands separator cannot be told"):
        read_trace(save(text), mapping)


def test_a_cutters_recording_with_such_a_speed_is_refused_too(save):
    text, _ = text_with("spindle_speed", "spindle_speed", "12.000")

    with pytest.raises(InputError, match="may be 12 or 12000"):
        read_take(save(text), Cutting())
