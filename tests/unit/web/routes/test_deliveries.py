import pytest

from cutwatch.mes.notifier import notifying
from cutwatch.mes.transport import Transport
from cutwatch.processors.agents.alarms import archive_alarm
from cutwatch.settings.subscribers import Interest, Webhook
from cutwatch.store.sql.alarms.outbox import DeliveryQueue, subscribe
from receivers import SECRET, alarm
from sites import eventually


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

    class Unused(Transport):
        async def send(self, event):
            pytest.fail("there is no event to send")

    with notifying(shop.database, {"kafka": (Interest(), Unused())}):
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
