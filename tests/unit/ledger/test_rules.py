import shutil
from dataclasses import replace
from datetime import timedelta
from itertools import pairwise

import pytest

from archives import contents
from cutwatch.admin.backup import back_up, restore
from cutwatch.admin.doctor.ledger import check_ledger
from cutwatch.admin.retention import sweep
from cutwatch.api import Plant
from cutwatch.settings import Retention
from cutwatch.store.sql.alarms import alarm_list, alarms
from cutwatch.store.sql.database import Database
from cutwatch.store.sql.ledger import ledger_entries, ledger_heads
from ledgers import Bench, enter
from parts import part
from receivers import link

MID_CUT = 170


@pytest.fixture
def plant(taught, tmp_path):
    return Plant(shutil.copytree(taught.settings.home, tmp_path / "home"))


@pytest.fixture
def bench(plant):
    with Database(plant.settings) as database:
        yield Bench(database, adapted={"A2"})


def live(name, seed=100, lathe="A1"):
    stream = part(lathe, seed=seed, part=name)
    return replace(stream, context=replace(stream.context, recorded=False))


def summary(lines):
    return [(line.reason or line.state, *line.parts) for line in lines]


def call_roll(bench):
    with bench.database.write() as connection:
        ledger_entries.report_absence(connection, ledger_heads.rounds(connection)[0], bench.time)


def assert_seamless(bench, machine="A1"):
    lines = bench.lines(machines=[machine])
    assert all(before.end == after.start for before, after in pairwise(lines))
    assert all(a.reason != b.reason or a.state != b.state for a, b in pairwise(lines))


def test_finished_replays_and_a_clean_stop_leave_no_hole(bench):
    bench.play(part("A1", part="1"))
    bench.wait(600)
    bench.play(part("A1", "breakage", part="2"))
    bench.wait(1)
    bench.report(last=True)
    call_roll(bench)
    bench.restart(after_s=600)
    bench.wait(1)
    bench.play(part("A1", seed=101, tool="unknown", part="3"))

    found = [name for (name,) in summary(bench.lines()) if name != "idle"]
    assert found == ["judged", "judged", "plant_off", "cut_unmonitored"]
    assert (bench.holes(), bench.events(), bench.verdict("1")) == ([], [], "ok")
    assert_seamless(bench)


@pytest.mark.parametrize("saved_at", [60, MID_CUT])
def test_a_successor_that_does_work_again_leaves_no_hole(bench, saved_at):
    stream = live("1")
    bench.tell(stream, "open")
    bench.feed(stream, slice(saved_at))
    saved, then = bench.checkpoint(), bench.time
    bench.feed(stream, slice(saved_at, None))
    bench.report()
    bench.wait(7)

    bench.new_monitor(saved)
    bench.feed(stream, slice(saved_at, None), sent_from=then)
    bench.tell(stream, "end")
    bench.report()

    assert [name for (name,) in summary(bench.lines()) if name != "idle"] == [
        "judged",
        "signed_off",
    ]
    assert (bench.events(), bench.verdict("1")) == ([], "ok")
    assert_seamless(bench)


def test_rounds_that_come_again_change_nothing(bench, plant):
    bench.play(part("A1", part="1"))
    bench.archiving = False
    bench.play(part("A1", seed=101, part="2"))
    bench.wait(30)
    bench.report(read_to=None, overrun_until=bench.time)
    bench.wait(30)
    bench.play(part("A1", seed=102, part="3"))
    before = contents(plant.settings)

    enter(bench.database, *bench.rounds, at=bench.time)

    assert len(bench.holes()) == 3
    assert contents(plant.settings) == before


def test_a_crash_is_a_hole_from_the_start_of_the_cut_that_it_took_along(bench):
    bench.play(part("A1", part="whole"))
    stream = live("torn", 101)
    bench.tell(stream, "open")
    bench.feed(stream, slice(60))
    before_the_cut = bench.time
    bench.feed(stream, slice(60, MID_CUT))
    bench.report()

    bench.wait(20)
    assert summary(bench.holes()) == [("unaccounted", "torn")]
    bench.restart(after_s=100)
    [event] = bench.events()
    bench.wait(100)
    assert bench.holes()[0].end is None
    bench.play(live("joined", 102))

    hole = bench.holes()[0]
    assert summary([hole]) == [("plant_down", "joined", "torn")]
    assert hole.start <= before_the_cut < hole.end - timedelta(seconds=220)
    assert (bench.events(), event.kind, event.severity) == ([event], "not_watched", "warning")
    verdicts = [bench.verdict(name) for name in ("whole", "torn", "joined")]
    assert verdicts == ["ok", "unmonitored", "unmonitored"]
    assert_seamless(bench)


def test_a_crash_is_a_hole_for_machines_whose_recordings_may_have_been_on_their_way(bench):
    bench.play(part("A1", part="before"))
    bench.wait(5)
    bench.restart(after_s=60)
    bench.wait(5)
    bench.play(part("A1", seed=101, part="after"))

    for machine in ("A1", "B"):
        [hole] = bench.holes(machine)
        assert (hole.reason, hole.end - hole.start) == ("plant_down", timedelta(seconds=65))
        assert len(bench.events(machine)) == 1
    assert (bench.verdict("before"), bench.verdict("after")) == ("ok", "ok")


@pytest.mark.parametrize("reason", ["not_archived", "disk_full"])
def test_cuts_that_never_reach_the_archive_share_one_event_and_spoil_their_parts(bench, reason):
    bench.play(part("A1", part="0"))
    if reason == "disk_full":
        with bench.database.write() as connection:
            alarms.add(
                connection, replace(link("full", "disk_full", "cutwatch"), severity="warning")
            )
    bench.archiving = False
    for number in range(1, 4):
        bench.play(part("A1", seed=100 + number, part=str(number)))
        bench.wait(10)
    bench.archiving = True
    bench.play(part("A1", seed=104, part="4"))

    assert summary(bench.holes()) == [(reason, name) for name in "123"]
    assert [bench.verdict(name) for name in "01234"] == ["ok", *["unmonitored"] * 3, "ok"]
    assert len(bench.events()) == 1


def test_rounds_that_were_lost_are_a_hole_even_if_the_machine_is_never_heard_again(bench):
    bench.play(part("A1"))
    stream = part("A1", seed=101)
    bench.tell(stream, "open")
    bench.feed(stream)
    bench.tell(stream, "end")
    bench.report(arrives=False)
    bench.wait(2)
    bench.report()

    assert summary(bench.holes()) == [("records_lost",)]


def test_an_overrun_lasts_until_a_context_tells_which_part_it_is(bench):
    stream = live("before")
    bench.tell(stream, "open")
    bench.feed(stream, slice(60))
    bench.wait(120)
    bench.books.overrun(["A1"], bench.time)
    bench.report(read_to=None, overrun_until=bench.time)
    bench.feed(stream, slice(100, 150))
    bench.tell(replace(stream, context=replace(stream.context, part="after")), "state")
    told = bench.time
    bench.feed(stream, slice(150, None))
    bench.report()

    hole = bench.holes()[0]
    assert (summary([hole]), hole.end) == ([("overrun", "after", "before")], told)
    assert_seamless(bench)


@pytest.mark.parametrize("rows", [slice(60, None), slice(110, None)], ids=["held up", "lost"])
def test_a_lost_signal_is_a_hole_only_if_samples_stay_away(bench, rows):
    stream = live("1")
    bench.tell(stream, "open")
    bench.feed(stream, slice(60))
    bench.wait(6)
    bench.books.fall_silent("A1")
    bench.report()
    assert summary(bench.holes()) == [("signal_lost", "1")]

    bench.feed(stream, rows)
    bench.report()

    assert summary(bench.holes()) == [("signal_lost", "1")] * (rows.start > 60)
    assert bench.events() == []


def test_a_gap_in_mid_cut_is_a_hole_with_an_event(bench):
    stream = live("1")
    bench.tell(stream, "open")
    bench.feed(stream, slice(MID_CUT))
    bench.report()
    bench.wait(8)
    bench.feed(stream, slice(MID_CUT + 40, None))
    bench.report()

    assert summary(bench.holes()) == [("samples_lost", "1")]
    assert [event.severity for event in bench.events()] == ["warning"]


def test_a_sign_off_finishes_a_part_unless_it_is_an_adapters_or_the_part_goes_on(bench):
    for stream in (live("done"), live("resumed", 101), live("resumed", 102), live("x", 1, "A2")):
        bench.play(stream)
        bench.wait(90)

    bench.report()
    assert summary(bench.holes()) == [("signed_off",), ("signed_off", "resumed"), ("signed_off",)]
    assert summary(bench.holes("A2")) == [("stopped", "x")]
    assert (bench.verdict("done"), bench.verdict("resumed")) == ("ok", "unmonitored")
    assert {event.severity for event in bench.events()} == {"info"}


def test_an_absent_monitor_is_reported_once_and_cleared_when_one_is_back(bench):
    bench.play(part("A1"))
    for seconds in (10, 10, 10):
        bench.wait(seconds)
        call_roll(bench)
    assert [event.kind for event in bench.events()] == ["monitor_lost"]
    [finding] = check_ledger(bench.database)
    assert (finding.level, finding.subject) == ("problem", "ledger A1")

    bench.report()

    assert [event.kind for event in bench.events()] == ["monitor_lost", "monitor_restored"]
    assert bench.holes() == []
    with bench.database.read() as connection:
        assert alarm_list.open_alarms(connection) == []


def test_a_monitor_that_reports_but_reads_nothing_does_not_count_as_watching(bench):
    bench.play(part("A1"))
    bench.wait(40)
    bench.report(read_to=None)
    assert summary(bench.holes()) == [("unaccounted",)]
    bench.report()
    assert (bench.holes(), bench.events()) == ([], [])


def test_retention_keeps_a_hole_for_as_long_as_a_cut_of_its_part(bench):
    bench.play(part("A1", "breakage", part="kept"))
    bench.archiving = False
    bench.play(part("A1", seed=101, part="kept"))
    bench.wait(1)
    bench.play(part("A1", seed=102, part="forgotten"))

    list(sweep(bench.database, Retention(), bench.time + timedelta(days=399)))
    assert len(bench.holes()) == 2
    list(sweep(bench.database, Retention(), bench.time + timedelta(days=401)))

    assert summary(bench.lines()) == [("not_archived", "kept")]


@pytest.mark.parametrize(
    ("stopped", "ran_on", "reasons"),
    [(False, False, ["records_lost"]), (True, True, ["records_lost"]), (True, False, [])],
)
def test_what_a_restore_undoes_is_a_hole(bench, plant, tmp_path, stopped, ran_on, reasons):
    bench.play(part("A1"))
    bench.report(last=stopped)
    back_up(plant.settings, tmp_path / "backup.db")
    if ran_on:
        bench.restart(10)
        bench.play(part("A1", seed=101))
        bench.report(last=True)

    restore(plant.settings, tmp_path / "backup.db", replace=True)
    bench.restart(10)
    bench.play(part("A1", seed=102))

    assert [hole.reason for hole in bench.holes()] == reasons
