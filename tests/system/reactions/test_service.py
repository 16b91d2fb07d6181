"""The whole chain under `up`, to plain Modbus servers."""

import threading

import pytest

from cutwatch.adapters.replay import replay
from cutwatch.store.sql import tables
from cutwatch.store.sql.alarms import alarm_actions, alarm_events
from cutwatch.store.sql.database import Database
from cutwatch.telemetry.clock import now
from parts import good_parts, part
from sites import eventually

ON_BREAKAGE = {"stop_now", "change_tool", "reject_part"}
MODES = {"A1": "armed = true\ntrial = true", "A2": "trial = true", "A3": "armed = true"}


@pytest.fixture
def site(site, plcs):
    with (site.home / "cutwatch.toml").open("a") as file:
        for number, (name, mode) in enumerate(MODES.items()):
            where = f'protocol = "modbus"\nurl = "{plcs.url(number)}"'
            print(f"[machines.{name}.reaction]", where, mode, sep="\n", file=file)
    site.plant.learn([each for name in MODES for each in good_parts(name)])
    return site


def play(site, *streams, speed=0):
    replay(site.kafka, {each.machine: [each] for each in streams}, speed, threading.Event())


def steps(site, machine):
    return [row.kind for row in sorted(site.rows(tables.reaction_steps, machine=machine))]


def test_a_break_stops_only_an_armed_machine_on_trial_and_holds_it_until_a_reset(site, plcs):
    broken = [part(name, "breakage") for name in MODES]
    with site.started("up"):
        play(site, part("A1"), part("A3"), speed=2)
        eventually(lambda: plcs.times("heartbeat", value=False), "the heartbeat")
        eventually(lambda: len(plcs.times("watching")) == 2, "watching to rise and fall once")

        play(site, *broken)
        eventually(lambda: "read_back" in steps(site, "A1"), "the stop")
        assert plcs.actions() == ON_BREAKAGE
        eventually(lambda: steps(site, "A2") == ["decided", "would_have"], "the unarmed one")
        eventually(lambda: steps(site, "A3") == ["decided"], "the one that is not on trial")
        doctor = site.ask("doctor", "--listen", 1.5).stdout
        assert "1 reaction(s) wait for a reset" in doctor
        states = site.lines("reactions", "status")
        assert [(x["armed"], x["problem"]) for x in states] == [(x != "A2", None) for x in MODES]
    assert {each.plc for each in plcs.changes} == {0}

    with site.started("up"):
        assert plcs.actions() == ON_BREAKAGE
        eventually(lambda: plcs.press() or not plcs.actions(), "the reset")
        [alarm] = eventually(lambda: site.rows(tables.alarms, state="acknowledged"), "its answer")

        # A repeat acts no more, where another break does.
        play(site, broken[0])
        play(site, part("A1", "breakage", 101))
        eventually(lambda: steps(site, "A1").count("read_back") == 2, "the second stop")
        [second] = site.rows(tables.alarms, machine="A1", category="cut", state="raised")
        with Database(site.settings) as database, database.write() as connection:
            answer = alarm_events.concerning(connection, alarm.id)[-1]
            alarm_actions.clear(connection, second.id, who="Ada", now=now())
        eventually(lambda: not plcs.actions(), "the clearing")

    assert answer.why == f"reset at the machine, through {plcs.url()}"
    assert len(plcs.times("stop_now", value=True)) == 2
    assert steps(site, "A1") == ["decided", "written", "read_back", "reset"] * 2
