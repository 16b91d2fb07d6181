from datetime import timedelta

import pytest

from cutwatch.mes.notifier import notifying
from cutwatch.store.sql.alarms import alarm_actions
from cutwatch.telemetry.clock import now
from receivers import Endpoint, alarm, escalation, hook

WARNING = alarm("a", time=now() - timedelta(minutes=1))


BREAKAGE = escalation(WARNING, kind="load_fell", time=now(), value=0.4)


ORDERS = {
    "in order": [WARNING, BREAKAGE],
    "overtaken": [BREAKAGE, WARNING],
    "redelivered": [WARNING, BREAKAGE, WARNING, BREAKAGE, WARNING],
    "overtaken and redelivered": [BREAKAGE, WARNING, BREAKAGE, WARNING],
}


@pytest.mark.parametrize("order", ORDERS)
def test_subscribers_to_either_kind_hear_of_it_and_of_its_clearing(database, store, order):
    store(*ORDERS[order])
    with database.write() as connection:
        alarm_actions.clear(connection, "a", who="Ana", now=now())
    with Endpoint() as rose, Endpoint() as fell, Endpoint() as struck:
        endpoints = {"load_rose": rose, "load_fell": fell, "collision": struck}
        hooks = {kind: hook(each.listen().url, kinds=[kind]) for kind, each in endpoints.items()}
        with notifying(database, hooks):
            pass

    def steps(endpoint):
        return [event["data"]["change"] for event in endpoint.taken()]

    assert sorted(steps(rose)) == ["cleared", "escalated", "raised"]
    assert [step for step in steps(fell) if step != "raised"] == ["escalated", "cleared"]
    assert {(event["kind"], event["data"]["value"]) for event in fell.taken()} == {
        ("load_fell", 0.4)
    }
    assert steps(struck) == []
