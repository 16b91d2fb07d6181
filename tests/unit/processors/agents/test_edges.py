from datetime import timedelta

import pytest
from click.testing import CliRunner

from cutwatch.api import Plant
from cutwatch.cli import main
from cutwatch.model.context import Context
from cutwatch.model.cut import Cut, Level, Signature
from cutwatch.processors.agents.cuts import take_cuts
from cutwatch.telemetry import clock

SIGNALS = ("z", "z_current", "spindle_speed", "spindle_torque")
CONTEXT = Context(stream="0" * 16, period_s=0.008, signals=SIGNALS, tool="CNMG")


@pytest.fixture
def wear_out(database):
    """Cuts with an edge whose thrust rises by 3% a cut, each taken in twice. Gives the warnings."""
    times = (clock.now() - timedelta(days=1, minutes=-minute) for minute in range(1000))

    def wear_out(cuts):
        raised = []
        for number, time in zip(range(cuts), times, strict=False):
            shares = {"spindle_torque": 1 + 0.008 * number, "z_current": 1 + 0.03 * number}
            cut = Cut(
                id=str(time),
                machine="L",
                context=CONTEXT,
                time=time,
                length=10,
                verdict="unmonitored",
                signature=Signature(
                    start=(0, 0, 0), direction=(0, 0, 1), speed_rpm=900, feed_mm_rev=1
                ),
                load=shares["spindle_torque"],
                loaded=True,
                learning=True,
                levels=tuple(
                    Level(signal=x, load=y, share=y, error=0.02) for x, y in shares.items()
                ),
                **dict.fromkeys(("start_s", "end_s", "start_sequence", "end_sequence"), 0),
            )
            take_cuts(database, raised.append, cut, cut)
        return raised

    return wear_out


def test_an_overrun_edge_is_warned_of_once_by_name_and_on_its_thrust(wear_out, tmp_path):
    assert wear_out(20) + wear_out(20) == []
    [warning] = wear_out(30)
    assert (warning.kind, warning.tool, warning.signal) == ("wear_warning", "CNMG", "z_current")
    assert warning.message.startswith("CNMG is overdue for changing, at 120% of its usual life")
    [tool] = Plant(tmp_path).tools()
    assert (tool.edges[0].warned, tool.wear[0].warned) == (True, True)
    assert "145% used, warned" in CliRunner().invoke(main, ["tools", "--home", tmp_path]).stdout


def test_a_told_change_starts_a_new_edge_at_once(wear_out, tmp_path):
    assert len(wear_out(30)) == 1
    plant = Plant(tmp_path)
    plant.record_tool_change("L", "CNMG")
    [edge] = plant.tools()[0].edges
    assert (edge.warned, edge.seen_new, edge.rise) == (False, True, None)
