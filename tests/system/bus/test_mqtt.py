"""What a broker's ACL denies is not delivered."""

import socket
import threading

import pytest

from cutwatch.mes import mqtt, policy
from cutwatch.mes.notifier import notifying
from cutwatch.settings.subscribers import MqttSubscriber
from cutwatch.store.sql.alarms import deliveries
from ledgers import monitor_reports
from receivers import Mosquitto, alarm, last_on, mqtt_events
from sites import eventually


def notifier(url, database, home):
    section = MqttSubscriber(url=url)
    channel = mqtt.MqttTransport("andon", section, "plant", home, database)
    return notifying(database, {"andon": (section, channel)})


def undelivered(database):
    with database.read() as connection:
        return deliveries.undelivered(connection, failed_only=True)


@pytest.fixture
def guarded(tmp_path):
    """Gives a broker that denies one topic."""
    acl = tmp_path / "acl"
    broker = Mosquitto(tmp_path, f"allow_anonymous true\nacl_file {acl}\n")

    def deny(topic):
        acl.write_text(f"topic readwrite #\ntopic deny {topic}\n")
        return broker.start()

    yield deny
    broker.stop()


def test_a_denied_event_waits_until_it_is_allowed(guarded, database, store, tmp_path, monkeypatch):
    monkeypatch.setattr(policy, "RETRY_S", (0.1,))
    broker = guarded("cutwatch/machines/A1/events")
    with broker.subscribed(session="mes") as messages, notifier(broker.url, database, tmp_path):
        store(alarm("a"), alarm("b", "B2"))
        [denied] = eventually(lambda: undelivered(database))
        eventually(lambda: mqtt_events(messages))
        assert (denied.event.id, denied.state) == ("a", "retrying")
        assert denied.error.endswith("cutwatch/machines/A1/events: Not authorized")

        (tmp_path / "acl").write_text("topic readwrite #\n")
        broker.reload()
        eventually(lambda: "a" in [event["id"] for event in mqtt_events(messages)])
    assert undelivered(database) == []


def test_no_status_vouches_for_a_denied_state(guarded, database, store, tmp_path, caplog):
    monitor_reports(database)
    broker = guarded("cutwatch/machines/A1/state")
    store(alarm("a"))
    with broker.subscribed() as messages, notifier(broker.url, database, tmp_path):
        eventually(lambda: mqtt_events(messages) and last_on(messages, "cutwatch/status"))
    assert {each.payload for each in messages if each.topic == "cutwatch/status"} == {b"offline"}
    assert caplog.text.count("denies publishing to cutwatch/machines/A1/state") == 1


def test_a_broker_that_refuses_version_5_is_asked_again_in_3_1_1(database, tmp_path, caplog):
    versions = []

    def answer():
        for return_code in (1, 0):
            with listener.accept()[0] as peer:
                versions.append(peer.recv(1024).partition(b"MQTT")[2][0])
                peer.sendall(bytes([0x20, 2, 0, return_code]))
                peer.recv(1024)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=answer, daemon=True).start()
        with notifier(f"mqtt://127.0.0.1:{listener.getsockname()[1]}", database, tmp_path):
            eventually(lambda: "lacks MQTT 5" in caplog.text)
    assert versions == [5, 4]
