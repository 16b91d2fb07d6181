import csv
import json
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from click.testing import CliRunner

from archives import watch_and_archive
from cutwatch.admin.reports import gathering
from cutwatch.admin.reports.wording import percent
from cutwatch.api import Plant
from cutwatch.cli import main
from cutwatch.jobs.alarm_feedback import call_alarm
from cutwatch.ledger.rules import LedgerHead
from cutwatch.model.reasons import Why, in_general
from cutwatch.processors.agents.alarms import archive_alarm
from cutwatch.processors.agents.archive import archive
from cutwatch.store.sql import tables
from cutwatch.store.sql.alarms import alarm_actions
from cutwatch.store.sql.alarms.feedback import Feedback
from cutwatch.store.sql.alarms.undoing import undo
from cutwatch.store.sql.database import to_json
from parts import good_parts, part
from reaction_records import NOT_ARMED, SET, record
from receivers import alarm
from reported import alarmed, cut_at

HOUR, SECOND = timedelta(hours=1), timedelta(seconds=1)
# The night in which the clocks went back, so that it had nine hours.
NIGHT = datetime(2026, 10, 24, 22, tzinfo=ZoneInfo("Europe/Berlin")).astimezone(ZoneInfo("UTC"))
AT = ("--at", "2026-10-25T01:00")


@pytest.fixture
def report(tmp_path):
    (tmp_path / "cutwatch.toml").write_text('[plant]\ntime_zone = "Europe/Berlin"')

    def report(*arguments, status=0):
        result = CliRunner().invoke(main, ["--home", str(tmp_path), "report", *arguments])
        assert result.exit_code == status, result.output
        if "--json" in arguments:
            return [json.loads(line) for line in result.stdout.splitlines()]
        return result.output

    return report


def test_cutting_time_is_counted_once_in_its_shift_day_and_week(database, report):
    for after, seconds, why in (
        (-SECOND, 1000, None),
        (0 * SECOND, 60, None),
        (HOUR, 10, Why.LOST_SAMPLES),
        (9 * HOUR - SECOND, 30, Why.LEARNING),
        (9 * HOUR, 5000, None),
    ):
        for _ in range(2):
            archive(database, cut_at(NIGHT + after, "L1", seconds, why))

    [night] = report(*AT, "--json")

    assert (night["period"], night["end"]) == ("2026-10-24 night", "2026-10-25T06:00:00+01:00")
    assert (night["total"]["cuts"], night["total"]["watched_share"]) == (3, 0.6)
    reasons = [(each["reason"], each["share"]) for each in night["unwatched"]]
    assert reasons == [("learning", 0.3), ("lost_samples", 0.1)]
    days = report("--by", "day", "--at", "2026-10-25", "--count", "2", "--json")
    assert [day["total"]["cutting_s"] for day in days] == [1100, 5000]
    [week] = report("--by", "week", "--at", "2026-W44", "--previous", "--json")
    assert (week["period"], week["total"]["cutting_s"]) == ("2026-W43", 6100)
    assert "Cutting time watched: 60%" in report(*AT)


def test_alarms_are_counted_by_cause_with_their_answers_and_false_calls(database, report):
    made = [("L1", "overload", "T1")] * 2 + [("L1", "breakage", "T2"), ("L2", "overload", "T1")]
    first, second, broken, _ = (
        alarmed(database, NIGHT + number * HOUR, *each) for number, each in enumerate(made)
    )
    archive_alarm(database, alarm("worn", "L1", category="wear", kind="wear_warning", time=NIGHT))
    with database.write() as sql:
        for each, waited in ((first, 10), (second, 30)):
            call = Feedback(good=True, who="Ada", comment=None, time=each.time + waited * SECOND)
            call_alarm(sql, each.id, call)
        alarm_actions.acknowledge(sql, broken.id, who="Bo", now=broken.time + SECOND)
        undo(sql, broken.id, who="Bo", now=broken.time + 2 * SECOND)
        alarm_actions.acknowledge(sql, broken.id, who="Bo", now=broken.time + 500 * SECOND)
        alarm_actions.clear(sql, broken.id, who="Bo", now=broken.time + HOUR)

    [night], [own] = report(*AT, "--json"), report(*AT, "--machine", "L2", "--json")

    causes = [(x["cause"], x["alarms"], x["called_false"]) for x in night["causes"]]
    assert causes == [("overload", 3, 2), ("breakage", 1, 0)]
    names = ("answered", "unanswered", "median_answer_s", "slowest_answer_s")
    assert [night["total"][name] for name in names] == [3, 1, 30, 500]
    assert [(x["machine"], x["tool"], x["called_false"]) for x in night["crying_wolf"]] == [
        ("L1", "T1", 2)
    ]
    assert night["other_events"] == [{"kind": "wear_warning", "events": 1}]
    assert (own["total"]["alarms"], own["crying_wolf"]) == (1, [])


def test_a_machine_that_sent_nothing_is_not_reported_as_watched(database, report):
    hole = {"start": NIGHT - HOUR, "end": NIGHT + 2 * HOUR, "finding": "signal_lost"}
    head = to_json(LedgerHead(machine="=mute", end=hole["end"]))
    with database.write() as sql:
        sql.execute(tables.ledger.insert().values(machine="=mute", **hole))
        sql.execute(tables.ledger_heads.insert().values(machine="=mute", record=head))

    rows = list(csv.DictReader(report(*AT, "--csv").lstrip("\ufeff").splitlines()))

    assert [(x["table"], x["machine"], x["watched_share"], x["hole_s"]) for x in rows] == [
        ("total", "", "", "7200.0"),
        ("machines", "'=mute", "", "7200.0"),
        ("holes", "", "", "7200.0"),
    ]
    assert "No cuts (2.0 h of holes besides)" in report(*AT)


def test_mistakes_are_named(report):
    assert "no machine 'L9'" in report("--machine", "L9", status=2)
    for text in ("25.10.2026", "0001-01-01"):
        assert "no time such as" in report("--at", text, status=2)


def test_only_all_is_a_hundred_percent_and_every_reason_has_words_of_its_own():
    assert [percent(x) for x in (0, 1e-6, 0.5, 0.99999, 1)] == [
        "0%",
        "0.1%",
        "50%",
        "99.9%",
        "100%",
    ]
    assert [code for code in Why if "{" in in_general(code) or len(in_general(code)) < 5] == []


def test_operations_are_ranked_by_their_own_false_alarms_and_not_their_machines(
    database, report, monkeypatch
):
    monkeypatch.setattr(gathering, "MOST_CRYING_WOLF", 1)
    made = [("L1", "T1"), ("L1", "T2"), ("L1", "T3"), ("L2", "T4"), ("L2", "T4")]
    for number, (machine, tool) in enumerate(made):
        raised = alarmed(database, NIGHT + number * HOUR, machine, "overload", tool)
        with database.write() as sql:
            call_alarm(sql, raised.id, Feedback(good=True, who="Ada", comment=None, time=NIGHT))

    [night] = report(*AT, "--json")

    assert [(x["tool"], x["called_false"]) for x in night["crying_wolf"]] == [("T4", 2)]


def test_a_cut_that_is_judged_late_then_counts_as_watched(tmp_path, report):
    plant = Plant(tmp_path)
    watch_and_archive(plant, part("A1"))

    def shares():
        reports = report("--by", "week", "--count", "2", "--json")
        return [each["total"]["watched_share"] for each in reports if each["total"]["cuts"]]

    assert shares() == [0]
    plant.learn(good_parts("A1", 5))
    assert shares() == [1]


def test_stops_are_counted_with_the_time_that_machines_stood(database, report):
    with database.write() as sql:
        for machine, steps in (("L1", SET | {"reset": 600.007}), ("L2", NOT_ARMED)):
            fields = {"severity": "critical", "cause": "breakage", "watch": "own"}
            record(sql, alarm(machine, machine, time=NIGHT, detected=NIGHT, **fields), steps)

    [night] = report(*AT, "--json")

    figures = [night["total"][name] for name in ("stops", "would_have_stopped", "stood_s")]
    assert figures == pytest.approx([1, 1, 600])
