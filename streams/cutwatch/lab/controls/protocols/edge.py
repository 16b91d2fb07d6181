"""A Sinumerik Edge that publishes its recording over MQTT."""

import json
from typing import Any

import numpy as np

from cutwatch.lab.controls.control import AdapterSection, Burst, ControlOptions
from cutwatch.lab.controls.lathe import JOB
from cutwatch.lab.controls.protocols.mqtt import Gateway

EDGE_SIGNALS = (
    ("CYCLE", "Cycle"),
    ("ENC_POS|1", "X1"),
    ("ENC_POS|2", "Z1"),
    ("ENC_POS|3", "SP1"),
    ("TORQUE|3", "SP1"),
)


class EdgeRecorder:
    def __init__(self, period_s: float) -> None:
        self._period_s, self._angle = period_s, 0.0

    def header(self) -> dict[str, Any]:
        listed = [{"Name": name, "Axis": axis, "Address": name} for name, axis in EDGE_SIGNALS]
        return {"Header": {"SignalListHFData": listed, "CycleTimeMs": self._period_s * 1e3}}

    def payload(self, burst: Burst) -> dict[str, Any]:
        signals, cycles = burst.signals, burst.first + np.arange(len(burst.time))
        angle = self._angle + np.cumsum(signals["spindle_speed"]) * 6 * self._period_s
        self._angle = float(angle[-1])
        columns = (cycles, signals["x"], signals["z"], angle, signals["spindle_torque"])
        at = {"HFProbeCounter": burst.first, "Channel": 1}
        return {
            "Payload": [
                {"HFCallEvent": at | {"Path": f"/_N_MPF_DIR/{JOB.name}"}},
                {"HFBlockEvent": at | {"ActiveTool": 1}},
                {"HFData": np.column_stack(columns).round(5).tolist()},
            ]
        }


class EdgeDevice(Gateway):
    usual_period_ms, burst_ms = 2, 100

    def __init__(self, options: ControlOptions) -> None:
        super().__init__(options)
        self._recorder = EdgeRecorder(self.period_s)

    def _begin(self) -> AdapterSection:
        self._client.publish(self._topic, json.dumps(self._recorder.header()), 1, retain=True)
        self._stack.callback(self._client.publish, self._topic, retain=True)
        return {"format": "edge"}

    def _message(self, burst: Burst) -> dict[str, Any]:
        return self._recorder.payload(burst)


CONTROL = EdgeDevice
