import json
from datetime import timedelta

import pytest

from cutwatch.mes import mqtt
from cutwatch.mes.notifier import notifying
from cutwatch.settings.subscribers import MqttSubscriber
from cutwatch.store.sql.alarms import alarm_actions
from cutwatch.store.sql.archive import machines
from cutwatch.store.sql.ledger import ledger_heads
from cutwatch.telemetry.clock import now
from ledgers import monitor_reports
from receivers import Mosquitto, alarm, last_on, mqtt_events
from sites import eventually


@pytest.fixture
def broker(tmp_path):
    with Mosquitto(tmp_path) as broker:
        yield broker


@pytest.fixture
def notifier(broker, database, tmp_path, monkeypatch):
    monkeypatch.setattr(ledger_heads, "OVERDUE", timedelta(hours=1))
    monitor_reports(database)

    def notifier(**options):
        section = MqttSubscriber(url=broker.url, **options)
        channel = mqtt.MqttTransport("andon", section, "plant", tmp_path, database)
        return notifying(database, {"andon": (section, channel)})

    return notifier


def state(messages, level):
    return json.loads(last_on(messages, f"cutwatch/machines/{level}/state") or "{}")


def test_a_retained_state_holds_the_next_cut_until_it_is_cleared(broker, notifier, database, store):
    name, level = "Halle 2/#1+ö\ufffe", "Halle 2%2F%231%2Bö%EF%BF%BE"
    with database.write() as connection:
        machines.claim(connection, "quiet")
    with broker.subscribed() as early:
        with notifier():
            store(alarm("a", name, severity="critical"))
            eventually(lambda: state(early, level).get("hold") and mqtt_events(early))
            with broker.subscribed() as late:
                eventually(lambda: len(late) >= 3)
                assert all(message.retain and message.qos == 1 for message in late)
                assert last_on(late, "cutwatch/status") == b"online"
                assert (state(late, level)["hold"], state(late, "quiet")["hold"]) == (True, False)
                assert state(late, level)["machine"] == name
            with database.write() as connection:
                alarm_actions.clear(connection, "a", who="Ana", now=now())
            eventually(lambda: not state(early, level)["hold"])
        eventually(lambda: last_on(early, "cutwatch/status") == b"offline")
    assert [event["data"]["change"] for event in mqtt_events(early)] == ["raised", "cleared"]
    assert {message.qos for message in early} == {1}


def test_a_filter_on_events_does_not_falsify_the_state(broker, notifier, store):
    with broker.subscribed() as messages:
        with notifier(machines=["A1"], kinds=["collision"]):
            store(alarm("other", "B2"), alarm("a"))
            eventually(lambda: state(messages, "A1").get("hold"))
        eventually(lambda: last_on(messages, "cutwatch/status") == b"offline")
    assert (mqtt_events(messages), state(messages, "B2")) == ([], {})


def test_a_broker_that_forgot_gets_every_state_again(broker, notifier, store):
    store(alarm("a"))
    with notifier():
        with broker.subscribed() as before:
            eventually(lambda: last_on(before, "cutwatch/status") == b"online")
        broker.stop()
        broker.memory.unlink()
        with broker.start().subscribed() as after:
            eventually(lambda: state(after, "A1").get("hold"))


def test_with_no_monitor_nothing_is_online_or_watched(broker, notifier, database, monkeypatch):
    def seen(status, reason):
        found = state(messages, "A1")
        expected = {"watched": not reason, "unwatched": reason, "link_lost": bool(reason)}
        return last_on(messages, "cutwatch/status") == status and expected.items() <= found.items()

    monkeypatch.setattr(mqtt, "REVIEW_S", 0.1)
    with database.write() as connection:
        machines.claim(connection, "A1")
    with broker.subscribed() as messages, notifier():
        eventually(lambda: seen(b"online", None))
        monitor_reports(database, ago_s=7200)
        eventually(lambda: seen(b"offline", "unaccounted"))
        monitor_reports(database)
        eventually(lambda: seen(b"online", None))
