"""Machines and operations are changed under a running `up`."""

from dataclasses import replace
from itertools import count

import redis

from cutwatch.bus.addresses import find_addresses
from cutwatch.bus.codec import encode
from cutwatch.bus.sender import Sender
from cutwatch.store.sql import tables
from cutwatch.telemetry.clock import now
from feeds import frame_values
from parts import good_parts, part
from sites import eventually


def on(machine, made, **context):
    """With a tool that no other test's machine borrows limits for."""
    own = replace(made.context, tool=f"{machine.partition('-')[0]}'s own", **context)
    return replace(made, machine=machine, context=own)


def send(site, key, *values):
    sender = Sender(site.kafka)
    sender.send("samples", key, values)
    sender.flush()


def begin(site, key, stream):
    send(site, key, encode(stream.context), *frame_values(stream, sent=now()))


def end(site, key, stream):
    send(site, key, encode(replace(stream.context, event="end")))


def traces_of(site, machine):
    """Whether Redis has the machine, and whether a monitor's checkpoint has."""
    with redis.Redis.from_url(find_addresses(site.settings).redis) as client:
        cached = client.hexists(f"{site.settings.servers.prefix}:machines", machine)
    states = {each.key(): each.value() for each in site.messages("state")}
    return cached, bool(states.get(machine.encode()))


def test_a_machine_is_watched_under_its_new_name_and_is_gone_once_removed(running):
    running.plant.learn(on("tidy-old", each) for each in good_parts("A1"))
    first, second = (on("tidy-old", part("A1", "breakage", seed=seed)) for seed in (107, 108))
    # This key is not trimmed.
    begin(running, "tidy-old ", first)
    refused = running.ask("machines", "rename", "tidy-old", "tidy-new", status=2)
    assert "is sending samples" in refused.stderr
    end(running, "tidy-old ", first)

    running.ask("machines", "rename", "tidy-old", "tidy-new")
    begin(running, "tidy-new", second)
    end(running, "tidy-new", second)

    eventually(lambda: len(running.answers("alarms", "--machine", "tidy-new")) == 2)
    assert traces_of(running, "tidy-old") == (False, False)
    assert not running.rows(tables.machines, name="tidy-old")

    running.ask("machines", "remove", "tidy-new", "--yes")

    assert traces_of(running, "tidy-new") == (False, False)
    for table in (tables.cuts, tables.alarms, tables.ledger, tables.ledger_heads):
        assert not running.rows(table, machine="tidy-new")


def test_the_monitor_takes_up_an_exclusion_the_rework_switch_and_a_removal(running):
    [operation] = running.plant.learn(on("edited", each) for each in good_parts("A1")).operations
    streams = (f"{number:016x}" for number in count(1))

    def reason():
        made = on("edited", part("A1", "missing"), stream=next(streams))
        begin(running, "edited", made)
        end(running, "edited", made)

        def archived():
            records = (row.record for row in running.rows(tables.cuts, machine="edited"))
            return [each for each in records if each["context"]["stream"] == made.context.stream]

        return (eventually(archived)[0]["why_not_ok"] or {}).get("code")

    for command, code in {
        ("rework", "on", "--machine", "edited"): "rework_switched",
        ("rework", "off", "--machine", "edited"): None,
        ("operations", "exclude", operation.id): "excluded",
        ("operations", "remove", operation.id, "--yes"): "learning",
    }.items():
        running.ask(*command)
        eventually(lambda code=code: reason() == code, command)
