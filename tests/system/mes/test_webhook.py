import socket
import threading
from contextlib import ExitStack
from datetime import timedelta

import pytest
from standardwebhooks import Webhook as Verifier

from cutwatch.mes import courier, policy
from cutwatch.mes.notifier import notifying
from cutwatch.store.sql.alarms import alarm_actions, deliveries
from cutwatch.store.sql.alarms.outbox import DeliveryQueue, subscribe
from cutwatch.telemetry.clock import now
from receivers import SECRET, Endpoint, alarm, escalation, first_ids, hook
from sites import eventually


@pytest.fixture
def quick(monkeypatch):
    monkeypatch.setattr(policy, "RETRY_S", (0.02,))
    for name, value in {"BEAT_S": 0.05, "PAUSE_S": 0, "LAST_CHANCE_S": 0.5}.items():
        monkeypatch.setattr(courier, name, value)


@pytest.fixture
def mes():
    with Endpoint() as endpoint:
        yield endpoint.listen()


def undelivered(database, **only):
    with database.read() as connection:
        return deliveries.undelivered(connection, **only)


def test_each_step_arrives_as_a_signed_cloud_event(database, store, mes):
    first = alarm("a", 'Dreh/ö "1"', tool="T1")
    with notifying(database, {"mes": hook(mes.url)}):
        store(first, escalation(first))
        with database.write() as connection:
            until = now() + timedelta(seconds=0.1)
            alarm_actions.shelve(connection, "a", until, who="Ana", why="trial", now=now())
        eventually(lambda: len(mes.requests) == 4)
    raised, escalated, shelved, unshelved = mes.taken()
    assert [request.headers["webhook-id"] for request in mes.requests] == mes.ids()
    assert len(set(mes.ids())) == 4
    assert mes.requests[0].headers["content-type"].startswith("application/cloudevents+json")
    assert raised.items() >= {"specversion": "1.0", "id": "a", "subject": "a"}.items()
    assert raised["source"] == "/plant/machines/Dreh%2F%C3%B6%20%221%22"
    assert raised["data"].items() >= {"id": "a", "machine": first.machine, "tool": "T1"}.items()
    assert (escalated["data"]["id"], escalated["data"]["severity"]) == ("a", "critical")
    assert (shelved["data"]["who"], shelved["data"]["why"]) == ("Ana", "trial")
    assert (unshelved["type"], unshelved["data"]["state"]) == ("cutwatch.alarm.unshelved", "raised")


def test_both_secrets_verify_during_a_change_over(database, store, mes):
    with notifying(database, {"mes": hook(mes.url, secret=f"whsec_bmV3IG9uZQ {SECRET}")}):
        store(alarm("a"))
        [request] = eventually(lambda: mes.requests)
    assert Verifier("whsec_bmV3IG9uZQ==").verify(request.body, request.headers) == request.event


def test_filters_choose_by_machine_kind_and_severity(database, store, mes):
    only = {"machines": ["A1"], "kinds": ["load_rose"], "min_severity": "critical"}
    first = alarm("a")
    with notifying(database, {"mes": hook(mes.url, **only)}):
        store(first, alarm("b", "B2", severity="critical"))
        store(alarm("c", kind="collision", severity="critical"), escalation(first))
        eventually(mes.ids)
    assert mes.ids() == ["a-escalated"]


def test_a_failing_event_holds_back_only_its_own_machine(database, store, mes, quick):
    mes.answer = lambda event: 503 if event["id"] == "a" else 204
    with notifying(database, {"mes": hook(mes.url)}):
        store(alarm("a"), alarm("b"), alarm("c", "B2"))
        eventually(lambda: mes.ids() and sum(r.status == 503 for r in mes.requests) > 2)
        assert mes.ids() == ["c"]
        mes.answer = lambda event: 200
        eventually(lambda: len(mes.ids()) == 3)
    assert mes.ids() == ["c", "a", "b"]
    assert len({request.body for request in mes.requests if request.event["id"] == "a"}) == 1


def test_a_backlog_of_several_batches_keeps_its_order_past_a_failure(database, store, mes, quick):
    names = [f"a{n}" for n in range(2 * courier.BATCH + 5)]
    store(*map(alarm, names))
    mes.answer = lambda event: 500 if len(mes.requests) == 7 else 204
    with notifying(database, {"mes": hook(mes.url)}):
        eventually(lambda: len(mes.requests) > len(names))
    assert mes.ids() == names


def test_a_hanging_or_dead_endpoint_delays_no_other(database, store, mes, quick, caplog):
    with socket.create_server(("127.0.0.1", 0)) as silent, Endpoint() as dead:
        hooks = {
            "silent": hook(f"http://127.0.0.1:{silent.getsockname()[1]}", timeout_s=60),
            "dead": hook(dead.url.replace("//", "//me:hush@") + "?token=hush"),
            "mes": hook(mes.url),
        }
        with notifying(database, hooks):
            store(*(alarm(f"a{n}", f"M{n}") for n in range(20)))
            eventually(lambda: len(mes.requests) == 20)
            assert not undelivered(database, subscriber="silent", failed_only=True)
            failed = eventually(lambda: undelivered(database, failed_only=True))
    assert (failed[0].subscriber, failed[0].error) == ("dead", "connection refused")
    assert len(undelivered(database)) == 40
    assert caplog.text.count("dead: connection refused") == 1
    assert "hush" not in caplog.text


def test_an_endpoint_that_does_not_answer_in_time_is_tried_again(database, store, mes, quick):
    release = threading.Event()
    mes.answer = lambda event: release.wait(60) and 204
    with notifying(database, {"mes": hook(mes.url, timeout_s=0.3)}):
        store(alarm("a"))
        [failed] = eventually(lambda: undelivered(database, failed_only=True))
        release.set()
        eventually(lambda: not undelivered(database))
    assert failed.error == "no answer within 0.3 s"


def test_a_redirect_is_a_failure_and_is_not_followed(database, store, mes, quick):
    mes.answer = lambda event: 307
    mes.reply_headers = {"location": "/elsewhere", "retry-after": "40"}
    with notifying(database, {"mes": hook(mes.url)}):
        store(alarm("a"))
        [failed] = eventually(lambda: undelivered(database, failed_only=True))
    assert {request.path for request in mes.requests} == {"/alarms"}
    assert "redirects are not followed" in failed.error
    assert failed.due.timestamp() >= mes.requests[0].time + 40


def test_a_refused_event_is_set_aside_and_can_be_resent(database, store, mes, quick, monkeypatch):
    monkeypatch.setattr(policy, "MOST_REFUSALS", 3)
    mes.answer = lambda event: 422 if event["id"] == "a" else 204
    with notifying(database, {"mes": hook(mes.url)}):
        store(alarm("a"), alarm("b"))
        eventually(lambda: mes.ids() == ["b"])
        [left] = undelivered(database, failed_only=True)
        assert (left.state, left.attempts, left.error) == ("refused", 3, "HTTP 422")
        mes.answer = lambda event: 204
        with database.write() as connection:
            assert deliveries.resend(connection, event_id="a") == 1
        eventually(lambda: mes.ids() == ["b", "a"])


def test_an_endpoint_that_is_gone_gets_nothing_more_until_a_person_resends(database, store, mes):
    tried = []
    mes.answer = lambda event: tried.append(event["id"]) or 410
    with notifying(database, {"mes": hook(mes.url)}):
        store(alarm("a"), alarm("b"))
        eventually(lambda: [each.state for each in undelivered(database)] == ["refused"] * 2)
        assert (tried, "410" in undelivered(database)[1].error) == (["a"], True)
        mes.answer = lambda event: 204
        with database.write() as connection:
            deliveries.resend(connection)
        store(alarm("c"))
        eventually(lambda: mes.ids() == ["a", "b", "c"])


def test_what_waits_for_its_retry_gets_a_last_chance(database, store, mes, monkeypatch):
    monkeypatch.setattr(policy, "RETRY_S", (600,))
    mes.answer = lambda event: 500
    with notifying(database, {"mes": hook(mes.url)}):
        store(alarm("a"))
        eventually(lambda: undelivered(database, failed_only=True))
        mes.answer = lambda event: 204
        store(alarm("b"))
    assert mes.ids() == ["a", "b"]


def test_a_restart_sends_what_came_meanwhile_and_a_newcomer_gets_no_history(database, store, mes):
    store(alarm("a"))
    with notifying(database, {"mes": hook(mes.url)}):
        eventually(mes.ids)
    store(alarm("b"))
    with Endpoint() as new:
        with notifying(database, {"mes": hook(mes.url), "new": hook(new.listen().url)}):
            pass
        assert (mes.ids(), new.ids()) == (["a", "b"], ["b"])


def test_several_workers_send_each_event_once_and_take_over(database, store, mes, quick):
    names = [f"a{n}" for n in range(30)]
    with ExitStack() as first:
        first.enter_context(notifying(database, {"mes": hook(mes.url)}))
        store(alarm("first"))
        eventually(mes.ids)
        with notifying(database, {"mes": hook(mes.url)}):
            store(*map(alarm, names[:15]))
            eventually(lambda: len(mes.requests) > 15)
            first.close()
            store(*map(alarm, names[15:]))
            eventually(lambda: len(mes.requests) > 30)
    assert mes.ids() == first_ids(mes.taken(), "A1") == ["first", *names]


def test_a_worker_that_lost_its_lease_is_given_no_work(database, store):
    subscribe(database, ["mes"])
    old, new = DeliveryQueue(database, "mes"), DeliveryQueue(database, "mes")
    assert old.take(None)
    beat = new.beat()
    assert old.renew() is not None
    assert not new.take(beat)
    assert new.take(new.beat())
    store(alarm("a"))
    assert (old.fill(bool), new.fill(bool)) == (set(), {"A1"})
    assert (old.renew(), old.oldest(["A1"], 9), len(new.oldest(["A1"], 9))) == (None, [], 1)
