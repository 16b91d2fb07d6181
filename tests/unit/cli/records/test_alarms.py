import json

import pytest
from click.testing import CliRunner

from cutwatch.cli import main
from cutwatch.store.sql.alarms.outbox import DeliveryQueue, subscribe
from receivers import SECRET, alarm, link

HOOK = '[webhooks.mes]\nurl = "http://127.0.0.1/hush"\n'


@pytest.fixture
def run(tmp_path):
    def run(*arguments, status=0):
        result = CliRunner().invoke(main, ["--home", str(tmp_path), *arguments])
        assert result.exit_code == status, result.output
        if "--json" in arguments:
            return [json.loads(line) for line in result.stdout.splitlines()]
        return result.output

    return run


def test_every_cut_alarm_is_listed_while_a_flood_is_answered_as_one(run, store):
    store(alarm("a"), alarm("b"), link("lost", "signal_lost"))
    assert [line["id"] for line in run("alarms", "--json")] == ["a", "b"]
    assert [(e["id"], e["count"]) for e in run("alarms", "open", "--json")] == [
        *[("a", 2), ("lost", 1)]
    ]
    assert "a is acknowledged, with 1 folded" in run("alarms", "acknowledge", "b", "--who", "Ana")
    run("alarms", "shelve", "a", "--minutes", "30", "--why", "trial \x9b2J")
    assert "shelved until" in run("alarms", "open")
    run("alarms", "unshelve", "a")
    run("alarms", "clear", "a", "lost")
    assert "No open alarms" in run("alarms", "open")
    assert "trial ?2J" in run("alarms", "history", "a")
    assert len(run("alarms", "history", "a", "--json")) == 5
    assert len(run("alarms", "--json")) == 2


def test_an_answer_names_what_it_leaves_open(run, store):
    store(alarm("a", severity="critical"), alarm("b", severity="critical"))
    assert "b needs its own answer" in run("alarms", "clear", "a")


def test_a_machine_that_was_never_heard_of_is_not_passed_as_quiet(run, store):
    store(alarm("a"))
    for command in (["alarms"], ["alarms", "open"]):
        assert "has no machine 'a1'" in run(*command, "--machine", "a1")
        assert "has no machine" not in run(*command, "--machine", "A1")


def test_with_process_down_the_list_says_so_and_a_drop_drops_what_waits(run, store, tmp_path):
    (tmp_path / "cutwatch.toml").write_text(HOOK + f'secret = "{SECRET}"')
    store(alarm("a"))
    assert "webhooks.mes has not taken 1" in run("deliveries")
    assert run("deliveries", "drop", "webhooks.mes", "--json") == [{"events": 1}]
    assert "webhooks.mes" not in run("deliveries")
    assert "is not running" in run("deliveries")

    (tmp_path / "cutwatch.toml").write_text("")
    assert "no longer a subscriber" in run("deliveries", "resend", "webhooks.mes", status=2)
    run("deliveries", "drop", "webhooks.mes")
    assert "no subscriber is named" in run("deliveries", "resend", "webhooks.mes", status=2)


def test_a_bad_answer_changes_nothing(run, store):
    store(alarm("a"))
    assert "no alarm has the id 'b'" in run("alarms", "clear", "a", "b", status=2)
    for options in ([], ["--until", "noon"], ["--until", "2001-01-01"], ["--minutes", "1e30"]):
        run("alarms", "shelve", "a", *options, status=2)
    assert len(run("alarms", "history", "a", "--json")) == 1


def test_what_was_not_delivered_is_seen_resent_and_dropped(run, store, database):
    subscribe(database, ["mes"])
    outbox = DeliveryQueue(database, "mes")
    outbox.take(None)
    store(alarm("a"), alarm("b"))
    outbox.fill(bool)
    outbox.failed(outbox.oldest(["A1"], 1)[0], "HTTP 422", 30, None)
    listed = run("deliveries", "--json")
    assert [(each["subscriber"], each["state"]) for each in listed] == [
        *[("mes", "refused"), ("mes", "waiting")]
    ]
    assert "HTTP 422" in run("deliveries")
    assert run("deliveries", "resend", "mes", "--event", "a", "--json") == [{"events": 1}]
    assert outbox.oldest(["A1"], 1)[0].event.id == "a"
    assert run("deliveries", "drop", "mes", "--json") == [{"events": 2}]
    assert "mes has not taken" not in run("deliveries")
