import json
import shutil
import threading
from dataclasses import replace

from cutwatch.adapters.publishing.publisher import Publisher
from cutwatch.adapters.replay import replay
from cutwatch.bus.codec import DeadLetter, decode, encode
from cutwatch.bus.frame_writer import encode_frames
from cutwatch.bus.sender import Sender
from cutwatch.model.alarm import Alarm
from cutwatch.model.frames import LAST_SEQUENCE
from cutwatch.store.sql import tables
from feeds import frame_values, send
from parts import good_parts, parameterisation, part, save
from sites import Site, eventually


def play(site, *streams):
    """Replay the streams, and wait until each one's cut is archived."""
    machines = {}
    for stream in streams:
        machines.setdefault(stream.machine, []).append(stream)
    replay(site.kafka, machines, 0, threading.Event())
    return [cut_of(site, stream) for stream in streams]


def cut_of(site, stream):
    def archived():
        rows = site.rows(tables.cuts, machine=stream.machine)
        return [row for row in rows if row.record["context"]["stream"] == stream.context.stream]

    return eventually(archived, "the cut")[0]


def alarms_of(site, machine, count):
    def enough():
        rows = site.rows(tables.alarms, machine=machine)
        return len(rows) >= count and [row.record for row in sorted(rows)]

    return eventually(enough, f"{count} alarm(s)")


def until_watched(site, lathe, **options):
    """Limits reach a monitor a moment after they are stored, so cut good parts until they have."""
    seeds = iter(range(200, 400))
    eventually(lambda: play(site, part(lathe, "ok", next(seeds), **options))[0].verdict == "ok")


def test_a_first_part_is_watched_with_borrowed_limits_and_its_alarm_says_so(running):
    tool = {"tool": "first-part"}
    running.plant.calibrate([parameterisation("A1", "teacher"), parameterisation("B", "pupil")])
    learned = running.plant.learn(good_parts("A1", machine="teacher", **tool))
    until_watched(running, "B", machine="pupil", **tool)
    broken = part("B", "breakage", machine="pupil", part="shaft 17", **tool)

    [cut] = play(running, broken)

    [alarm] = alarms_of(running, "pupil", 1)
    [report] = running.plant.check([broken])
    assert cut.verdict == "alarm"
    assert (alarm["id"], alarm["time_s"]) == (report.alarms[0].id, report.alarms[0].time_s)
    assert (alarm["program"], alarm["tool"], alarm["part"]) == (
        "facing-4",
        "first-part",
        "shaft 17",
    )
    assert alarm["source_machines"] == ["teacher"]
    assert alarm["limit_version"] == learned.operations[0].limit_version
    assert alarm["value"] > alarm["limit"] > 0
    assert alarm["time"] <= alarm["detected"]
    on_topic = [decode(m.value(), Alarm) for m in running.messages("alarms") if m.key() == b"pupil"]
    assert {each.id for each in on_topic} == {alarm["id"]}


def test_replaying_a_file_again_gives_the_same_alarm_and_archives_nothing_twice(running, tmp_path):
    _, references = save(tmp_path, good_parts("A1", machine="twice"))
    _, faulty = save(tmp_path, [part("A1", "missing", machine="twice")])
    running.run("learn", "--list", references)

    with running.started(
        "alarms", "--follow", "--json", "--machine", "twice", ready=False
    ) as follow:
        for _ in range(2):
            running.run("replay", "--list", faulty, "--speed", "0")
        followed = json.loads(follow.stdout.readline())

    eventually(lambda: sum(m.key() == b"twice" for m in running.messages("alarms")) == 2)
    assert running.lines("alarms", "--all", "--machine", "twice") == [followed]
    eventually(lambda: len(running.rows(tables.cuts, machine="twice")) == 10)


def test_a_new_operation_learns_nine_good_cuts_and_reports_the_fault_that_it_met(running):
    options = {"machine": "learner", "tool": "learning"}
    faulty = part("A2", "groove", **options)
    held = part("A2", "hold", **options)
    good = good_parts("A2", **options)

    cuts = play(running, *good[:3], faulty, held, *good[3:8])
    [operation] = running.lines("operations", "--machine", "learner")
    assert operation["state"] == "learning"
    assert all(
        cut.verdict == "unmonitored" and cut.record["why_not_ok"]["code"] == "learning"
        for cut in cuts
    )

    play(running, good[8])
    [late] = alarms_of(running, "learner", 1)
    assert (late["late"], late["kind"], late["stream"]) == (
        True,
        "load_fell",
        faulty.context.stream,
    )
    eventually(lambda: any(m.key() == b"learner" for m in running.messages("alarms")), "the event")
    references = running.rows(tables.cuts, machine="learner", role="reference")
    assert {row.record["context"]["stream"] for row in references} == {
        s.context.stream for s in good
    }

    until_watched(running, "A2", **options)
    assert play(running, part("A2", "worn", **options))[0].verdict == "alarm"
    [operation] = running.lines("operations", "--machine", "learner")
    assert (operation["state"], operation["reference_count"]) == ("provisional", 9)


def test_bad_messages_become_dead_letters_while_the_same_machine_goes_on(running):
    options = {"machine": "poisoned", "tool": "poison"}
    running.plant.learn(good_parts("A1", **options))
    until_watched(running, "A1", **options)
    stream = part("A1", "breakage", **options)
    [sample] = frame_values(stream, slice(1))
    [endless] = encode_frames(stream.context.stream, [LAST_SEQUENCE], [0.0], {"x": [0.0]}, 0.0)
    bad = {
        b"not avro": "single-object",
        sample[:-1]: "damaged Frame",
        sample[:2] + bytes(8) + sample[10:]: "fingerprint",
        endless: "sequence",
        encode(stream.context)[:20]: "damaged",
    }
    sender = Sender(running.kafka)

    publisher = Publisher(sender, "poisoned", stream.context)
    send(publisher, stream, slice(200))
    sender.send("samples", "poisoned", bad)
    sender.send("samples", "", [sample])
    sender.send("cuts", "poisoned", [b"no cut"])
    send(publisher, stream, slice(200, None))
    publisher.close()
    sender.flush()

    assert cut_of(running, stream).verdict == "alarm"
    expected = bad | {sample: "machine name", b"no cut": "single-object"}

    def letters():
        every = (decode(m.value(), DeadLetter) for m in running.messages("dead-letters"))
        return [letter for letter in every if letter.key in (b"poisoned", b"", None)]

    eventually(lambda: len(letters()) == len(expected), "dead letters")
    originals = {
        (m.topic(), m.partition(), m.offset()): m.value()
        for topic in ("samples", "cuts")
        for m in running.messages(topic)
        if m.value() in expected
    }
    for letter in letters():
        assert expected[letter.value] in letter.cause
        assert originals[letter.topic, letter.partition, letter.offset] == letter.value


def test_a_machine_that_falls_silent_raises_one_event_and_one_more_when_it_is_back(running):
    stream = part("A1", machine="silent", tool="silence")
    sender = Sender(running.kafka)
    publisher = Publisher(sender, "silent", replace(stream.context, recorded=False))
    send(publisher, stream, slice(200))
    sender.flush()

    alarms_of(running, "silent", 1)
    send(publisher, stream, slice(200, None))
    sender.flush()
    events = alarms_of(running, "silent", 2)
    publisher.close()
    sender.flush()

    assert [event["kind"] for event in events] == ["signal_lost", "signal_restored"]
    assert running.lines("alarms", "--machine", "silent") == []


def test_a_copy_of_the_home_does_not_reach_the_embedded_servers(running, tmp_path):
    shutil.copytree(running.home, tmp_path / "copy")
    copy = Site(tmp_path / "copy", running.settings.servers.model_copy(update={"kafka": None}))
    _, runs = save(tmp_path, [part("A1")])

    assert "no Kafka" in copy.run("replay", "--list", runs, status=2).stderr


def test_a_second_up_in_the_same_home_is_refused(running):
    assert "already running" in running.run("up", status=2).stderr
