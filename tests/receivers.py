"""What stands at the MES's end in tests and benchmarks: an endpoint, a broker, and alarms."""

import base64
import json
import os
import shutil
import signal
import socket
import subprocess
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import paho.mqtt.client as paho
import pytest
from standardwebhooks import Webhook

from cutwatch.mes.webhook import WebhookTransport
from cutwatch.model.alarm import Alarm
from cutwatch.settings import subscribers
from cutwatch.telemetry.clock import now
from sites import eventually

SECRET = "whsec_" + base64.b64encode(b"a secret that only the tests use").decode()


def alarm(name, machine="A1", **fields):
    usual = {"kind": "load_rose", "severity": "warning", "message": "load rose"}
    return Alarm(id=name, machine=machine, **usual | {"time": now(), "detected": now()} | fields)


def escalation(first, **fields):
    return replace(first, severity="critical", escalated=True, **fields)


def hook(url, **options):
    """A webhook as `notifying` takes it."""
    webhook = subscribers.Webhook(url=url, **{"secret": SECRET} | options)
    return webhook, WebhookTransport(webhook, "plant", Path())


def link(name, kind, machine="A1"):
    severity = "warning" if kind == "signal_lost" else "info"
    return alarm(name, machine, category="link", kind=kind, severity=severity)


@dataclass
class Request:
    time: float
    path: str
    headers: dict
    body: bytes
    status: int

    @property
    def event(self):
        """Raises unless the signature verifies."""
        return Webhook(SECRET).verify(self.body, self.headers)


class Endpoint(ThreadingHTTPServer):
    """It holds its port from the start, and refuses connections until `listen`."""

    request_queue_size = 128

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self.server_bind()
        self.url = f"http://127.0.0.1:{self.server_address[1]}/alarms"
        self.requests = []
        self.answer = lambda event: 204
        self.reply_headers = {}
        self._listening = False

    def listen(self):
        self.server_activate()
        self._listening = True
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def taken(self, machine=None):
        events = [request.event for request in self.requests if request.status < 300]
        return [event for event in events if machine in (None, event["machine"])]

    def ids(self, machine=None):
        return [event["id"] for event in self.taken(machine)]

    def __exit__(self, *_):
        if self._listening:
            self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["content-length"]))
        arrived = time.time()
        status = self.server.answer(json.loads(body))
        self.server.requests.append(Request(arrived, self.path, dict(self.headers), body, status))
        with suppress(ConnectionError):
            self.send_response(status)
            for name, value in self.server.reply_headers.items():
                self.send_header(name, value)
            self.end_headers()

    def log_message(self, *_):
        pass


class Mosquitto:
    """A broker on a free loopback port, which keeps its sessions in `folder` while it is down."""

    def __init__(self, folder, options="allow_anonymous true\n"):
        self._program = shutil.which("mosquitto", path=os.environ["PATH"] + ":/usr/sbin")
        if not self._program:
            pytest.skip("Mosquitto is not installed")
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.url = f"mqtt://127.0.0.1:{self.port}"
        self.memory = folder / "mosquitto.db"
        self._file = folder / "mosquitto.conf"
        self._file.write_text(
            f"listener {self.port} 127.0.0.1\n{options}log_dest none\n"
            f"persistence true\npersistence_location {folder}/\n"
            # As root it would otherwise become a user who cannot write to the folder.
            "user root\n"
        )
        self._process = None

    def start(self):
        self._process = subprocess.Popen([self._program, "-c", self._file])
        eventually(self._listens, "Mosquitto")
        return self

    def reload(self):
        """Read the ACL again, and keep every connection."""
        self._process.send_signal(signal.SIGHUP)

    def stop(self):
        if self._process:
            self._process.terminate()
            self._process.wait()

    @contextmanager
    def subscribed(self, topic="#", session=""):
        """The list of what arrives. A named session outlives its connection."""
        messages, ready = [], threading.Event()
        client = paho.Client(paho.CallbackAPIVersion.VERSION2, session, clean_session=not session)
        client.on_connect = lambda *_: client.subscribe(topic, qos=1)
        client.on_subscribe = lambda *_: ready.set()
        client.on_message = lambda _, __, message: messages.append(message)
        client.reconnect_delay_set(1, 1)
        client.connect("127.0.0.1", self.port)
        client.loop_start()
        try:
            eventually(ready.is_set, "the subscription")
            yield messages
        finally:
            client.disconnect()
            client.loop_stop()

    def _listens(self):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.stop()


def mqtt_events(messages):
    return [json.loads(each.payload) for each in messages if each.topic.endswith("/events")]


def last_on(messages, topic):
    return next((each.payload for each in reversed(messages) if each.topic == topic), None)


def first_ids(events, machine):
    """In the order of their first arrival, as an MES that drops repeats has them."""
    return list(dict.fromkeys(event["id"] for event in events if event["machine"] == machine))
