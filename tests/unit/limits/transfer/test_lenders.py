import math
import random
from dataclasses import replace

import pytest

from cutwatch.limits.naming.matching import match
from cutwatch.limits.naming.operations import scope_of
from cutwatch.limits.transfer import lenders
from cutwatch.limits.transfer.lenders import MOST_ASKED, Scope
from cutwatch.limits.transfer.marks import TAUGHT, clues_to, marks_of
from cutwatch.limits.transfer.sources import calibration_id, choose
from cutwatch.model.cut import LongestCut
from cutwatch.traces.plans import program_from_text
from parts import FACING, part

CONTEXT = replace(part("A1").context, program_digest=None)
PLANNED = replace(program_from_text(FACING.program, "job.mpf").features[0], depth_mm=1.0)
SIZE = 10 * MOST_ASKED


class Fleet:
    """Copies of A1 and its one cut. Many have the same drive, and half are of one gain group."""

    def __init__(self, catalogue):
        [self.limits_of_a1] = catalogue.limits(scope_of("A1", part("A1").context))["A1"]
        self._a1, self._random = catalogue.machine("A1"), random.Random(0)
        self.machines, self.scope, self.looked_up = {}, Scope(), set()

    def lathe(self, name, heavier=None):
        draw, [fitted] = self._random, self._a1.calibrations
        heavier = heavier or draw.choice([1.0, 1.0, draw.uniform(1.0, 1.3)])
        fitted = replace(fitted, inertia_taps=tuple(heavier * x for x in fitted.inertia_taps))
        self.machines[name] = replace(
            self._a1,
            name=name,
            calibrations=(fitted,),
            healthy=heavier > 1.3 or draw.random() > 0.3,
            gain_group=draw.choice([None, "A1"]),
            gain=draw.uniform(0.97, 1.03),
        )
        return self.machines[name]

    def add(self, name, heavier=None, **changes):
        machine = self.lathe(name, heavier)
        own = {"machine": name, "calibration": calibration_id(machine.calibrations[0])}
        limits = replace(self.limits_of_a1, operation=name, **own, **changes)
        self.scope = self.scope.updated({name: [limits]}, [machine])

    def chosen(self, target, signature=None, feature=None):
        self.looked_up.clear()
        signature = signature or self.limits_of_a1.signature
        return choose(self, target, CONTEXT, signature, False, feature)

    def machine(self, name):
        self.looked_up.add(name)
        return self.machines[name]

    def limits(self, scope):
        return self.scope


@pytest.fixture
def fleet(catalogue):
    return Fleet(catalogue)


@pytest.mark.parametrize(
    ("made", "asked", "watch"),
    [
        (None, None, "borrowed"),
        (PLANNED, PLANNED, "borrowed"),
        (PLANNED, replace(PLANNED, depth_mm=1.4), "scaled"),
    ],
)
def test_a_few_machines_are_asked_and_give_what_all_would(fleet, monkeypatch, made, asked, watch):
    for number in random.Random(1).sample(range(SIZE), SIZE):
        fleet.add(f"lathe-{number}", feature=made)
    targets, choices = [fleet.lathe(f"new-{number}") for number in range(10)], []
    for target in targets:
        choices.append(fleet.chosen(target, feature=asked))
        assert len(fleet.looked_up) <= 2 * (MOST_ASKED + 1)
    assert {choice.watch for choice in choices} == {watch}

    # As `check` has them: read all at once, and in another order.
    fleet.scope = Scope(sorted(fleet.scope.items()))
    assert [fleet.chosen(target, feature=asked) for target in targets] == choices
    monkeypatch.setattr(lenders, "MOST_ASKED", SIZE)
    assert [fleet.chosen(target, feature=asked) for target in targets] == choices


def test_the_one_machine_that_has_a_planned_cut_lends_it_though_it_is_the_least_similar(fleet):
    for number in range(SIZE):
        fleet.add(f"lathe-{number}", feature=PLANNED)
    deeper = replace(PLANNED, depth_mm=1.05)
    fleet.add("unlike", heavier=2.0, feature=deeper)

    choice = fleet.chosen(fleet.lathe("new"), feature=replace(deeper, depth_mm=1.058))

    assert (choice.watch, [each.machine for each in choice.limits]) == ("borrowed", ["unlike"])


def test_with_no_program_the_one_machine_that_has_made_the_job_lends(fleet):
    def after(mm):
        before = LongestCut(tool="DRILL", axis=2, length=mm, error=0.0)
        return replace(fleet.limits_of_a1.signature, earlier=(before,))

    for number in range(SIZE):
        fleet.add(f"lathe-{number}", signature=after(20.0))
    fleet.add("unlike", heavier=2.0, signature=after(40.0))

    assert [x.machine for x in fleet.chosen(fleet.lathe("new"), after(41.5)).limits] == ["unlike"]


def test_a_machine_whose_limits_are_withdrawn_is_no_longer_filed_under_them(fleet):
    fleet.add("only")
    before = fleet.scope
    fleet.add("only", curve=None)

    assert before.lenders.has(TAUGHT)
    assert not fleet.scope.lenders.has(TAUGHT)


def test_damaged_records_keep_no_other_machine_from_lending(fleet):
    for number in range(SIZE):
        fleet.add(f"lathe-{number}")
    nowhere = replace(fleet.limits_of_a1.signature, start=(math.nan, math.inf, 0.0))
    fleet.add("lost", signature=nowhere)
    fleet.add("weightless", heavier=-1.0)

    choice = fleet.chosen(fleet.lathe("new"))

    assert choice.watch == "borrowed"
    assert all(each.machine.startswith("lathe") for each in choice.limits)


def test_no_machine_is_passed_over_whose_cut_would_be_taken_for_the_one_in_hand(fleet):
    draw, matched = random.Random(2), 0

    def near(cut):
        turn = draw.choice([0.0, draw.uniform(-0.2, 0.2)])
        x, y, z = cut.direction
        direction = (
            x * math.cos(turn) - z * math.sin(turn),
            y,
            x * math.sin(turn) + z * math.cos(turn),
        )
        return replace(
            cut,
            start=tuple(mm + draw.choice([0.0, draw.uniform(-4.5, 4.5)]) for mm in cut.start),
            direction=direction,
            speed_rpm=cut.speed_rpm * draw.choice([1.0, draw.uniform(0.2, 3.0)]),
            feed_mm_rev=cut.feed_mm_rev * draw.choice([1.0, draw.uniform(0.2, 3.0)]),
            ramping=draw.random() < 0.3,
        )

    for _ in range(5000):
        way = draw.choice([(-1.0, 0.0, 0.0), (0.0, 0.0, -1.0), (0.5, 0.0, -0.866)])
        known = near(replace(fleet.limits_of_a1.signature, direction=way))
        limits, cut = replace(fleet.limits_of_a1, signature=known), near(known)
        if match(cut, [limits], programmed=False, any_offset=True):
            matched += 1
            assert set(marks_of(limits)) & set(next(clues_to(cut, None, programmed=False)))
    assert matched > 1000


def test_a_move_that_no_machine_has_made_is_asked_of_none(fleet):
    for number in range(SIZE):
        fleet.add(f"lathe-{number}")
    rapid = replace(fleet.limits_of_a1.signature, feed_mm_rev=5.0)

    assert fleet.chosen(fleet.lathe("new"), rapid).stray
    assert not fleet.looked_up
