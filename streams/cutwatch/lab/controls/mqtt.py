"""A gateway that publishes plain JSON, or a Sinumerik Edge that publishes its recording."""

import asyncio
import json
import os
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote, urlsplit

import numpy as np
import paho.mqtt.client as paho
from paho.mqtt.enums import CallbackAPIVersion

from cutwatch.errors import InputError
from cutwatch.lab.controls.lathe import JOB, Burst, Section
from cutwatch.lab.controls.ports import HOST, free_port

START_S = 10.0
EDGE_SIGNALS = (
    ("CYCLE", "Cycle"),
    ("ENC_POS|1", "X1"),
    ("ENC_POS|2", "Z1"),
    ("ENC_POS|3", "SP1"),
    ("TORQUE|3", "SP1"),
)


def find_mosquitto() -> str | None:
    # Debian installs it where an ordinary user's PATH does not look.
    return shutil.which("mosquitto", path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))


@contextmanager
def mosquitto(port: int = 0, configuration: str = "allow_anonymous true") -> Iterator[int]:
    """A broker on loopback for the length of the block; gives its port."""
    if not (program := find_mosquitto()):
        raise InputError("install Mosquitto, or name a running broker: --broker mqtt://HOST:PORT")
    port = port or free_port()
    # Fails if the port is taken, where the wait below would find that other server.
    socket.create_server((HOST, port)).close()
    with TemporaryDirectory() as folder:
        settings = Path(folder) / "mosquitto.conf"
        settings.write_text(f"listener {port} {HOST}\nlog_dest none\n{configuration}\n")
        with subprocess.Popen([program, "-c", settings]) as broker:
            try:
                deadline = time.monotonic() + START_S
                while not _listens(port):
                    if broker.poll() is not None or time.monotonic() > deadline:
                        raise InputError(f"Mosquitto could not listen on port {port}")
                    time.sleep(0.02)
                yield port
            finally:
                broker.terminate()


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0


def plain_message(burst: Burst) -> dict[str, Any]:
    sequence = list(range(burst.first, burst.first + len(burst.time)))
    signals = {role: values.round(4).tolist() for role, values in burst.signals.items()}
    work = {"program": JOB.name, "tool": JOB.tool}
    return {"sequence": sequence, "time": burst.time.round(4).tolist(), **signals, **work}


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


class MqttSender:
    def __init__(
        self, machine: str, broker: str | None, port: int, period_s: float, edge: bool
    ) -> None:
        self._topic = f"cutwatch/simulated/{quote(machine, safe='')}"
        self._broker, self._port, self._period_s = broker, port, period_s
        self._recorder = EdgeRecorder(period_s) if edge else None
        self._client = paho.Client(CallbackAPIVersion.VERSION2)
        self._client.max_queued_messages_set(1000)
        self._stack = ExitStack()

    async def start(self) -> Section:
        url = self._broker or f"mqtt://{HOST}:{self._stack.enter_context(mosquitto(self._port))}"
        try:
            address = urlsplit(url)
            if address.scheme != "mqtt" or "@" in url:
                raise ValueError
            self._client.connect(address.hostname or "", address.port or 1883)
        except ValueError:
            raise InputError("--broker: write it as mqtt://HOST:PORT, with no login") from None
        self._client.loop_start()
        self._stack.callback(self._client.loop_stop)
        self._stack.callback(self._client.disconnect)
        deadline = time.monotonic() + START_S
        while not self._client.is_connected():
            if time.monotonic() > deadline:
                raise InputError(f"--broker: {url} lets no one in without a login")
            await asyncio.sleep(0.01)
        section: Section = {"protocol": "mqtt", "url": url, "topic": self._topic}
        if not self._recorder:
            return section | {"period_ms": self._period_s * 1e3}
        self._client.publish(self._topic, json.dumps(self._recorder.header()), 1, retain=True)
        self._stack.callback(self._client.publish, self._topic, retain=True)
        return section | {"format": "edge"}

    async def report(self, burst: Burst) -> None:
        message = self._recorder.payload(burst) if self._recorder else plain_message(burst)
        self._client.publish(self._topic, json.dumps(message), 1)

    async def stop(self) -> None:
        self._stack.close()
