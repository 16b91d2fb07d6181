"""Calls and answers over the API, and what it says of deliveries."""

import pytest

from cutwatch.mes.notifier import notifying
from cutwatch.processors.agents.alarms import archive_alarm
from cutwatch.settings.subscribers import Webhook
from cutwatch.store.sql.alarms import feedback
from cutwatch.store.sql.alarms.outbox import DeliveryQueue, subscribe
from parts import part
from receivers import SECRET, Endpoint, alarm, hook
from sites import eventually


def story(shop, name):
    return [(e["change"], e["who"], e["why"]) for e in shop.get(f"alarms/{name}/history")[1:]]


def state(shop, name):
    return shop.get(f"alarms/{name}")["status"]["state"]


@pytest.mark.parametrize("side", ["alarm", "cut"])
def test_an_alarm_called_false_and_then_true_is_open_again_and_keeps_both_calls(shop, side):
    cut, raised = shop.make(part("A1", "breakage"))
    shop.post(f"alarms/{raised.id}/verdict", alarm="false", who="Ada", why="a hard spot")
    assert state(shop, raised.id) == "cleared"
    seen = shop.get("events")["cursor"]

    name, word = (raised.id, "true") if side == "alarm" else (cut.id, "bad")
    for _ in range(2):
        shop.post(f"{side}s/{name}/verdict", **{side: word}, who="Bo", why="it is broken")

    assert state(shop, raised.id) == "acknowledged"
    assert story(shop, raised.id) == [
        ("called_false", "Ada", "a hard spot"),
        ("cleared", "Ada", "a hard spot"),
        ("called_true", "Bo", "it is broken"),
        ("acknowledged", "Bo", "it is broken"),
    ]
    [told] = shop.get("events", cursor=seen)["events"]
    assert told["status"]["state"] == "acknowledged"


def test_a_true_call_reopens_no_alarm_that_was_dealt_with(shop):
    _, raised = shop.make(part("A1", "breakage"))
    shop.post(f"alarms/{raised.id}/clear", why="new insert")

    shop.post(f"alarms/{raised.id}/verdict", alarm="true")

    assert state(shop, raised.id) == "cleared"


def test_everyones_comment_on_a_call_is_kept(shop):
    cut, raised = shop.make(part("A1", "breakage"))
    good, _ = shop.make(part("A1"))

    shop.post(f"alarms/{raised.id}/verdict", alarm="true", who="Ada", why="one")
    shop.post(f"alarms/{raised.id}/verdict", alarm="true", who="Bo", why="two")
    shop.post(f"cuts/{cut.id}/verdict", cut="bad", who="Cy", why="three")
    for who in ("Ada", "Bo"):
        shop.post(f"cuts/{good.id}/verdict", cut="bad", who=who, why=f"{who} measured it")

    calls = [step[1:] for step in story(shop, raised.id) if step[0] == "called_true"]
    assert calls == [("Ada", "one"), ("Bo", "two"), ("Cy", "three")]
    with shop.database.read() as connection:
        kept = [call.comment for call in feedback.all_of(connection, good.id)]
    assert kept == ["Ada measured it", "Bo measured it"]


def test_a_call_on_a_folded_alarm_holds_for_it_alone(shop):
    archive_alarm(shop.database, *map(alarm, "abc"))

    shop.post("alarms/b/verdict", alarm="false")

    assert [state(shop, name) for name in "abc"] == ["raised", "cleared", "raised"]


@pytest.mark.parametrize(("answer", "body"), [("clear", {}), ("verdict", {"alarm": "false"})])
def test_answering_a_hard_spot_leaves_the_breakage_that_followed_it(shop, answer, body):
    _, nuisance = shop.make(part("A1", "inclusion", 101))
    _, real = shop.make(part("A1", "breakage", 101))

    shop.post(f"alarms/{nuisance.id}/{answer}", **body)

    assert [each["id"] for each in shop.get("alarms", state="raised", folded=False)["alarms"]] == [
        real.id
    ]


def test_a_missing_tools_flood_is_cleared_at_once(shop):
    first, *_ = [shop.make(part("A1", "missing", seed))[1] for seed in range(100, 104)]

    assert shop.post(f"alarms/{first.id}/clear")["status"]["count"] == 4


def test_several_alarms_are_cleared_together_or_not_at_all(shop):
    archive_alarm(shop.database, *(alarm(name, severity="critical") for name in "abc"))

    shop.post("alarms/clear", 404, alarms=["a", "none"])
    assert state(shop, "a") == "raised"
    shop.post("alarms/clear", alarms=["a", "b"], who="Ada")

    assert [state(shop, name) for name in "abc"] == ["cleared", "cleared", "raised"]


@pytest.mark.parametrize("path", ["alarms", "exports/alarms.csv"])
def test_a_kind_that_cannot_match_is_refused(shop, path):
    assert "'load_fel' is not one of" in shop.get(path, 422, kind="load_fel")["detail"]
    shop.get(path, 422, kind="load_fell", category="link")


def configure(shop, **filters):
    webhook = Webhook(url="http://127.0.0.1/alarms", secret=SECRET, **filters)
    shop.services.settings = shop.services.settings.model_copy(
        update={"webhooks": {"mes": webhook}}
    )


@pytest.mark.parametrize("has_run", [True, False])
def test_with_process_down_waiting_events_are_listed_by_each_filter(shop, has_run):
    configure(shop, kinds=["load_fell"])
    if has_run:
        subscribe(shop.database, ["kafka", "webhooks.mes"])
    assert "Nothing is queued" not in shop.client.get("/deliveries").text
    archive_alarm(shop.database, alarm("a"), alarm("b", kind="load_fell"))

    for _ in range(2):
        found = shop.get("deliveries")
        assert (found["backlog"], found["delivering"]) == ({"kafka": 2, "webhooks.mes": 1}, False)
        assert [each["event"]["id"] for each in found["deliveries"]] == ["a", "b", "b"]
        resent = shop.post("deliveries/resend", subscriber="webhooks.mes")
        assert resent["count"] == 1
        assert "not running" in resent["message"]
    assert len(shop.get("deliveries", after=2, after_subscriber="kafka")["deliveries"]) == 1


def test_nothing_is_queued_is_said_only_while_process_delivers(shop):
    def says_so():
        return "Nothing is queued" in shop.client.get("/deliveries").text

    with Endpoint() as mes, notifying(shop.database, {"kafka": hook(mes.listen().url)}):
        eventually(says_so)
    assert not says_so()


@pytest.mark.parametrize("name", ["webhooks.gone", "webhooks"])
def test_nothing_is_sent_again_to_a_subscriber_that_is_gone(shop, name):
    subscribe(shop.database, [name])
    archive_alarm(shop.database, alarm("a"))
    outbox = DeliveryQueue(shop.database, name)
    outbox.take(None)
    outbox.fill(bool)
    outbox.release()
    subscribe(shop.database, ["kafka"])

    for which in ({"subscriber": name}, {}):
        assert "no longer a subscriber" in shop.post("deliveries/resend", 409, **which)["detail"]
    assert shop.get("deliveries")["subscribers"][name] == "removed"
    shop.post("deliveries/resend", 404, subscriber="webhooks.never")
    shop.get("deliveries", 404, subscriber="webhooks.never")
