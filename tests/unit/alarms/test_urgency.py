from datetime import timedelta

import pytest

from cutwatch.mes.machine_state import state_of
from cutwatch.store.sql.alarms import alarm_actions, alarm_list, alarms, open_alarms
from cutwatch.telemetry.clock import now
from receivers import alarm, link

CRITICAL = alarm("critical", severity="critical", tool="T1")
WARNING = alarm("warning", tool="T2")
WEAR = alarm("wear", category="wear", kind="wear_warning")
LOST = link("lost", "signal_lost")


@pytest.mark.parametrize(
    ("first", "second", "answer"),
    [
        (CRITICAL, WARNING, None),
        (CRITICAL, WARNING, ("acknowledge", "critical")),
        (WARNING, CRITICAL, ("shelve", "critical")),
        (WARNING, WEAR, None),
        (WEAR, WARNING, ("acknowledge", "warning")),
        (WEAR, LOST, None),
    ],
)
def test_the_console_and_mqtt_put_the_same_alarm_first(sql, first, second, answer):
    for each in (first, second):
        alarms.add(sql, each)
    if answer:
        until = [now() + timedelta(hours=1)] * (answer[0] == "shelve")
        getattr(alarm_actions, answer[0])(sql, answer[1], *until, who="Ana", now=now())

    assert open_alarms.by_machine(sql)["A1"].first.alarm.id == first.id
    assert state_of("A1", alarm_list.open_alarms(sql)).alarm == first.id
