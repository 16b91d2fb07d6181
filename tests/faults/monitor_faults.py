"""Monitors die, come and go. Each fault takes a rig, and may return figures."""

import time
from dataclasses import replace

import numpy as np
from baseline import published
from lathes import Job
from machines import PART_S
from rig import partition_of
from servers import suspended

from cutwatch.bus.codec import Checkpoint
from parts import with_rows

# The longest that a verdict may wait: after a kill, and on a machine that a rebalance leaves alone.
FAILOVER_S, PAUSE_S = 10.0, 1.0
HOUR_S = 3600


def undisturbed(rig):
    """Shows that the live plant gives what `check` does, so that `check` can stand in for it."""
    with rig.lathes.working():
        time.sleep(2 * PART_S)


def monitor_killed(rig):
    with rig.lathes.working():
        # Long enough for a checkpoint of every partition, with cuts open.
        time.sleep(PART_S + 3)
        killed = rig.roles.kill(rig.roles.all("monitor")[0])
        rig.owners(1)
        rig.roles.ready(rig.roles.start("monitor"))
    return _failover(rig, killed)


def monitor_frozen(rig):
    """It wakes after another has taken its machines, and must not overwrite that one's state."""
    frozen, other = rig.roles.all("monitor")
    with rig.lathes.working():
        time.sleep(PART_S)
        with suspended(frozen.pid):
            rig.owners(1)
            time.sleep(PART_S)
        rig.owners(2)
        rig.roles.stop(other)
        rig.roles.ready(rig.roles.start("monitor"))
    offsets = {}
    for state, _ in published(rig.site, "state", Checkpoint):
        stale = state.offset < offsets.get(state.machine, 0)
        rig.require(not stale, f"an older state of {state.machine} overwrote a newer")
        offsets[state.machine] = state.offset


def monitors_added_and_removed(rig):
    before = rig.owners(2)
    with rig.lathes.working():
        time.sleep(PART_S)
        began = time.time()
        rig.roles.ready(third := rig.roles.start("monitor"))
        after = rig.owners(3)
        time.sleep(2)
        joined = time.time()
        rig.roles.stop(third)
        rig.owners(2)
    moved = {partition for partition in before if before[partition] != after[partition]}
    rig.require(len(moved) == len(before) // 3, f"{len(moved)} of {len(before)} partitions moved")
    waits = {True: [0.0], False: []}
    for machine, sent, judged in rig.verdicts(began):
        if sent < joined:
            waits[partition_of(machine) in moved].append(judged - sent)
    stayed = max(waits[False])
    rig.require(stayed < PAUSE_S, f"a machine that did not move waited {stayed:.1f} s")
    return {"stayed_wait_s": stayed, "moved_wait_s": max(waits[True])}


def rolling_restart(rig):
    with rig.lathes.working():
        time.sleep(PART_S)
        for name in ("monitor", "process", "recompute"):
            for process in rig.roles.all(name):
                rig.roles.stop(process)
                rig.roles.ready(rig.roles.start(*process.args[3:-1]))


def parked_for_an_hour(rig):
    """An hour of a feed hold is sent in seconds. It goes on while its monitor is killed."""
    machine, rush_s, then_s = "lathe-0", 6, 30
    stream = rig.lathes.next_part(machine, "hold")
    period_s, x = stream.trace.period_s, stream.trace.signals["x"]
    [cut] = next(rig.site.plant.check([stream])).cuts
    inside = np.arange(cut.start_sequence + 20, cut.end_sequence - 20)
    still = inside[np.abs(x[inside + 15] - x[inside - 15]).argmin()]
    hour, then = round(HOUR_S / period_s), round(then_s / period_s)
    long = with_rows(stream, np.r_[:still, np.full(hour + then, still), still : len(x)])
    sequence = np.arange(len(long.trace))
    long = replace(long, trace=replace(long.trace, sequence=sequence, time=sequence * period_s))
    [cut] = next(rig.site.plant.check([long])).cuts
    rig.require(cut.end_s - cut.start_s > HOUR_S, "the cut did not stay open")
    steps = np.full(len(sequence), period_s)
    steps[still : still + hour] = rush_s / hour
    rig.lathes.special[machine] = Job(long, np.cumsum(steps))

    # Kafka names members, not processes. Only the member that has just joined is known to be one.
    def parked_on_the_newest():
        older = set(rig.owners(len(rig.roles.all("monitor"))).values())
        rig.roles.ready(newest := rig.roles.start("monitor"))
        return newest if rig.owners(len(older) + 1)[partition] not in older else None

    partition = partition_of(machine)
    first, second = rig.roles.all("monitor")
    rig.roles.stop(second)
    victim = parked_on_the_newest() or first
    with rig.lathes.working():
        time.sleep(still * period_s + rush_s + 1)
        rig.drain("monitor")
        killed = rig.roles.kill(victim)
        rig.owners(1)
        rig.roles.ready(rig.roles.start("monitor"))
    return _failover(rig, killed, but=machine)


def _failover(rig, killed, but=None):
    """The time until the last machine has a verdict on samples that were sent after the kill."""
    rig.drain("monitor")
    first = {}
    for machine, _, judged in rig.verdicts(killed):
        if machine != but:
            first.setdefault(machine, judged)
    failover_s = max(first.values()) - killed
    rig.require(failover_s <= FAILOVER_S, f"machines went unwatched for {failover_s:.1f} s")
    rig.require(rig.late_alarms(killed), "no alarm was marked late")
    return {"failover_s": failover_s}
