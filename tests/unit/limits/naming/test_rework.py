import pytest

from cutwatch import sim
from cutwatch.limits.naming.rework import after_cut, cuts_to_redo, going_on
from cutwatch.model.part_so_far import PartSoFar
from cutwatch.model.reasons import Why, code_of
from pins import judged, pin, taught_pins


def having_made(operations, last="d", broke_off=False):
    part = PartSoFar()
    for each in operations:
        part = after_cut(part, each, met_material=True, broke_off=broke_off, goes_on=each != last)
    return part


@pytest.mark.parametrize(
    ("made", "following", "redone"),
    [
        ("abc", "a", "abc"),
        ("abcdabc", "b", "bc"),
        ("abc", "d", ""),
        ("abcd", "a", ""),
        ("abcdab", "c", ""),
        ("ddd", "d", ""),
    ],
)
def test_only_going_back_in_an_unfinished_part_is_a_restart(made, following, redone):
    assert cuts_to_redo(having_made(made), following) == tuple(redone)


def test_a_single_operation_is_made_again_once_after_it_broke_off():
    part = having_made("d", broke_off=True)
    after = after_cut(part, "d", met_material=False, broke_off=False, goes_on=False)

    assert (cuts_to_redo(part, "d"), cuts_to_redo(after, "d")) == (("d",), ())


def test_rework_ends_with_the_first_cut_that_meets_material():
    part = after_cut(having_made("abc"), "a", met_material=True, broke_off=False, goes_on=True)

    assert cuts_to_redo(part, "b") == ()


def test_a_part_is_finished_after_its_last_operation_however_many_a_trace_holds():
    assert "c" not in going_on([list("abc"), list("abcabc")])
    assert going_on([list("abc")] * 2) == {"a", "b"}


def test_a_restart_is_rework_with_no_alarm_while_a_missing_part_alarms(pin_plant):
    stream, made = pin(case="restart", tool="FINISH")
    report = judged(pin_plant, stream)
    pairs = list(zip(made.cuts, report.cuts, strict=True))

    assert report.alarms == []
    assert {cut.verdict for true, cut in pairs if true.state == "recut"} == {"unmonitored"}
    assert {true.state for true, cut in pairs if code_of(cut.why_not_ok) is Why.REWORK} == {"recut"}
    assert judged(pin_plant, pin(case="missing_part")[0]).cuts[0].verdict == "alarm"


def test_a_turret_that_had_finished_its_share_does_rework_too(plant):
    job = sim.random_job(4, turrets=2)
    plant.learn(taught_pins(job))

    report = judged(plant, pin(job=job, case="restart", tool="FINISH")[0])

    assert report.alarms == []
    assert {x.context.channel for x in report.cuts if code_of(x.why_not_ok) is Why.REWORK} == {1, 2}
