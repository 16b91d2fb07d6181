"""The readers on recordings that are not part of the project."""

import numpy as np
import pytest

from cutwatch.traces import read_run_list, read_trace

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
    trace = read_trace(shared_data / "production-lathe/whole-part.csv", mapping)
    assert trace.period_s == 0.001
    assert trace.time[-1] == pytest.approx((len(trace) - 1) / 1000)
    assert set(trace.signals["cut_signal"]) == {0, 1}
