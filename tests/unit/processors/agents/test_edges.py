from datetime import timedelta

from click.testing import CliRunner

from cutwatch.api import Plant
from cutwatch.cli import main
from cutwatch.store.sql.reports import edge_lives
from cutwatch.store.sql.tools.tool_changes import record_tool_change
from cutwatch.telemetry.clock import now
from edge_lives import wear_edges


def test_an_overrun_edge_is_warned_of_once_by_name_and_on_its_thrust(database, tmp_path):
    [warning] = wear_edges(database, 20, 20, 30)
    assert (warning.kind, warning.tool, warning.signal) == ("wear_warning", "CNMG", "z_current")
    assert warning.message.startswith("CNMG is overdue for changing, at 120% of its usual life")
    [tool] = Plant(tmp_path).tools()
    assert (tool.edges[0].warned, tool.wear[0].warned) == (True, True)
    assert "145% used, warned" in CliRunner().invoke(main, ["tools", "--home", tmp_path]).stdout


def test_a_told_change_starts_a_new_edge_at_once(database, tmp_path):
    assert len(wear_edges(database, 30)) == 1
    plant = Plant(tmp_path)
    plant.record_tool_change("L", "CNMG")
    [edge] = plant.tools()[0].edges
    assert (edge.warned, edge.seen_new, edge.rise) == (False, True, None)


def test_an_edge_that_is_taken_out_is_reported_with_its_parts(database):
    wear_edges(database, 15, 20, 24, 10, ago=timedelta(minutes=10))
    with database.write() as connection:
        record_tool_change(connection, "L", "CNMG", now() - timedelta(minutes=8))
    wear_edges(database, 3)

    with database.read() as connection:
        [lives] = edge_lives.ended(connection, now() - timedelta(1), now(), "L")

    # The first edge was not seen to be put in.
    names = ("edges", "fewest_parts", "parts_an_edge", "most_parts")
    assert [lives[name] for name in names] == [3, 10, 18, 24]
