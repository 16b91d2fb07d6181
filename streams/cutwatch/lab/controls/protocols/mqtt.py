"""A gateway that publishes plain JSON over MQTT."""

import asyncio
import json
import time
from contextlib import ExitStack
from typing import Any
from urllib.parse import quote, urlsplit

import paho.mqtt.client as paho
from paho.mqtt.enums import CallbackAPIVersion

from cutwatch.errors import InputError
from cutwatch.lab.controls.control import AdapterSection, Burst, ControlOptions, SimulatedControl
from cutwatch.lab.controls.lathe import JOB
from cutwatch.lab.controls.mosquitto import START_S, mosquitto
from cutwatch.lab.controls.ports import HOST


def plain_message(burst: Burst) -> dict[str, Any]:
    sequence = list(range(burst.first, burst.first + len(burst.time)))
    signals = {role: values.round(4).tolist() for role, values in burst.signals.items()}
    work = {"program": JOB.name, "tool": JOB.tool}
    return {"sequence": sequence, "time": burst.time.round(4).tolist(), **signals, **work}


class Gateway(SimulatedControl):
    usual_period_ms, burst_ms = 8, 40

    def __init__(self, options: ControlOptions) -> None:
        super().__init__(options)
        self._topic = f"cutwatch/simulated/{quote(options.machine, safe='')}"
        self._broker, self._port = options.broker, options.port
        self._client = paho.Client(CallbackAPIVersion.VERSION2)
        self._client.max_queued_messages_set(1000)
        self._stack = ExitStack()

    async def start(self) -> AdapterSection:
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
        return {"protocol": "mqtt", "url": url, "topic": self._topic} | self._begin()

    async def report(self, burst: Burst) -> None:
        self._client.publish(self._topic, json.dumps(self._message(burst)), 1)

    async def stop(self) -> None:
        self._stack.close()

    def _begin(self) -> AdapterSection:
        """Publish what precedes the samples, and return the settings for their format."""
        return {"period_ms": self.period_s * 1e3}

    def _message(self, burst: Burst) -> dict[str, Any]:
        return plain_message(burst)


CONTROL = Gateway
