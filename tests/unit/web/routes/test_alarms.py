import pytest

from cutwatch.processors.agents.alarms import archive_alarm
from cutwatch.store.sql.alarms import feedback
from parts import SUB_SPINDLE_TOOL, part
from receivers import alarm


def test_a_cursor_resumes_with_exactly_the_alarms_since(shop):
    first = [shop.make(part(name, "missing"))[1].id for name in ("A1", "A2", "A3")]
    one = shop.get("alarms", limit=2)
    two = shop.get("alarms", limit=2, cursor=one["cursor"])
    _, later = shop.make(part("B", "missing"))
    three = shop.get("alarms", cursor=two["cursor"])

    assert [[alarm["id"] for alarm in page["alarms"]] for page in (one, two, three)] == [
        first[:2],
        first[2:],
        [later.id],
    ]
    assert (one["more"], two["more"]) == (True, False)
    assert len(shop.get("alarms", machine=["A2", "B"], severity="critical")["alarms"]) == 2


def test_an_alarm_is_acknowledged_shelved_and_cleared_on_the_record(shop):
    _, alarm = shop.make(part("A1", "missing"))
    seen = shop.get("events")["cursor"]
    address = f"alarms/{alarm.id}"

    assert shop.client.post(f"/api/{address}/acknowledge").json()["status"]["acknowledged"]
    shop.post(f"{address}/shelve", minutes=30, who="Ada", why="trial cuts")
    shop.post(f"{address}/clear", who="Bo")
    shop.post(f"{address}/shelve", 409, minutes=30)

    steps = [(e["change"], e["who"], e["why"]) for e in shop.get("events", cursor=seen)["events"]]
    assert steps == [
        ("acknowledged", "local", None),
        ("shelved", "Ada", "trial cuts"),
        ("cleared", "Bo", None),
    ]
    assert shop.get(f"{address}/history")[-1]["change"] == "cleared"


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


def test_an_alarm_and_its_events_name_channel_signal_findings_and_cause(twin):
    [found] = [each for each in twin.get("alarms")["alarms"] if each["tool"] == SUB_SPINDLE_TOOL]
    told = twin.get(f"alarms/{found['id']}/history")[-1]["alarm"]

    for each in (found, told):
        assert (each["channel"], each["signal"], each["cause"]) == (
            2,
            "spindle2_torque",
            "breakage",
        )
        assert each["findings"][-1]["signal"] == "spindle2_torque"
