"""Limits neither vanish nor pass to another tool, and a cut that missed them is judged alike."""

import pytest
import sqlalchemy as sa

from archives import store
from cutwatch import sim
from cutwatch.detection.engine import Engine
from cutwatch.errors import ServerError
from cutwatch.jobs.recompute import limits
from cutwatch.model.alarm import Alarm
from cutwatch.model.cut import Cut
from cutwatch.store.sql import tables
from cutwatch.store.sql.alarms import alarm_list
from cutwatch.store.sql.archive import cut_list, operations, programs
from cutwatch.store.sql.archive.catalogue import StoredCatalogue
from cutwatch.store.sql.database import Database
from cutwatch.telemetry.clock import now
from parts import FACING, good_parts, parameterisation, part, planned, with_signals


def the_operation(plant):
    with Database(plant.settings) as database, database.read() as connection:
        [found] = operations.select(connection)
    return found


def test_a_rebuild_that_fails_keeps_the_last_good_limits_and_is_tried_again(plant, monkeypatch):
    [first] = plant.learn(good_parts("A1")).operations

    def failing(*_):
        raise OverflowError("no room")

    with monkeypatch.context() as patched:
        patched.setattr(limits.references, "build", failing)
        [kept] = plant.learn(good_parts("A1", 1, first=9)).operations
        assert (kept.limit_version, kept.failure) == (first.limit_version, "no room")
        assert next(plant.check([part("A1", "missing")])).verdict == "alarm"

    assert plant.recompute().operations == [first.id]
    assert (the_operation(plant).reference_count, the_operation(plant).failure) == (10, None)


def test_limits_outlast_the_loss_of_their_references_samples(plant):
    plant.learn(good_parts("A1"))
    with Database(plant.settings) as database, database.write() as connection:
        connection.execute(sa.delete(tables.cut_samples))
        operations.outdate(connection, "A1")

    assert list(plant.recompute().failures.values()) == [
        "the samples of its references cannot be read"
    ]
    assert next(plant.check([part("A1", "missing")])).verdict == "alarm"


@pytest.mark.parametrize("station", ["3", "0303", "T3", "t03 D1"])
def test_a_tool_that_is_known_by_its_station_keeps_its_limits_to_its_machine(plant, station):
    plant.calibrate(parameterisation(name) for name in ("A1", "A2"))
    plant.learn(good_parts("A1", tool=station))

    own, other = plant.check(part(name, tool=station) for name in ("A1", "A2"))

    assert (own.verdict, other.verdict) == ("ok", "unmonitored")
    assert "another tool on another machine" in other.cuts[0].reason


class Outage(StoredCatalogue):
    """What a monitor has that started while Redis was down."""

    def limits(self, scope):
        return None

    def program(self, digest):
        return None


def worn_then_broken(machine):
    stream = part(machine, "worn")
    torque = stream.trace.signals["spindle_torque"].copy()
    torque[230:] = part(machine, "missing").trace.signals["spindle_torque"][230:]
    return with_signals(stream, spindle_torque=torque)


@pytest.mark.parametrize("with_plan", [False, True])
@pytest.mark.parametrize("machine", ["A1", "B"], ids=["own limits", "borrowed limits"])
def test_late_judging_gives_what_the_monitor_would_have(plant, machine, with_plan):
    def named(stream):
        return planned(stream, FACING.program) if with_plan else stream

    plant.calibrate(parameterisation(name) for name in ("A1", "B"))
    plant.learn(map(named, good_parts("A1")))
    cases = (*sim.GOOD_CASES, "groove", "inclusion", "missing", "worn")
    streams = [*(named(part(machine, case)) for case in cases), named(worn_then_broken(machine))]
    live = list(plant.check(streams))

    with Database(plant.settings) as database:
        with database.write() as connection:
            for program in filter(None, [streams[0].program]):
                programs.add(connection, program)
        events = [e for stream in streams for e in Engine(Outage(database), now).watch(stream)]
        assert not any(isinstance(event, Alarm) for event in events)
        for event in events:
            store(database, event)
        plant.recompute()
        with database.read() as connection:
            late = {each.alarm.id: each.alarm for each in alarm_list.select(connection)}
            judged = [cut_list.get(connection, e.id).cut for e in events if isinstance(e, Cut)]

    def essence(alarm):
        return alarm.kind, alarm.severity, alarm.escalated, alarm.watch, alarm.sequence

    expected = {alarm.id: essence(alarm) for report in live for alarm in report.alarms}
    assert {name: essence(alarm) for name, alarm in late.items()} == expected
    assert live[-1].alarms[0].escalated
    assert all(alarm.late for alarm in late.values())
    assert [cut.verdict for cut in judged] == [report.verdict for report in live]
    assert plant.recompute().alarms == []


def during_an_outage(plant, *streams):
    with Database(plant.settings) as database:
        for stream in streams:
            for event in Engine(Outage(database), now).watch(stream):
                store(database, event)


def test_late_judging_goes_on_under_borrowed_limits_that_can_call_no_cut_ok(plant):
    plant.calibrate(parameterisation(name, period_s=0.1) for name in ("A1", "B"))
    plant.learn(good_parts("A1", period_s=0.1))

    for seed in (100, 101):
        good, missing = (part("B", case, seed, period_s=0.1) for case in ("ok", "missing"))
        during_an_outage(plant, good, missing)
        assert [alarm.stream for alarm in plant.recompute().alarms] == [missing.context.stream]


def test_a_database_error_leaves_cuts_waiting(plant, monkeypatch):
    plant.learn(good_parts("A1"))
    during_an_outage(plant, part("A1", "missing"))

    def locked(*_):
        raise ServerError("the database is locked")

    with monkeypatch.context() as patched:
        patched.setattr(StoredCatalogue, "limits", locked)
        with pytest.raises(ServerError):
            plant.recompute()

    assert len(plant.recompute().alarms) == 1
