import asyncio
import socket

import paho.mqtt.client as paho
import pytest
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties, VariableByteIntegers

from cutwatch.adapters.mqtt.connector import dial
from cutwatch.adapters.mqtt.settings import MqttSettings
from cutwatch.adapters.mqtt.subscriber import Message

MESSAGES = [
    Message("a/ü", b"", False),
    Message("a/b", b"x" * 200, True),
    Message("a/c", b"y" * 20_000, False),
]


def packet(kind, body):
    return bytes([kind]) + bytes(VariableByteIntegers.encode(len(body))) + body


def published(message, number, version):
    """Every second one has QoS 1. Over MQTT 5 they have properties, as paho writes those."""
    properties = Properties(PacketTypes.PUBLISH)
    properties.UserProperty = ("name", "v" * 150)
    topic, qos = message.topic.encode(), number % 2
    body = len(topic).to_bytes(2) + topic + (number.to_bytes(2) if qos else b"")
    body += properties.pack() if version == "5" else b""
    return packet(paho.PUBLISH | qos << 1 | message.retain, body + message.payload)


def received(tmp_path, version, data, piece):
    """From a broker that sends this in pieces, and closes: the messages, its answers, the error."""

    async def listen(server):
        url = f"mqtt://127.0.0.1:{server.getsockname()[1]}"
        source = MqttSettings(protocol="mqtt", url=url, topic="a/#", period_ms=8, version=version)
        client, found = dial(source, tmp_path, "test", None), []
        with server.accept()[0] as wire, client.socket():
            wire.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            wire.recv(1000)
            wire.sendall(packet(paho.CONNACK, bytes(3 if version == "5" else 2)))
            try:
                for start in range(0, len(data), piece):
                    wire.sendall(data[start : start + piece])
                    if start + piece >= len(data):
                        wire.shutdown(socket.SHUT_WR)
                    found += await client.receive()
                while True:
                    found += await client.receive()
            except ConnectionError as error:
                client.socket().shutdown(socket.SHUT_WR)
                return found, wire.recv(1000), str(error)

    with socket.create_server(("127.0.0.1", 0)) as server:
        return asyncio.run(listen(server))


@pytest.mark.parametrize("piece", [1, 1000, 10**6])
@pytest.mark.parametrize("version", ["5", "3.1.1"])
def test_messages_arrive_whole_however_they_are_split_and_before_the_end(tmp_path, version, piece):
    data = b"".join(published(each, n, version) for n, each in enumerate(MESSAGES))

    messages, answers, error = received(tmp_path, version, data, piece)

    assert messages == MESSAGES
    assert answers == packet(paho.PUBACK, (1).to_bytes(2))
    assert "lost" in error


@pytest.mark.parametrize("damaged", [b"\x30\xff\xff\xff\xff\x01", packet(0x30, b"\0\x09a/b")])
def test_a_malformed_packet_ends_the_connection_and_costs_no_earlier_message(tmp_path, damaged):
    messages, _, error = received(tmp_path, "5", published(MESSAGES[1], 0, "5") + damaged, 1000)

    assert messages == [MESSAGES[1]]
    assert "malformed" in error
