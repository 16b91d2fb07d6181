"""Cuts are judged by unsigned, smoothed load meters in whole percent."""

from dataclasses import replace

import numpy as np
import pytest

from cutwatch.api import Plant
from metered import ROUGHER, good_parts, made, stream_of


@pytest.fixture(scope="module", params=(0.1, 0.02))
def line(request, tmp_path_factory):
    plant = Plant(tmp_path_factory.mktemp("meter"))
    plant.learn(good_parts(request.param))

    def check(seed, case="ok", lose=None, **conditions):
        part = made(request.param, seed, case, **conditions)
        if lose:
            signals = dict(part.trace.signals)
            for role in ("x_load", "z_load"):
                signals[role] = np.where(lose(part.trace.sequence), np.nan, signals[role])
            part = replace(part, trace=replace(part.trace, signals=signals))
        return part, next(plant.check([stream_of(part)]))

    return check


@pytest.mark.parametrize("case", ["ok", "override", "hold"])
def test_a_good_part_raises_no_alarm_as_its_spindle_brakes_or_is_cold(line, case):
    _, report = line(20, case, coldness=1.0)

    assert [alarm.message for alarm in report.alarms] == []


def test_roughing_is_ok_with_a_word_on_what_is_too_quick_to_see(line):
    _, report = line(21)

    ok = [cut for cut in report.cuts if cut.context.tool == ROUGHER and cut.verdict == "ok"]
    assert len(ok) >= 3
    assert all("under 200 ms may have passed" in cut.caveat for cut in ok)


@pytest.mark.parametrize("seed", range(30, 33))
def test_a_broken_rougher_is_found_in_its_cut(line, seed):
    part, report = line(seed, "breakage", tool=ROUGHER)

    assert part.fault.onset_s <= report.alarms[0].time_s <= part.fault.until_s + 0.2
    assert report.alarms[0].severity == "critical"


def test_a_missing_part_is_found_and_none_of_its_cuts_is_ok(line):
    _, report = line(40, "missing_part")

    assert report.alarms[0].cause == "no_contact"
    assert "ok" not in {cut.verdict for cut in report.cuts}


@pytest.mark.parametrize("phase", range(5))
def test_an_axis_reading_lost_as_a_feed_begins_raises_no_alarm_later(line, phase):
    _, report = line(21, lose=lambda sample: (sample % 5 == phase) & (sample < 150))

    assert [alarm.message for alarm in report.alarms] == []


def test_with_too_few_references_to_alarm_an_overloaded_cut_is_not_ok(tmp_path):
    plant = Plant(tmp_path)
    plant.learn(good_parts(0.1, 2))
    good = stream_of(made(0.1, 21))
    signals = good.trace.signals | {"spindle_load": 2.5 * good.trace.signals["spindle_load"]}

    reports = plant.check([good, replace(good, trace=replace(good.trace, signals=signals))])

    usual, heavy = ({x.verdict for x in r.cuts if x.context.tool == ROUGHER} for r in reports)
    assert "ok" in usual
    assert "ok" not in heavy
