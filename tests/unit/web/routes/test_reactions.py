from dataclasses import replace

import pytest

from cutwatch.settings import Settings
from cutwatch.store.sql.archive import changes
from parts import part
from reaction_records import LOST, NOT_ARMED, PLC, SET, record, status

BREAKAGE = {"machine": "A1", "cause": "breakage"}


def with_section(shop, **section):
    machines = {"A1": {"reaction": section}}
    shop.services.settings = Settings(home=shop.plant.settings.home, machines=machines)


def test_an_override_is_stored_replaced_and_removed_with_who_and_why(shop):
    with_section(shop, actions={"wear": []})
    shop.post("reactions/overrides", **BREAKAGE, tool="Drill", actions=["stop_now"], who="Ada")
    again = {"tool": "DRILL", "actions": "reject_part,change_tool", "why": "it has a sister"}
    answer = shop.post("reactions/overrides", **BREAKAGE, **again, who="Bo")

    stored, of_file = shop.get("reactions/overrides", machine="A1")
    assert (stored["actions"], stored["who"]) == (["change_tool", "reject_part"], "Bo")
    assert (of_file["cause"], of_file["source"]) == ("wear", "settings")
    assert "check the name" in answer["message"]

    shop.post("reactions/overrides/remove", **BREAKAGE, tool="drill", who="Cy")
    assert shop.get("reactions/overrides") == [of_file]
    with shop.database.read() as connection:
        removed, changed, first = changes.select(connection, limit=3)
    assert [each.who for each in (first, changed, removed)] == ["Ada", "Bo", "Cy"]
    assert changed.why == "it has a sister"
    assert changed.summary.endswith("to change_tool, reject_part")


@pytest.mark.parametrize(
    ("body", "code", "cause"),
    [
        ({"machine": "A9"}, 404, "no machine"),
        ({"operation": "nothing"}, 404, "no operation"),
        ({"actions": "halt"}, 422, "'halt' is no action"),
        ({"actions": ""}, 422, "is no action"),
        ({"cause": "rust"}, 422, "cause"),
    ],
)
def test_a_mistaken_override_is_refused(shop, body, code, cause):
    answer = shop.post("reactions/overrides", code, **BREAKAGE | {"actions": []} | body)
    assert cause in answer["detail"]
    assert shop.get("reactions/overrides") == []


def test_an_override_is_not_for_another_machines_operation(shop):
    operation = shop.get("operations", machine="A1")["operations"][0]["id"]
    shop.post("machines/B1/work", order="7")
    refused = shop.post("reactions/overrides", 422, machine="B1", operation=operation, actions=[])
    assert "is of A1" in refused["detail"]
    shop.post("reactions/overrides/remove", 404, machine="A1", operation=operation)


def test_only_an_engineer_overrides(shop):
    client, body = shop.open(sign_in=True), BREAKAGE | {"actions": []}
    answers = (
        client.post("/api/reactions/overrides", json=body, headers=shop.token(role))
        for role in ("operator", "engineer")
    )
    assert [each.status_code for each in answers] == [403, 200]


def test_the_signals_are_shown_only_while_react_reports_them(shop):
    with_section(shop, protocol="modbus", url=PLC, armed=True)
    _, alarm = shop.make(part("A1", "breakage"))
    with shop.writing() as connection:
        record(connection, alarm, SET)

    def state(**fields):
        shop.services.plcs.latest = {"A1": status("A1", **fields)} if fields else {}
        [found] = shop.get("reactions/states")
        return found

    alive, stale, never = state(actions=("stop_now",)), state(age_s=60), state()
    assert (alive["heartbeat"], alive["watching"], alive["problem"]) == (True, False, None)
    assert (alive["actions"], alive["alarms"]) == (["stop_now"], [alarm.id])
    for silent in (stale, never):
        assert (silent["armed"], silent["heartbeat"], silent["actions"][0]) == (
            True,
            None,
            "stop_now",
        )
        assert "not reporting" in silent["problem"]
    assert "out of reach: refused" in state(error="refused")["problem"]
    assert "restart it" in state(armed=False)["problem"]


def test_a_console_without_the_sections_still_shows_that_react_has_fallen_silent(shop):
    shop.services.plcs.latest = {"A1": status("A1", age_s=60)}
    assert "not reporting" in shop.get("reactions/states")[0]["problem"]

    shop.services.plcs.latest |= {"A2": status("A2")}
    assert [each["machine"] for each in shop.get("reactions/states")] == ["A2"]


def test_a_machine_that_did_not_obey_is_not_said_to_have_stood_still(shop):
    _, alarm = shop.make(part("A1", "breakage"))
    with shop.writing() as connection:
        record(connection, replace(alarm, sent=alarm.detected), SET)

    [reaction] = shop.get(f"alarms/{alarm.id}/reactions")

    assert [(step["kind"], step["delay_s"]) for step in reaction["steps"]] == [
        ("shown", 0),
        ("detected", 0),
        *SET.items(),
    ]
    assert shop.get("reactions", machine="A1") == [reaction]
    shop.get("alarms/nothing/reactions", 404)


def test_the_report_counts_calls_and_the_bad_cuts_that_raised_no_alarm(shop):
    passed, _ = shop.make(part("A1", "ok", 100))
    _, alarm = shop.make(part("A1", "breakage"))
    with shop.writing() as connection:
        record(connection, alarm, NOT_ARMED)
    shop.post(f"alarms/{alarm.id}/verdict", alarm="true")
    shop.post(f"cuts/{passed.id}/verdict", cut="bad")

    [trial] = shop.get("reactions/report")

    assert (trial["stops"]["called_true"], trial["missed"]) == (1, 1)
    assert trial["conclusion"].startswith("1 bad cut(s) raised no alarm;")
    shop.get("reactions/report", 404, machine="A9")


@pytest.mark.parametrize(("delays", "warns"), [(SET, False), (LOST, True)])
def test_an_alarms_page_says_if_its_stop_has_not_arrived(shop, delays, warns):
    _, alarm = shop.make(part("A1", "breakage"))
    with shop.writing() as connection:
        record(connection, alarm, delays)
    assert ("has not arrived" in shop.client.get(f"/alarm?id={alarm.id}").text) == warns
