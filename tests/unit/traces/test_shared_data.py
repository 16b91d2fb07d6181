"""The readers on recordings that are not part of the project."""

import json
import re

import numpy as np
import pytest

from cutwatch.errors import InputError
from cutwatch.traces import inspect_trace, read_run_list, read_trace

MILL = {
    "y": "ActPos1stEnc32 [u1; 2]",
    "z": "ActPos1stEnc32 [u1; 3]",
    "spindle_angle": "ActPos1stEnc32 [u1; 4]",
    "spindle_current": "ActCurr32 [u1; 4]",
}


def test_sinumerik_mill(shared_data):
    paths = sorted(shared_data.glob("sinumerik-mill/*/*.csv"))
    assert paths
    for path in paths:
        trace = read_trace(path, MILL)
        assert (trace.period_s, trace.sequence[-1]) == (0.002, len(trace) - 1)
        assert np.abs(trace.signals["spindle_speed"] - 2109).max() < 50


def test_five_lathes(shared_data):
    runs = read_run_list(shared_data / "five-lathes/references.csv")
    assert {run.machine for run in runs} == {"A1", "A2", "A3", "A4", "B"}
    assert {read_trace(run.file).period_s for run in runs[::20]} == {0.008}


def test_production_lathe(shared_data):
    mapping = {"spindle_speed": "speed_main", "spindle_current": "current_main"}
    trace = read_trace(shared_data / "production-lathe/whole-part.csv", mapping, time_unit="ms")
    assert trace.period_s == 0.001
    assert trace.time[-1] == pytest.approx((len(trace) - 1) / 1000)
    assert set(trace.signals["cut_signal"]) == {0, 1}


def ends(path):
    summary = inspect_trace(path)
    return summary, {signal.name: (signal.first, signal.last) for signal in summary.signals}


def test_trace_xml_against_its_text(shared_data):
    path = shared_data / "formats/sinumerik-trace.xml"
    text, (summary, found) = path.read_text(), ends(path)
    declared = re.findall(r'<dataSignal .*?name="(.*?)" datapointCount="(\d+)".* id="(\w+)"', text)
    assert len(declared) == len(found)
    for name, count, attribute in declared:
        values = re.findall(rf' {attribute}="(.*?)"', text)
        assert (summary.rows, *found[name]) == (int(count), float(values[0]), float(values[-1]))


def test_edge_against_its_text(shared_data):
    path = shared_data / "formats/sinumerik-edge.json"
    document, (summary, found) = json.loads(path.read_text()), ends(path)
    rows = np.array([row for item in document["Payload"] for row in item.get("HFData", [])])
    addresses = [signal["Address"] for signal in document["Header"]["SignalListHFData"]]
    assert [found[name] for name in addresses] == list(zip(rows[0], rows[-1], strict=True))
    assert (summary.rows, summary.period_s, summary.gaps) == (len(rows), 0.002, 1)
    trace = read_trace(path)
    assert list(trace.signals["spindle_torque"]) == list(rows[:, addresses.index("TORQUE|6")])
    assert trace.changes[0].tool == "6"


def test_tncscope_against_its_text(shared_data):
    path = shared_data / "formats/tncscope.sco"
    summary, found = ends(path)
    rows = np.loadtxt(path, comments="%", delimiter=";", usecols=range(1, 6))
    names = re.findall("%NAME=(.*)", path.read_text())
    assert [found[name] for name in names] == list(zip(rows[0], rows[-1], strict=True))
    assert (summary.rows, summary.period_s) == (len(rows), 0.003)


@pytest.mark.parametrize("name", ["okuma.shdr", "haas-samples.xml", "haas-current.xml"])
def test_mtconnect_against_its_text(shared_data, name):
    path = shared_data / "formats/mtconnect" / name
    text, (_, found) = path.read_text(), ends(path)
    numeric = {key: pair for key, pair in found.items() if isinstance(pair[0], float)}
    assert len(numeric) > 3
    for key, pair in numeric.items():
        pattern = rf'(?:\|{re.escape(key)}\|| name="{re.escape(key)}"[^>]*>)([-\d.][^|<\n]*)'
        values = re.findall(pattern, text)
        assert pair == (float(values[0]), float(values[-1])), key


def test_the_okuma_is_even_and_each_tool_has_the_spindle_that_its_program_turns(shared_data):
    trace = read_trace(shared_data / "formats/mtconnect/okuma.shdr")
    assert trace.period_s == 0.35
    # The hob's first pass, whose sweeps take 300 to 390 ms.
    assert np.diff(trace.signals["z"][200:215]) == pytest.approx(-0.372, rel=0.02)
    works_on = {c.row: c.spindle for c in trace.changes if c.spindle}
    rows = trace.time.searchsorted([100, 450, 600, 3100])
    assert [works_on[max(r for r in works_on if r <= row)] for row in rows] == [3, 3, 1, 2]


def test_mtconnect_that_cannot_be_watched_says_why(shared_data):
    folder = shared_data / "formats/mtconnect"
    with pytest.raises(InputError, match="lacks a spindle load"):
        read_trace(folder / "haas-samples.xml")
    for name in ("okuma-devices.xml", "haas-probe.xml"):
        assert {"x", "spindle_speed"} < {s.role for s in inspect_trace(folder / name).signals}


def test_a_lathe_with_two_turrets(shared_data):
    trace = read_trace(shared_data / "whole-parts/twin/0000.parquet")
    assert len(trace.signals) == 12
    second = [(change.spindle, change.tool) for change in trace.changes if change.channel == 2]
    assert second == [(1, None), (None, "DRILL10"), (2, None), (None, "CCMT09T304")]
