"""Sinumerik Edge's messages, from their bytes to what is published."""

import json

import numpy as np
import pytest

from controls import EDGE, hear, linked, message, ramp
from cutwatch.adapters.mqtt.messages import MachineMessages
from cutwatch.lab.controls.protocols.edge import EdgeRecorder
from cutwatch.traces import read_trace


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
    subscriber = MachineMessages(link, source)

    for content in ({"Header": document["Header"]}, *document["Payload"]):
        subscriber.take([message(content)])

    rows = np.isin(trace.sequence - trace.sequence[0], heard.samples["sequence"])
    assert heard.events == []
    assert rows.mean() > 0.999
    for role, values in trace.signals.items():
        # Live, the first sample and the one after the recording's gap have no speed yet.
        known = ~np.isnan(live := heard.samples[role])
        assert len(live) - known.sum() == (2 if role == "spindle_speed" else 0)
        assert live[known] == pytest.approx(values[rows][known], rel=1e-5, abs=1e-3), role
    assert heard.contexts[-1].tool == "6"


def twin_header():
    axes = {1: "X1", 2: "Z1", 3: "SP1", 4: "X2", 5: "Z2", 6: "SP2"}
    listed = [{"Address": f"ENC_POS|{number}", "Axis": axis} for number, axis in axes.items()]
    listed += [{"Address": f"TORQUE|{number}", "Axis": axes[number]} for number in (3, 5, 6)]
    return {"Header": {"SignalListHFData": [{"Address": "CYCLE"}, *listed], "CycleTimeMs": 2}}


def twin_rows(rows, z2_torque=5):
    return {"HFData": [[n, 1, 2, 12 * n % 360, 3, 4, -6 * n % 360, 9, z2_torque, 7] for n in rows]}


def test_each_spindle_gets_its_speed_and_each_channel_its_events():
    tools = [{"HFProbeCounter": 0, "Channel": n, "ActiveTool": 10 * n} for n in (2, 1)]
    section = EDGE | {"map": {"c2_z": "ENC_POS|5"}}

    heard = hear(section, twin_header(), {"HFBlockEvent": tools}, twin_rows(range(100)))

    columns = ["spindle_speed", "spindle2_speed", "spindle2_torque", "c2_x", "c2_z_torque"]
    assert set(heard.samples[1:][columns].tolist()) == {(1000, -500, 7, 3, 5)}
    assert [heard.contexts[-1].of_channel(n).tool for n in (1, 2)] == ["10", "20"]


def test_a_signal_that_begins_with_null_is_taken_up_once_it_has_values():
    link, source, heard = linked(EDGE | {"map": {"c2_z": "ENC_POS|5"}})
    messages = MachineMessages(link, source)

    for content in (twin_header(), twin_rows(range(10), None), twin_rows(range(10, 20))):
        messages.take([message(content)])

    assert ["c2_z_torque" in context.signals for context in heard.contexts] == [False, True]
    assert heard.samples["c2_z_torque"][-10:].tolist() == [5] * 10
