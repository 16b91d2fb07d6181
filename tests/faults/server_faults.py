"""Servers fail, adapters are cut off, and topics get messages that cannot be used."""

import signal
import time
from dataclasses import replace

import numpy as np
from baseline import published
from confluent_kafka import Producer
from lathes import in_real_time
from machines import MACHINES, PART_S
from monitor_faults import FAILOVER_S

from cutwatch.admin.doctor.kafka import check_failover
from cutwatch.bus.codec import DeadLetter, earlier, encode, header
from cutwatch.model.alarm import Alarm
from cutwatch.model.frames import LAST_SEQUENCE
from cutwatch.processors.monitor.service import LATE_S
from cutwatch.processors.monitor.silence import SILENT_S
from cutwatch.store.redis.cache import Cache
from cutwatch.store.sql import tables
from feeds import any_frame
from parts import part, with_rows
from sites import eventually

# A sample in the middle of a lathe's cut.
MID_CUT = 170
# Of a `Sample` of release 0.1.0, after its header.
OLD_SAMPLE_BYTES = 100


def kafka_restarted(rig):
    with rig.lathes.working():
        time.sleep(PART_S + 1)
        stopped = time.time()
        rig.local.kafka.end(signal.SIGTERM)
        time.sleep(SILENT_S)
        rig.local.kafka.start()
        rig.await_brokers()
        back = time.time()
        _until_watched_again(rig)
    waited = [judged for _, sent, judged in rig.verdicts(stopped) if sent < back]
    after_s = max(waited) - back
    rig.require(after_s <= FAILOVER_S, f"machines waited {after_s:.1f} s after Kafka was back")
    return {"away_s": back - stopped, "then_s": after_s}


def broker_killed(rig):
    """Each in turn, so that the monitors' coordinator and the active controller are both hit."""
    with rig.kafka.admin() as admin:
        advice = list(check_failover(admin, admin.list_topics(timeout=FAILOVER_S)))
    rig.require(not advice, f"doctor objects to the documented timeouts: {advice}")
    waits = {}
    for node, broker in rig.brokers.items():
        with rig.lathes.working():
            time.sleep(PART_S)
            broker.end()
            killed = time.time()
            time.sleep(2 * PART_S)
            _until_watched_again(rig)
        longest = max(judged - sent for _, sent, judged in rig.verdicts(killed))
        rig.require(longest <= FAILOVER_S, f"without broker {node}, a cut waited {longest:.1f} s")
        waits[f"without_{node}_s"] = longest
        broker.start()
        rig.await_brokers()
    return waits | {"failover_s": max(waits.values())}


def redis_flushed(rig):
    cache = cache_of(rig)
    with rig.lathes.working():
        for _ in range(3):
            time.sleep(2)
            cache.client.flushall()
            eventually(cache.head, "the cache to be refilled")


def redis_evicts(rig):
    """Each key of the limit cache in turn."""
    cache = cache_of(rig)
    with rig.lathes.working():
        for key in sorted(cache.client.scan_iter(cache.key("*"))):
            time.sleep(1)
            before = eventually(cache.head, "a whole cache")
            if cache.client.delete(key):
                eventually(lambda b=before: cache.head() not in (None, b), f"a refill after {key}")


def redis_hung(rig):
    """It keeps its connections and answers nothing, while every lathe takes up a new job."""
    with rig.lathes.working():
        # After the first part, some lathe's cut ends at every moment.
        time.sleep(PART_S + 1)
        with rig.local.redis.suspended():
            began = time.time()
            for name in MACHINES:
                stream = rig.lathes.next_part(name)
                # Its limits are asked for as it opens. It ends before its cut, so it is not judged.
                air = with_rows(stream, slice(10))
                context = replace(air.context, tool=f"a new tool for {name}")
                rig.lathes.special[name] = in_real_time(replace(air, context=context))
            time.sleep(3 * PART_S)
    waits = [judged - sent for _, sent, judged in rig.verdicts(began)]
    rig.require(max(waits) < LATE_S, f"a verdict waited {max(waits):.1f} s for Redis")


def redis_down(rig):
    """It comes back empty. Meanwhile, one monitor stops, and one starts that can get no limits."""
    with rig.lathes.working():
        time.sleep(2)
        rig.local.redis.end()
        time.sleep(PART_S)
        rig.roles.stop(rig.roles.all("monitor")[0])
        newcomer = rig.roles.start("monitor")
        eventually(lambda: "cache is unusable" in rig.roles.output(newcomer), "a complaint")
        time.sleep(2 * PART_S)
        rig.local.redis.start()
        rig.roles.ready(newcomer)


def postgresql_down(rig, seconds=60):
    with rig.lathes.working():
        time.sleep(PART_S)
        # No checkpoint and no goodbye to its clients, as in a crash.
        rig.local.postgres.end(signal.SIGQUIT)
        down = time.time()
        time.sleep(seconds)
        told = [a for a, _ in published(rig.site, "alarms", Alarm) if a.time.timestamp() > down]
        rig.local.postgres.start()
        time.sleep(2)
    rig.require(told, "no alarm reached the topic while the database was down")
    return {"alarms_meanwhile": len(told)}


def adapter_cut_off(rig):
    """In mid-cut, one adapter loses its network and catches up later; another loses its stream."""
    away_s = SILENT_S + 4
    held = in_real_time(rig.lathes.next_part("lathe-0", "breakage"))
    held.due_s[MID_CUT:] += away_s
    gone = in_real_time(with_rows(rig.lathes.next_part("lathe-1", "ok"), slice(MID_CUT)))
    rig.lathes.special |= {"lathe-0": held, "lathe-1": replace(gone, vanishes_s=away_s)}
    rig.baseline.link_events.update(
        (machine, kind)
        for machine in rig.lathes.special
        for kind in ("signal_lost", "signal_restored")
    )
    [cut] = next(rig.site.plant.check([gone.stream])).cuts
    rig.require(cut.verdict == "unmonitored", f"a cut that broke off is {cut.verdict}")
    with rig.lathes.working():
        time.sleep(away_s)


def poison_messages(rig):
    """On every topic that a role reads, under a working machine's key and under unusable ones."""
    values = _poison()
    producer = Producer(rig.kafka.client_settings() | {"partitioner": "murmur2_random"})
    places = set()

    def send(topic, key):
        def note(error, message):
            assert not error, error
            if topic != "state":
                places.add((message.topic(), message.partition(), message.offset()))

        for value in values:
            producer.produce(rig.kafka.name(topic), value, key, on_delivery=note)
        producer.flush()

    def letters():
        found = published(rig.site, "dead-letters", DeadLetter)
        return {(letter.topic, letter.partition, letter.offset) for letter, _ in found}

    with rig.lathes.working():
        time.sleep(2)
        for topic in ("samples", "cuts", "alarms", "waveforms", "ledger"):
            for key in (b"lathe-0", None, b"\xff\0"):
                send(topic, key)
        for key in (b"lathe-0", b"\xff\0"):
            send("state", key)
        # The monitor that takes over reads these. The one that stops writes lathe-0's state anew.
        rig.roles.stop(rig.roles.all("monitor")[0])
        rig.roles.ready(rig.roles.start("monitor"))
    rig.drain("monitor")
    rig.drain("process")
    found = letters()
    rig.require(found == places, f"dead letters differ at {sorted(found ^ places)[:5]}")
    return {"dead_letters": len(found)}


def _poison():
    context = part("A1").context
    opening, zeros = encode(context), dict.fromkeys(context.signals, np.zeros(2))

    def frame(sequence=0, time_s=0.0, **signals):
        rows = sequence + np.arange(2), np.full(2, time_s), zeros | signals
        return any_frame(context.stream, *rows, time.time())

    frames = [frame(time_s=np.nan), frame(LAST_SEQUENCE), frame(x=np.zeros(1)), frame()[:-1]]
    # Release 0.1.0's message, in which every number is NaN.
    [old_header] = earlier("Sample")
    sample = old_header + b"\xff" * OLD_SAMPLE_BYTES
    kinds = ("Frame", "Cut", "Alarm", "Checkpoint", "Waveform")
    return [
        *(None, b"", b"{}", b"\xff" * 500_000),
        *(*frames, frame() + b"\0", sample, sample[:-1], opening[:-3], opening + b"\0"),
        *(header(kind) + b"\xff" * 40 for kind in kinds),
    ]


def cache_of(rig):
    return Cache(rig.site.settings.servers.redis, rig.kafka.prefix)


def _until_watched_again(rig):
    """Until the archive has a cut of every machine that ended after this call."""
    since = time.time()

    def caught_up():
        time.sleep(1)
        rig.problems += rig.roles.revive()
        rows = rig.site.rows(tables.cuts)
        fresh = {row.machine for row in rows if row.time.timestamp() > since}
        return fresh == {row.machine for row in rows}

    eventually(caught_up, "every machine's cuts")
