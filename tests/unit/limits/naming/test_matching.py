from dataclasses import replace
from types import SimpleNamespace

import pytest

from cutwatch import sim
from cutwatch.limits.naming import matching
from cutwatch.limits.naming.matching import match
from cutwatch.model.cut import CutOrder, Signature
from cutwatch.model.limits import Limits
from cutwatch.model.reasons import Why, code_of
from pins import PIN, at_speed, judged, only, operations, pin, taught_pins, tool_of, with_moves

THREADER, SMALL_DRILL = tool_of("THREAD"), tool_of("DRILL", last=True)
ASTRAY = {Why.OFF_PATH, Why.PAST_END, Why.ENDED_EARLY}


@pytest.fixture(scope="module")
def usual(pin_plant):
    return operations(judged(pin_plant, pin()[0]))


def test_each_true_cut_is_listed_once_and_each_thread_pass_has_its_own_limits(pin_plant):
    stream, made = pin()
    cuts = judged(pin_plant, stream).cuts
    passes = [cut.operation for cut in cuts if cut.context.tool == THREADER]

    assert [cut.context.tool for cut in cuts] == [cut.tool for cut in made.cuts]
    assert all(cut.operation for cut in cuts)
    assert len(set(passes)) == len(passes) > 3


@pytest.mark.parametrize(
    "conditions",
    [
        {"edges": {THREADER: sim.EdgeState(x_offset_mm=-0.09)}},
        {"edges": {SMALL_DRILL: sim.EdgeState(z_offset_mm=-3.0)}},
        {"case": "single_block", "tool": "FINISH"},
        {"case": "hold", "tool": "FINISH"},
        {"case": "override_turned", "tool": "FINISH"},
        {"case": "optional_stop"},
        *({"case": "override", "seed": seed} for seed in range(101, 105)),
    ],
    ids=str,
)
def test_no_offset_and_nothing_that_an_operator_does_renames_a_cut(pin_plant, usual, conditions):
    report = judged(pin_plant, pin(**conditions)[0])

    assert operations(report) == usual
    assert ASTRAY.isdisjoint(code_of(cut.why_not_ok) for cut in report.cuts)


@pytest.mark.parametrize("share", [0.5, 1.2])
def test_nor_does_a_spindle_override(pin_plant, usual, share):
    [use] = (use for use in PIN.uses if use.tool.name == SMALL_DRILL)
    job = at_speed(PIN, SMALL_DRILL, share * use.moves[0].speed.rpm_at(0.0))

    assert operations(judged(pin_plant, pin(job=job)[0])) == usual


def test_a_reground_drill_among_the_taught_parts_makes_no_new_operations(plant):
    job, reground = only(SMALL_DRILL), {SMALL_DRILL: sim.EdgeState(z_offset_mm=-2.8)}

    learned = plant.learn([*taught_pins(job, 2), pin(3, job, edges=reground)[0]])

    assert {each.reference_count for each in learned.operations} == {3}


def test_a_similar_job_borrows_from_the_lathe_that_made_it_under_another_work_offset(plant):
    job, other = only("ROUGH", "FINISH"), sim.random_centre(2)
    # Its finishing cut begins just as the job's does.
    shorter = with_moves(job, "", lambda move: replace(move, z=max(move.z, -15.0)))
    plant.learn(taught_pins(job) + taught_pins(shorter, machine="other", centre=other))

    stream, made = pin(job=job, machine="other", centre=other)
    *_, finishing = cuts = judged(plant, stream).cuts

    assert len(cuts) == len(made.cuts)
    assert all(cut.source_machines for cut in cuts)
    assert finishing.source_machines == ("lathe",)


def hole(x, y, **fields):
    usual = {"direction": (0.0, 0.0, -1.0), "speed_rpm": 3000.0, "feed_mm_rev": 0.1}
    return Signature(start=(x, y, 2.0), **usual | fields)


def limits_of(signature):
    names = {"operation": str(signature.start), "scope": "", "machine": "mill"}
    return Limits(**names, version=1, signature=signature, calibration=None)


def test_an_operation_that_was_stored_with_no_order_is_found_by_its_start():
    known = [limits_of(hole(x, 0.0)) for x in (0.0, 0.15)]
    cut = hole(0.15, 0.0, order=CutOrder(number=1, from_first=(0.15, 0.0, 0.0), crowded=True))

    assert match(cut, known, programmed=False, any_offset=False).limits is known[1]


def test_limits_whose_order_was_miscounted_beat_an_untaught_operation_with_another_feed():
    cut = hole(0.0, 0.0, order=CutOrder(number=0, from_first=(0.0, 0.0, 0.0)))
    joined = replace(cut, order=CutOrder(number=1, from_first=(0.0, 0.0, 7.5)))
    taught = replace(limits_of(joined), curve=SimpleNamespace(references=9))
    slower = limits_of(replace(cut, feed_mm_rev=0.7 * cut.feed_mm_rev))

    assert match(cut, [slower, taught], programmed=True, any_offset=False).limits is taught


def test_the_speed_of_a_spindle_that_is_still_on_its_way_names_nothing():
    known, early = [limits_of(hole(0.0, 0.0))], hole(0.0, 0.0, speed_rpm=1000.0)

    assert match(early, known, programmed=False, any_offset=False) is None
    assert match(replace(early, ramping=True), known, programmed=False, any_offset=False)


def test_a_hole_among_3000_is_compared_only_with_its_neighbours(monkeypatch):
    known = [limits_of(hole(10.0 * x, 10.0 * y)) for x in range(60) for y in range(50)]
    compared, difference = [], matching.Difference
    monkeypatch.setattr(matching, "Difference", lambda *x: compared.append(x) or difference(*x))

    found = match(hole(300.0, 200.0), known, programmed=False, any_offset=False)

    assert (found.limits.signature.start[:2], len(compared)) == ((300.0, 200.0), 1)
