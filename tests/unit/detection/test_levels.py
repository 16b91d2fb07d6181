"""One tool's cuts in turn, each at a multiple of its references' 10 Nm."""

from dataclasses import replace

import numpy as np
import pytest

from cutwatch.detection.detectors.detector import KINDS
from cutwatch.detection.levels import MOST_TOOLS, after_cut, levels_of, recent_level
from cutwatch.model.context import Context
from cutwatch.model.cut import Cut, Level
from cutwatch.model.findings import Finding, FindingKind
from feeds import stopped_clock
from kernels import FEED_MM, IDLE_NM, LATHE, TICK_S, at_material

CONTEXT = Context(stream="0" * 16, period_s=TICK_S, signals=LATHE, tool="ROUGH")
WORN = np.linspace(1.0, 1.8, 17)


def cut_with(*levels, context=CONTEXT, **fields):
    span = {"start_s": 0.0, "end_s": 1.0, "start_sequence": 0, "end_sequence": 125, "length": 5.0}
    where = {"id": "cut", "machine": "lathe", "context": context, "time": stopped_clock()}
    return Cut(verdict="ok", levels=levels, **where, **span, **fields)


def level(share, signal="spindle_torque", error=0.01):
    return Level(signal=signal, load=10 * share, share=share, error=error)


def found_in_turn(shares):
    tools, found = (), []
    for share in shares:
        rig = at_material(recent_level(tools, CONTEXT))
        events = rig.run(80, FEED_MM, load=IDLE_NM + 10 * share)
        found.append(KINDS[rig.channel.seen.kind] if events else None)
        tools = after_cut(tools, cut_with(*levels_of(rig.slot, CONTEXT)))
    return found


def test_slow_wear_is_no_alarm_and_nor_is_the_fresh_edge_after_it():
    assert set(found_in_turn([*WORN, 0.9])) == {None}


def test_the_same_load_from_one_part_to_the_next_is():
    assert found_in_turn([1.0, 1.0, 1.0, 1.4]) == [None, None, None, "load_rose"]


def test_wear_alarms_at_last_however_slowly_it_comes():
    shares = np.arange(1.0, 2.5, 0.05)

    found = found_in_turn(shares)

    first = found.index("load_rose")
    assert 2.15 < shares[first] < 2.3
    assert set(found[first:]) == {"load_rose"}


def test_with_no_steps_watched_a_shallow_cut_and_a_missing_tool_are_found_at_any_recent_level():
    found = found_in_turn([0.9, 0.9, 0.7, 0.6, 0.0])

    assert found == [None, None, "load_fell", "load_fell", "load_absent"]


def test_a_tools_level_counts_from_its_second_cut_and_for_that_tool_alone():
    once = after_cut((), cut_with(level(2.0)))
    twice = after_cut(once, cut_with(level(2.0)))

    assert recent_level(once, CONTEXT) is None
    assert recent_level(twice, CONTEXT) == pytest.approx(2.0 - 0.7**2)
    assert recent_level(twice, replace(CONTEXT, tool="FINISH")) is None


def test_a_break_an_axis_and_an_unsure_level_move_nothing():
    seen = {"signal": "spindle_torque", "value": 1.0, "limit": 5.0, "time_s": 0.5, "sequence": 60}
    fell = Finding(kind=FindingKind.LOAD_FELL, detector="steps", severity="critical", **seen)
    cuts = [
        cut_with(level(0.5), findings=(fell,)),
        cut_with(level(2.0, "z_current")),
        cut_with(level(2.0, error=0.2)),
        cut_with(),
    ]

    assert [after_cut((), cut) for cut in cuts] == [()] * 4


def test_the_tool_that_cut_longest_ago_is_forgotten_first():
    tools = ()
    for number in (*range(MOST_TOOLS), 0, MOST_TOOLS):
        tools = after_cut(tools, cut_with(level(1.0), context=replace(CONTEXT, tool=str(number))))

    assert {int(each.tool) for each in tools} == set(range(MOST_TOOLS + 1)) - {1}
