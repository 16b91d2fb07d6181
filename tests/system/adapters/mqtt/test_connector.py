"""The MQTT adapter against Mosquitto on loopback."""

import asyncio
import getpass
import json
import subprocess

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from paho.mqtt.client import Client
from paho.mqtt.publish import single

from controls import Cable, linked, needs_mosquitto, ramp, reading, until
from cutwatch.adapters.mqtt.connector import MqttConnector
from cutwatch.bus import opcua as security
from cutwatch.lab.controls.mosquitto import mosquitto
from cutwatch.lab.controls.protocols.mqtt import plain_message

pytestmark = needs_mosquitto
PLAIN = {"protocol": "mqtt", "topic": "plant/a/#", "period_ms": 8}


def publish(port, first, hostname="127.0.0.1", **options):
    content = json.dumps(plain_message(ramp(first, 10)))
    single("plant/a/samples", content, 1, hostname=hostname, port=port, **options)


async def subscribed(port, heard, **options):
    await until(lambda: publish(port, 0, **options) or len(heard.samples))


@pytest.mark.parametrize(("version", "kept"), [("5", [*range(10, 30)]), ("3.1.1", [])])
def test_machines_share_a_connection_and_a_reconnect_keeps_their_streams(version, kept):
    async def scenario(port):
        cable = Cable()
        section = PLAIN | {"url": await cable.lay(f"mqtt://127.0.0.1:{port}"), "version": version}
        (link, source, heard), other = linked(section), linked(section | {"topic": "plant/b"})
        [connector] = MqttConnector.for_machines([(link, source), other[:2]])
        async with reading(connector):
            await subscribed(port, heard)
            cable.pull()
            await until(lambda: "connection" in link.notices.problems)
            for first in (0, 10, 20):
                publish(port, first)
            cable.plug()
            await until(lambda: publish(port, 30) or heard.samples["sequence"][-1] == 39)
        cable.remove()

        assert heard.samples["spindle_torque"].tolist() == [*range(10), *kept, *range(30, 40)]
        assert (heard.streams, link.gaps) == (1, 0 if kept else 1)
        assert not other[2].messages

    with mosquitto() as port:
        asyncio.run(scenario(port))


def test_a_shared_subscription_is_heard_whole_after_a_restart_of_the_adapter():
    async def scenario(port):
        for _ in range(2):
            section = PLAIN | {"url": f"mqtt://127.0.0.1:{port}", "topic": "$share/g/plant/+/#"}
            link, source, heard = linked(section)
            async with reading(MqttConnector(link, source)):
                await subscribed(port, heard)
                for first in range(10, 60, 10):
                    publish(port, first)
                await until(lambda: publish(port, 60) or heard.samples["sequence"][-1] == 69)  # noqa: B023
            assert link.gaps == 0

    with mosquitto() as port:
        asyncio.run(scenario(port))


def test_no_request_has_more_than_eight_topics_and_each_machine_hears_its_own(monkeypatch):
    sizes, subscribe = [], Client.subscribe
    monkeypatch.setattr(Client, "subscribe", lambda c, t: sizes.append(len(t)) or subscribe(c, t))

    async def scenario(port):
        section = PLAIN | {"url": f"mqtt://127.0.0.1:{port}"}
        machines = [linked(section | {"topic": f"plant/{name}/#"}) for name in "bcdefghijklmnopqra"]
        [connector] = MqttConnector.for_machines([each[:2] for each in machines])
        async with reading(connector):
            await subscribed(port, machines[-1][2])
        return [bool(link.samples) for link, _, _ in machines]

    with mosquitto() as port:
        assert asyncio.run(scenario(port)) == [False] * 17 + [True]
    assert sizes == [8, 8, 2]


def test_tls_and_a_password_are_checked(tmp_path, monkeypatch):
    monkeypatch.setattr(security.socket, "gethostname", lambda: "localhost")
    der, key = security.own_certificate(tmp_path, "broker")
    pem, users = tmp_path / "ca.pem", tmp_path / "users"
    pem.write_bytes(x509.load_der_x509_certificate(der.read_bytes()).public_bytes(Encoding.PEM))
    subprocess.run(["mosquitto_passwd", "-c", "-b", users, "me", "hunter2"], check=True)
    lines = f"certfile {pem}\nkeyfile {key}\npassword_file {users}\nuser {getpass.getuser()}"

    async def scenario(port):
        login = {"username": "me", "password": "hunter2"}
        good = PLAIN | login | {"url": f"mqtts://localhost:{port}", "ca_file": "ca.pem"}
        causes = {"Not authorized": {"password": "hunter3"}, "not trusted": {"ca_file": None}}
        for cause, changed in causes.items():
            link, source, heard = linked(good | changed, tmp_path)
            async with reading(MqttConnector(link, source)):
                assert cause in (await until(heard.events.copy))[0].message
        link, source, heard = linked(good, tmp_path)
        async with reading(MqttConnector(link, source)):
            await subscribed(port, heard, hostname="localhost", auth=login, tls={"ca_certs": pem})

    with mosquitto(configuration=lines) as port:
        asyncio.run(scenario(port))
