"""What the adapters' tests and benchmark share: a stand-in for Kafka, and a cable to pull."""

import asyncio
import io
import json
import time
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import fastavro
import numpy as np
import pytest
from pydantic import TypeAdapter

from cutwatch.adapters.mqtt.messages import MachineMessages
from cutwatch.adapters.publishing.link import Link
from cutwatch.adapters.publishing.outbox import Nowhere
from cutwatch.bus.codec import decode, header, schema
from cutwatch.lab.controls.control import Burst
from cutwatch.lab.controls.mosquitto import find_mosquitto
from cutwatch.model.context import Context
from cutwatch.model.roles import SIGNALS
from cutwatch.settings import Settings
from cutwatch.settings.adapters import Adapter
from sites import PATIENCE_S

FRAME = header("Frame")
ROW = np.dtype(
    [("stream", "S8"), ("sequence", "i8"), ("time", "f8"), *((role, "f4") for role in SIGNALS)]
)
TWIN = ("x", "z", "spindle_speed", "spindle_torque", "z_current")
TWIN += ("spindle2_speed", "spindle2_load", "c2_x", "c2_z", "c2_z_current")
EPOCH = 1_700_000_000.0
needs_mosquitto = pytest.mark.skipif(not find_mosquitto(), reason="Mosquitto is not installed")


class Heard(Nowhere):
    """Keeps what an adapter publishes."""

    is_trial = False

    def __init__(self):
        super().__init__()
        self.messages, self.events = [], []

    def send(self, topic, machine, values, partition=-1):
        self.messages += values

    def publish(self, event):
        self.events.append(event)

    @property
    def samples(self):
        return samples_in(self.messages)

    @property
    def frames(self):
        return frames_in(self.messages)

    @property
    def contexts(self):
        return [decode(m, Context) for m in self.messages if not m.startswith(FRAME)]

    @property
    def streams(self):
        return len(set(self.samples["stream"]))


def frames_in(messages):
    """As any Avro reader sees them, with the short forms spelled out as the schema says."""
    bodies = (io.BytesIO(each[len(FRAME) :]) for each in messages if each.startswith(FRAME))
    return [spelled_out(fastavro.schemaless_reader(body, schema("Frame"))) for body in bodies]


def spelled_out(frame):
    if isinstance(even := frame["times"], dict):
        rows = range(min(even["count"], 10**6))
        frame["times"] = [(even["first_us"] + row * even["step_us"]) / 1e6 for row in rows]
    for column in frame["columns"]:
        if isinstance(short := column["values"], dict):
            scale = [1, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6][short["decimals"] % 2**64]
            column["values"] = np.float32(np.cumsum(short["steps"]) / scale).tolist()
    return frame


def samples_in(messages):
    """A row for each sample, with NaN for the signals that its frame does not have."""
    parts = [np.empty(0, ROW)]
    for frame in frames_in(messages):
        rows = np.zeros(len(frame["times"]), ROW)
        rows[list(SIGNALS)] = np.nan
        rows["stream"], rows["time"] = frame["stream"], frame["times"]
        rows["sequence"] = frame["sequence"] + np.arange(len(rows))
        for column in frame["columns"]:
            rows[column["signal"]] = column["values"]
        parts.append(rows)
    return np.concatenate(parts)


def linked(section, home=Path(), **of_machine):
    """A machine's link, its adapter's settings, and what it publishes."""
    source, heard = TypeAdapter(Adapter).validate_python(section), Heard()
    settings = Settings(home=home, machines={"lathe": of_machine})
    return Link(heard, "lathe", source, settings), source, heard


def ramp(first, count, period_s=0.008, start=EPOCH):
    """Samples in which every value tells its own number."""
    rows = np.arange(first, first + count)
    signals = {"x": 0.01 * rows, "z": -0.02 * rows, "spindle_speed": 1000.0 + rows}
    return Burst(first, start + rows * period_s, signals | {"spindle_torque": 1.0 * rows})


MQTT = {"protocol": "mqtt", "url": "mqtt://127.0.0.1", "topic": "lathe"}
PLAIN, EDGE = MQTT | {"period_ms": 8}, MQTT | {"format": "edge"}


def message(content, retain=False):
    payload = content if isinstance(content, bytes) else json.dumps(content).encode()
    return SimpleNamespace(payload=payload, retain=retain)


def hear(section, *contents, **options):
    """What an MQTT adapter publishes for these messages."""
    link, source, heard = linked(section, **options)
    MachineMessages(link, source).take(
        [c if hasattr(c, "retain") else message(c) for c in contents]
    )
    return heard


def one(row, **changed):
    """A plain sample."""
    values = {"x": 0.01 * row, "spindle_speed": 1000, "spindle_torque": row}
    return {"time": EPOCH + 0.008 * row} | values | changed


def twin(first, count):
    """A plain message of two turrets and two spindles, in which every value tells its row."""
    rows = np.arange(first, first + count)
    signals = {role: (100.0 * number + 0.5 * rows).tolist() for number, role in enumerate(TWIN, 1)}
    return {"sequence": rows.tolist(), "time": (EPOCH + 0.008 * rows).tolist(), **signals}


async def until(probe, what="the condition"):
    deadline = time.monotonic() + PATIENCE_S
    while not (found := probe()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        await asyncio.sleep(0.02)
    return found


@asynccontextmanager
async def reading(adapter):
    task = asyncio.create_task(adapter.keep_reading())
    try:
        yield
    finally:
        task.cancel()
        with suppress(asyncio.CancelledError):
            await task


class Cable:
    """A relay to a server on loopback. Pulled, it drops its connections and takes no new ones."""

    def __init__(self):
        self._writers, self._plugged = set(), True

    async def lay(self, url):
        address = urlsplit(url)
        self._far = (address.hostname, address.port)
        self._server = await asyncio.start_server(self._relay, "127.0.0.1", 0)
        return f"{address.scheme}://127.0.0.1:{self._server.sockets[0].getsockname()[1]}"

    def pull(self):
        self._plugged = False
        for writer in self._writers:
            writer.transport.abort()
        self._writers.clear()

    def plug(self):
        self._plugged = True

    def remove(self):
        self.pull()
        self._server.close()

    async def _relay(self, near_in, near_out):
        with suppress(OSError, asyncio.CancelledError):
            far_in, far_out = await asyncio.open_connection(*self._far)
            self._writers |= {near_out, far_out}
            if not self._plugged:
                self.pull()
            await asyncio.gather(_copy(near_in, far_out), _copy(far_in, near_out))
        near_out.close()


async def _copy(reader, writer):
    try:
        while data := await reader.read(65536):
            writer.write(data)
    finally:
        writer.close()
