"""Machines with no positions: how their cuts are found, told apart and judged."""

import numpy as np
import pytest

from bare_loads import IDLE, RAMP, RUN_UP, STOP, air, cut, load_stream
from cutwatch.api import Plant
from cutwatch.bus.codec import decode, encode
from cutwatch.detection.engine import Engine
from cutwatch.detection.track import Snapshot
from cutwatch.model.cut import Cut
from cutwatch.model.frames import frames_of
from cutwatch.model.reasons import Why, code_of
from cutwatch.store.sql.archive.catalogue import StoredCatalogue
from cutwatch.store.sql.database import Database
from cutwatch.telemetry.clock import now

ROUGH, SECOND, DRILL = [cut(6.0)], [cut(3.0, 22.0)], [cut(4.0, 9.0)]


def part(rough=ROUGH, second=SECOND, drill=DRILL, seed=50):
    """Two passes, a change of speed, and a drill. Nothing names a tool."""
    passes = [air(1.0), *rough, air(0.8), *second, air(0.5)]
    drilling = [(0.4, RAMP), air(1.5), *drill, air(1.0)]
    return load_stream([*RUN_UP, *passes, *drilling, *STOP], seed)


def signalled(wait_s, *stretches, seed=50):
    on_s = wait_s + sum(seconds for seconds, _ in stretches) + 0.3
    return load_stream([air(1 + wait_s), *stretches, air(1.0)], seed, signalled=(1.0, 1.0 + on_s))


@pytest.fixture(scope="module")
def lathe(tmp_path_factory):
    plant = Plant(tmp_path_factory.mktemp("lathe"))
    plant.learn(part(seed=seed) for seed in range(9))
    return plant


@pytest.fixture(scope="module")
def mill(tmp_path_factory):
    plant = Plant(tmp_path_factory.mktemp("mill"))
    plant.learn(signalled(0.3 + 0.4 * n, cut(2.0, 8.0), cut(3.0), seed=n) for n in range(9))
    return plant


def judged(plant, stream):
    [report] = plant.check([stream])
    return report, [(alarm.severity, alarm.cause) for alarm in report.alarms]


def test_cuts_are_found_in_the_load_and_ramps_are_none(lathe):
    report, _ = judged(lathe, part())

    assert report.verdict == "ok"
    assert [x.start_s for x in report.cuts] == pytest.approx([2.1, 8.9, 14.3], abs=0.05)
    assert len({each.operation for each in report.cuts}) == 3


@pytest.mark.parametrize(
    ("rough", "why"),
    [
        ([cut(2.0), air(1.5), cut(4.0)], Why.FEED_HELD),
        ([cut(12.0, 15 * 0.5**0.8)], Why.STRETCHED),
        ([cut(2.0), cut(4 / 0.7, 15 * 0.7**0.8)], Why.STRETCHED),
        ([cut(8.0)], Why.STRETCHED),
        ([cut(5.0, 15 * 1.2**0.8)], Why.ENDED_EARLY),
    ],
)
def test_a_cut_that_was_only_stretched_raises_no_alarm(lathe, rough, why):
    report, alarms = judged(lathe, part(rough))

    assert not alarms
    assert [code_of(each.why_not_ok) for each in report.cuts] == [why, None, None]


def test_a_long_feed_hold_only_warns(lathe):
    _, alarms = judged(lathe, part([cut(2.0), air(20.0), cut(4.0)]))

    assert alarms == [("warning", "unknown")]


def test_a_break_with_a_spike_is_critical_at_once(lathe):
    report, alarms = judged(lathe, part([cut(2.0), cut(0.024, 25.0), cut(4.0, 1.5)], [air(3.0)]))

    assert alarms == [("critical", "breakage")]
    assert report.alarms[0].time_s < 4.1 + 0.25


def test_a_break_with_no_spike_is_critical_as_the_machine_goes_on_in_time(lathe):
    _, alarms = judged(lathe, part(drill=[cut(2.0, 9.0), air(2.0)]))

    assert alarms == [("critical", "breakage")]


def test_an_overload_is_critical(lathe):
    assert judged(lathe, part([cut(6.0, 27.0)]))[1] == [("critical", "overload")]


@pytest.mark.parametrize(
    "missing", [{"rough": [air(6)]}, {"second": [air(3)]}, {"drill": [air(4)]}]
)
def test_a_missing_tool_is_never_ok(lathe, missing):
    assert judged(lathe, part(**missing))[0].verdict != "ok"


def test_a_recording_that_begins_in_the_material_is_not_ok(lathe):
    report, alarms = judged(lathe, load_stream([cut(4.0), air(1.0)]))

    assert (report.verdict, alarms) == ("unmonitored", [])
    assert code_of(report.cuts[0].why_not_ok) is Why.NO_CUT


def test_parts_that_follow_each_other_in_one_stream_are_all_ok(lathe):
    one = [air(1.0), *ROUGH, air(0.8), *SECOND, air(0.5), (0.4, RAMP), air(1.5), *DRILL, air(1.0)]

    report, _ = judged(lathe, load_stream([*RUN_UP, *one, *STOP] * 3))

    assert [each.verdict for each in report.cuts] == ["ok"] * 9


def test_a_recording_that_repeats_one_cut_teaches_one_operation(plant):
    repeats = [stretch for n in range(9) for stretch in (air(2.0 + n), cut(4.0))]

    [operation] = plant.learn([load_stream([*repeats, air(1.0)])]).operations

    assert operation.reference_count == 9
    assert judged(plant, load_stream([air(1), cut(4.0), air(1)], 1))[0].verdict == "ok"


@pytest.mark.parametrize("wait_s", [0.1, 7.0])
def test_cuts_are_lined_up_by_their_entry_wherever_it_lies_after_the_signal(mill, wait_s):
    assert judged(mill, signalled(wait_s, cut(2.0, 8.0), cut(3.0)))[0].verdict == "ok"


def test_a_cut_signal_with_no_load_is_a_missing_tool(mill):
    assert judged(mill, signalled(1.0, (5.0, IDLE)))[1] == [("critical", "no_contact")]


def test_a_dip_that_is_too_brief_for_a_feed_hold_warns(mill):
    stream = signalled(1.0, cut(2.0, 8.0), cut(1.5), cut(0.15, 7.0), cut(1.35))

    assert judged(mill, stream)[1] == [("warning", "unknown")]


def test_a_monitor_that_takes_over_in_mid_part_knows_which_cut_is_due(lathe):
    stream = part()
    halves = frames_of(stream.trace, stream.context.stream, 0.0, [1050])
    with Database(lathe.settings) as database:
        first, second = (Engine(StoredCatalogue(database), now) for _ in range(2))
        first.apply("old", stream.context)
        events = list(first.feed(halves.part(0, 1), np.array([first.slot("old")])))
        second.restore("old", decode(encode(first.snapshot("old")), Snapshot))
        rest = halves.part(1, len(halves.heads))
        events += second.feed(rest, np.full(len(rest.heads), second.slot("old")))

    assert [each.verdict for each in events if isinstance(each, Cut)] == ["ok"] * 3
