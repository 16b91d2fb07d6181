"""A source that is sampled once a second is judged by the load of each tool's work, by place."""

from dataclasses import replace

import pytest
from click.testing import CliRunner

from cutwatch.api import Plant
from cutwatch.cli import main
from cutwatch.model.reasons import Why
from metered import JOB, ROUGHER, good_parts, made, stream_of

PERIOD_S = 1.0


@pytest.fixture(scope="module")
def plant(tmp_path_factory):
    plant = Plant(tmp_path_factory.mktemp("log"))
    plant.learn(good_parts(PERIOD_S))
    return plant


def check(plant, seed, case="ok", **conditions):
    part = made(PERIOD_S, seed, case, **conditions)
    return part, next(plant.check([stream_of(part)]))


def roughing(report):
    return [cut for cut in report.cuts if cut.context.tool == ROUGHER]


def test_each_tools_work_is_listed_and_a_light_one_is_not_ok(plant):
    _, report = check(plant, 20)

    assert {cut.context.tool for cut in report.cuts} == {tool.name for tool in JOB.tools}
    assert [cut.verdict for cut in report.cuts if cut.context.tool == "FINISH"] == ["unmonitored"]


def test_work_is_ok_only_as_far_as_a_later_sample_shows_the_tool_sound(plant):
    endings = [roughing(check(plant, seed)[1]) for seed in range(20, 24)]

    body, rest = next(cuts for cuts in endings if len(cuts) == 2)
    assert (body.verdict, rest.why_not_ok.code) == ("ok", Why.END_UNSEEN)
    assert body.end_s == pytest.approx(rest.start_s)
    assert "under 2.0 s may have passed" in body.caveat


@pytest.mark.parametrize("case", ["hold", "override", "override_turned", "single_block"])
def test_what_an_operator_does_raises_no_alarm(plant, case):
    reports = [check(plant, seed, case, tool=ROUGHER)[1] for seed in range(30, 34)]

    assert [alarm.message for report in reports for alarm in report.alarms] == []


def test_a_broken_rougher_is_mostly_found_within_its_work_and_is_never_ok(plant):
    found = 0
    for seed in range(40, 50):
        part, report = check(plant, seed, "breakage", tool=ROUGHER)
        found += any(alarm.tool == ROUGHER for alarm in report.alarms)
        after = [cut for cut in roughing(report) if cut.end_s > part.fault.onset_s]
        assert "ok" not in {cut.verdict for cut in after}

    assert found >= 8


def test_a_missing_part_is_found_by_its_first_tool(plant):
    _, report = check(plant, 60, "missing_part")

    assert (report.alarms[0].tool, report.alarms[0].cause) == (ROUGHER, "no_contact")


def test_a_machine_that_was_never_taught_learns_from_production(tmp_path):
    *_, last = Plant(tmp_path).backtest(good_parts(PERIOD_S, 14))

    assert roughing(last)[0].verdict == "ok"


def test_with_too_few_references_to_alarm_an_overloaded_work_is_not_ok(tmp_path):
    plant = Plant(tmp_path)
    plant.learn(good_parts(PERIOD_S, 2))
    good = stream_of(made(PERIOD_S, 20))
    signals = good.trace.signals | {"spindle_load": 3 * good.trace.signals["spindle_load"]}

    usual, heavy = plant.check([good, replace(good, trace=replace(good.trace, signals=signals))])

    assert roughing(usual)[0].verdict == "ok"
    assert [cut.why_not_ok.code for cut in roughing(heavy) if cut.why_not_ok] == [Why.DIFFERS]


def test_a_work_is_given_no_place_or_feed_of_its_own(plant):
    listed = CliRunner().invoke(main, ["--home", str(plant.settings.home), "operations"]).stdout

    assert "the tool's whole work" in listed
    assert "mm/rev" not in listed


def test_its_charts_name_no_mean_that_is_shorter_than_a_sample(plant):
    [report] = plant.check([stream_of(made(PERIOD_S, 20))], curves=True)

    assert report.curves.value_name == "the load as judged"
    assert report.chart(roughing(report)[0]).value_name == "the load as judged"
