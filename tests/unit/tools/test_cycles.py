"""Edges followed through made-up loads, whose wear is the simulator's."""

from dataclasses import replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pytest

from cutwatch.sim.parts.jobs.tooling import flank_wear
from cutwatch.tools.cycles import ends_cycle, follow_cycle
from cutwatch.tools.edge import replaced
from cutwatch.tools.edge_cut import DriveLoad, EdgeCut

LIFE_PARTS = 40
OTHERS = ("drill", "finish", "blade")


class Shop:
    """A roughing tool of three operations, and three other tools that do not wear."""

    def __init__(self, thrust_gain=0.6, torque_gain=0.16):
        self.gains = {"torque": torque_gain} | ({"thrust": thrust_gain} if thrust_gain else {})
        self.random, self.time = np.random.default_rng(0), datetime(2026, 1, 1, tzinfo=UTC)
        self.edges = {}

    @property
    def edge(self):
        return self.edges[1, "rough"]

    def cut(self, tool, operation, age=0.0, factor=1.0, **fields):
        self.time += timedelta(seconds=5)
        loads = tuple(
            DriveLoad(
                force=force, signal=force, load=load * self.random.normal(1, 0.01), error=0.02
            )
            for force, gain in self.gains.items()
            for load in [10 * factor * (1 + gain * flank_wear(age))]
        )
        known = {"cut": str(self.time), "channel": 1, "time": self.time, "length": 30.0}
        return EdgeCut(operation=operation, tool=tool, loads=loads, **known | fields)

    def part(self, age, hardness=1.0, factors=(1, 1, 1), tool="rough", **fields):
        cuts = [
            self.cut(tool, f"pass {number}", age, hardness * factor, **fields)
            for number, factor in enumerate(factors)
        ]
        cuts += [self.cut(other, other, factor=hardness) for other in OTHERS]
        self.edges |= follow_cycle(self.edges, cuts)

    def life(self, until, since=0.0):
        """The age at which it was warned of, if it was."""
        warned = None
        for age in np.arange(since, until, 1 / LIFE_PARTS):
            overdue = self.edges and self.edge.overdue
            self.part(age)
            warned = age if self.edge.overdue and not overdue else warned
        return warned


@pytest.mark.parametrize("thrust_gain", [0.45, 0.75, None])
def test_after_one_whole_life_an_overrun_is_warned_of_and_a_timely_change_is_not(thrust_gain):
    shop = Shop(thrust_gain)
    shop.life(0.9, since=0.5)
    shop.life(0.9)
    assert shop.life(0.85) is None
    assert 1.0 < shop.life(1.4) < 1.3
    assert shop.life(0.95) is None
    assert shop.edge.life_share == pytest.approx(0.95 / 0.875, abs=0.05)


def test_with_no_life_seen_it_warns_at_a_fixed_rise_however_slowly_that_comes():
    shop = Shop()
    for age in np.linspace(0, 1.3, 600):
        shop.part(age)
    assert shop.edge.overdue == "fixed"


def test_torque_is_followed_where_the_thrust_shows_no_wear():
    shop = Shop(thrust_gain=1e-6, torque_gain=0.25)
    assert shop.life(1.3)
    shop.life(0.2)
    assert shop.edge.from_fresh


def test_a_forgotten_edge_does_not_become_the_usual_one():
    shop = Shop()
    shop.life(0.9, since=0.5)
    assert all(1.0 < shop.life(1.4) < 1.3 for _ in range(2))


def test_edges_that_are_changed_on_a_warning_do_not_move_the_next_one_later():
    shop = Shop()
    shop.life(0.9, since=0.5)
    shop.life(0.9)
    ages = [shop.life(1.15) for _ in range(16)]
    assert ages[-1] == pytest.approx(ages[0], abs=0.03)


@pytest.mark.parametrize("hardness", [0.87, 1.14])
def test_another_bar_is_neither_wear_nor_a_new_edge(hardness):
    shop = Shop(thrust_gain=None)
    for factor in [1.0] * 10 + [hardness] * 10:
        shop.part(0.5, hardness=factor)
    assert not shop.edge.from_fresh
    assert shop.edge.trend.rise == pytest.approx(0, abs=0.02)


def test_a_pass_whose_stock_varies_is_outvoted():
    shop, rises = Shop(), []
    for stock in shop.random.uniform(0.5, 1.6, 60):
        shop.part(0.5, factors=(stock, 1, 1))
        rises.append(shop.edge.trend.rise or 0)
    assert np.abs(rises).max() < 0.04


@pytest.mark.parametrize("change", [{"disturbed": True}, {"limit_versions": (2,)}])
def test_an_override_or_new_limits_are_no_new_edge(change):
    shop = Shop()
    shop.life(0.3)
    rise = shop.edge.trend.rise
    for _ in range(4):
        shop.part(0.3, factors=[0.85] * 3, **change)
    assert not shop.edge.from_fresh
    assert shop.edge.trend.rise == pytest.approx(rise, abs=0.03)


def test_a_broken_edge_is_followed_by_a_new_one_and_is_no_life():
    shop = Shop()
    shop.life(0.9, since=0.5)
    for broken_at in (0.7, 0.1):
        shop.life(broken_at)
        shop.part(broken_at, factors=[0.4] * 3, mishap="damage")
    broke = shop.time
    shop.life(0.2)
    assert shop.edge.since > broke
    assert shop.edge.usual.lives == 0


def test_a_missing_part_costs_no_edge():
    shop = Shop()
    shop.life(0.9, since=0.5)
    shop.life(0.1)
    since = shop.edge.since
    air = [shop.cut(tool, tool, mishap="no_contact") for tool in ("rough", *OTHERS)]
    shop.edges |= follow_cycle(shop.edges, air)
    shop.life(0.3, since=0.1)
    assert shop.edge.since == since


def test_sisters_keep_their_own_wear():
    shop = Shop()
    for age in np.linspace(0, 1.3, 50):
        shop.part(age)
        shop.part(0.2, tool="rough 2")
    assert [pocket for pocket, edge in shop.edges.items() if edge.overdue] == [(1, "rough")]


def test_changes_that_are_told_teach_the_life_of_a_tool_whose_load_never_rises():
    shop = Shop(thrust_gain=1e-6, torque_gain=0.0)
    for _ in range(4):
        assert shop.life(1.0) is None
        shop.edges[1, "rough"] = replaced(shop.edge, shop.time)
    assert 1.1 < shop.life(1.4) < 1.3


def test_a_cycle_ends_when_a_tool_returns_to_an_operation_but_not_within_a_row_of_holes():
    shop = Shop()
    shop.part(0)
    hole, face = shop.cut("drill", "hole"), shop.cut("rough", "face")
    assert not ends_cycle(hole, [face, hole], shop.edges.values())
    assert not ends_cycle(hole, [hole, replace(face, channel=2)], shop.edges.values())
    assert ends_cycle(face, [face, hole], shop.edges.values())
    assert ends_cycle(hole, [hole], [])
