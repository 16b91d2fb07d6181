import pytest

from cutwatch.processors.agents.gathering import GATHER_S, LATELY_S, MACHINE_S, Gathering


def plant_of(machines, now):
    gathering = Gathering()
    for number in range(machines):
        gathering.note_message("plant.cuts", b"%d" % number, now)
    gathering.note_fetch(1, ["plant.cuts", "plant.ledger", "plant.alarms", "plant.reactions"], now)
    return gathering


def test_alarms_and_reactions_never_wait():
    gathering = plant_of(1000, 100.5)
    assert {gathering.wait_s(1, f"plant.{x}", 100.5) for x in ("alarms", "reactions")} == {0}


def test_a_large_plants_cuts_are_fetched_with_the_rounds_that_name_them():
    gathering = plant_of(1000, 100.5)
    waits = [gathering.wait_s(1, topic, 101) for topic in ("plant.cuts", "plant.ledger")]
    assert waits == pytest.approx([GATHER_S - 1] * 2)
    assert gathering.wait_s(1, "plant.cuts", 100 + GATHER_S) == 0
    assert gathering.wait_s(2, "plant.cuts", 101) == 0


def test_a_lone_machine_hardly_waits_even_where_many_once_cut():
    gathering, later = plant_of(1000, 100.5), 100.5 + 3 * LATELY_S
    gathering.note_message("plant.cuts", b"lone", later)
    gathering.note_fetch(1, ["plant.cuts"], later)
    assert gathering.wait_s(1, "plant.cuts", later) <= MACHINE_S
