from datetime import timedelta

import pytest

from cutwatch.store.sql.tools import tool_life
from cutwatch.store.sql.tools.tool_health import replace_tool
from cutwatch.telemetry.clock import now
from edge_lives import wear_edges


def due_within(database, minutes):
    with database.read() as connection:
        end = now() + timedelta(minutes=minutes)
        return [each.machine for each in tool_life.due_by(connection, now(), end, limit=10)]


def edges_in(database):
    with database.read() as connection:
        return tool_life.select(connection, now())


def test_an_edge_has_its_parts_made_and_left_however_its_tool_is_spelled(database):
    wear_edges(database, 15, 20, 9, tools=("Größe 1", "GRÖSSE 1"))

    [edge] = edges_in(database)

    # Its ninth part may not be finished yet.
    assert (edge.parts, edge.parts_left, edge.basis) == (8, 12, "lives")
    assert edge.left_s == pytest.approx(12 * 60, rel=0.01)
    assert [(life.parts, life.life_share) for life in edge.past] == [(None, None), (20, 1.0)]


def test_what_is_due_comes_soonest_first_until_it_is_changed(database):
    wear_edges(database, 15, 20, 9, machine="slow", part_s=300)
    wear_edges(database, 30, machine="worn")
    wear_edges(database, 30, machine="stopped", ago=timedelta(days=2))

    assert (due_within(database, 30), due_within(database, 90)) == (["worn"], ["worn", "slow"])

    with database.write() as connection:
        replace_tool(connection, "slow", "cnmg", now())
    assert due_within(database, 90) == ["worn"]
    assert edges_in(database)[0].parts == 0


def test_a_first_edge_goes_by_the_trend_of_its_load(database):
    wear_edges(database, 16)

    [edge] = edges_in(database)

    assert (edge.basis, edge.seen_new) == ("trend", False)
    assert 5 < edge.parts_left < 40
