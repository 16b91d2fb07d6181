import json
import threading
from concurrent.futures import ThreadPoolExecutor

from cutwatch.alarms.life_cycle import AlarmEvent
from cutwatch.bus.codec import decode
from cutwatch.bus.lag import Lag
from cutwatch.bus.sender import Sender
from cutwatch.host.plant import hosted
from cutwatch.host.roles import RoleProcess
from cutwatch.model.alarm import Alarm
from cutwatch.processors.agents.alarms import archive_alarm
from cutwatch.store.sql import tables
from cutwatch.store.sql.alarms import alarm_list, alarms
from cutwatch.store.sql.database import Database
from outage import outage, subscribe_webhook
from receivers import SECRET, Endpoint, alarm, escalation
from sites import eventually


def on_topic(site, topic, machine):
    own = (message for message in site.messages(topic) if message.key() == machine.encode())
    return [
        (
            {name: value.decode() for name, value in m.headers()},
            decode(m.value(), Alarm, AlarmEvent),
        )
        for m in own
    ]


def test_both_ways_into_sql_give_one_life_and_one_event_on_kafka(running):
    name = "mes/ö"
    live, late = alarm("mes-live", name), alarm("mes-late", name, late=True)
    sender = Sender(running.kafka)
    for record in (live, live, escalation(live)):
        sender.publish(record)
    sender.flush()
    eventually(lambda: running.rows(tables.alarms, id=live.id, severity="critical"))
    with Database(running.settings) as database, database.write() as connection:
        alarms.add(connection, late, unsent=True)
    eventually(lambda: running.rows(tables.alarms, id=late.id, unsent=False))
    with Lag(running.kafka, "process") as lag:
        lag.wait()
    running.run("alarms", "acknowledge", live.id, "--who", "Ana", "--why", "looking")

    eventually(lambda: len(on_topic(running, "alarm-events", name)) >= 4)
    steps = on_topic(running, "alarm-events", name)
    assert [(event.change, event.alarm.id, event.status.count) for _, event in steps] == [
        ("raised", live.id, 1),
        ("escalated", live.id, 1),
        ("raised", late.id, 1),
        ("acknowledged", live.id, 2),
    ]
    assert (steps[3][1].who, steps[3][1].why) == ("Ana", "looking")
    assert all(headers["ce_id"] == event.id for headers, event in steps)
    first, again, *rest = [headers for headers, _ in on_topic(running, "alarms", name)]
    assert first == again
    assert [first, *rest] == [headers for headers, _ in steps[:3]]
    expected = {
        "content-type": "application/avro",
        "ce_specversion": "1.0",
        "ce_type": "cutwatch.alarm.escalated",
        "ce_subject": live.id,
        "ce_machine": name,
        "ce_kind": "load_rose",
        "ce_severity": "critical",
    }
    assert rest[0].items() >= expected.items()


def test_a_cursor_neither_skips_nor_repeats_while_others_write(site):
    def write(machine):
        for number in range(40):
            archive_alarm(database, alarm(f"{machine}-{number}", machine))
            archive_alarm(database, alarm(f"shared-{number}", "shared"))

    read, cursor = [], None
    with Database(site.settings) as database, ThreadPoolExecutor(4) as pool:
        writers = [pool.submit(write, machine) for machine in "ABCD"]
        while True:
            finished = all(writer.done() and not writer.result() for writer in writers)
            with database.read() as connection:
                page = alarm_list.page(connection, cursor=cursor, limit=7)
            read, cursor = read + [each.alarm.id for each in page.alarms], page.cursor
            if finished and not page.more:
                break
    assert len(read) == len(set(read)) == len(site.rows(tables.alarm_events)) == 200
    assert len(site.rows(tables.alarms, folded_into=None, count=40)) == 5


def test_an_outage_and_a_killed_notifier_lose_no_alarm(site):
    outcome = outage(site, seconds=1, count=12)
    assert outcome.by_webhook == outcome.by_mqtt == outcome.sent


def test_an_alarm_of_the_batch_jobs_last_pass_is_delivered_before_the_plant_stops(
    site, monkeypatch, capfd
):
    def stop_after_an_alarm(role, stop=RoleProcess.stop):
        if role.name == "recompute":
            with Database(site.settings) as database, database.write() as connection:
                alarms.add(connection, alarm("last", late=True), unsent=True)
        stop(role)

    monkeypatch.setattr(RoleProcess, "stop", stop_after_an_alarm)
    with Endpoint() as mes:
        monkeypatch.setenv("CUTWATCH_WEBHOOK_URL", mes.listen().url)
        monkeypatch.setenv("CUTWATCH_WEBHOOK_SECRET", SECRET)
        with hosted(site.settings) as host:
            host.wait_ready(threading.Event())
        assert mes.ids() == ["last"]
    assert "limit cache" not in capfd.readouterr().err


def test_the_demo_honours_the_webhook_variables_and_no_other_subscriber(site):
    with Endpoint() as mes, Endpoint() as real:
        subscribe_webhook(site, mes.listen())
        (site.home / "cutwatch.toml").write_text(
            f'[webhooks.real]\nurl = "{real.listen().url}"\nsecret = "whsec_AAAA"\n'
        )
        with site.started("demo", "--json", ready=False) as demo:
            first = demo.stdout.readline()
            demo.terminate()
            printed = [json.loads(line) for line in (first, *demo.stdout)]
        told = [event["data"] for event in mes.taken()]
    assert all(any(data.items() >= each.items() for data in told) for each in printed)
    assert all(data["simulated"] is True for data in told)
    assert real.requests == []
