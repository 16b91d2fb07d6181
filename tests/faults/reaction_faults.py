"""Each link of the chain to the PLCs is killed or frozen, while tools break and machines stand."""

import signal
import time
from contextlib import contextmanager
from itertools import pairwise

from reaction_rig import NAMES, WITHIN_S
from rig import partition_of
from servers import suspended

from cutwatch.reactions.line import BEAT_S
from sites import eventually

# Longer than a consumer's session, and than the time between two breaks of a lathe.
OUTAGE_S = 12.0
BACKLOG_S = 600.0
# Alarms gather for `react` for this long, before the monitors stop too.
HEAD_START_S = 30.0


def stops_undisturbed(rig):
    began = time.time()
    time.sleep(2 * OUTAGE_S)
    longest_s = 0.0
    for name in NAMES:
        beats = [when for when in rig.times(name, "heartbeat") if when > began]
        longest_s = max(longest_s, *(then - last for last, then in pairwise(beats)))
    rig.require(longest_s <= 1.0, f"a heartbeat stood still for {longest_s:.1f} s")
    return {"longest_beat_s": longest_s}


def stops_react_killed(rig):
    with _failing(rig) as figures:
        rig.roles.kill(rig.acting())
        time.sleep(OUTAGE_S)
    rig.roles.ready(rig.roles.start("react"))
    return figures


def stops_react_frozen(rig):
    """It wakes after another has taken over, and has cleared the stop that it was holding."""
    frozen = rig.acting()
    with _failing(rig) as figures, suspended(frozen.pid):
        time.sleep(OUTAGE_S + 3)
        said = rig.roles.output(frozen)
    woke = time.time()
    time.sleep(OUTAGE_S)
    rig.require("connected" not in rig.roles.output(frozen)[len(said) :], "both workers act")
    for name in NAMES:
        beats = [when for when in rig.times(name, "heartbeat") if when > woke]
        rig.require(len(beats) <= (time.time() - woke) / BEAT_S + 1, "both workers beat")
    # It takes over again, from its successor's state and not from any that it saved as it woke.
    rig.roles.stop(rig.acting())
    rig.roles.ready(rig.roles.start("react"))
    return figures


def stops_react_restarted(rig):
    """As in an upgrade: each worker in turn."""
    began = time.time()
    for worker in rig.roles.all("react"):
        eventually(rig.is_stopped, "a stop")
        rig.roles.stop(worker)
        rig.roles.ready(rig.roles.start("react"))
        rig.await_heartbeats()
    pauses = [then - last for name in NAMES for last, then in rig.silences(name, began)]
    return {"longest_silence_s": max(pauses, default=0.0)}


def stops_monitor_killed(rig):
    with _failing(rig, of_two_monitors=True) as figures:
        rig.roles.kill(rig.roles.all("monitor")[0])
        time.sleep(OUTAGE_S)
    rig.roles.ready(rig.roles.start("monitor"))
    return figures


def stops_monitor_frozen(rig):
    frozen = rig.roles.all("monitor")[0]
    with _failing(rig, of_two_monitors=True) as figures, suspended(frozen.pid):
        time.sleep(OUTAGE_S)
    time.sleep(OUTAGE_S)
    return figures


def stops_adapter_killed(rig):
    with _failing(rig) as figures:
        rig.roles.kill(rig.roles.all("adapter")[0])
        time.sleep(OUTAGE_S)
        rig.roles.ready(rig.roles.start("adapter"))
    return figures


def stops_adapter_frozen(rig):
    with _failing(rig) as figures, suspended(rig.roles.all("adapter")[0].pid):
        time.sleep(OUTAGE_S)
    return figures


def stops_broker_frozen(rig):
    with _failing(rig) as figures, rig.local.kafka.suspended():
        time.sleep(OUTAGE_S)
    return figures


def stops_broker_killed(rig):
    with _failing(rig) as figures:
        rig.local.kafka.end()
        time.sleep(OUTAGE_S / 2)
        rig.local.kafka.start()
    return figures


def stops_stores_down(rig):
    """With neither PostgreSQL nor Redis, no heartbeat misses a beat and every break stops."""
    began = time.time()
    rig.local.postgres.end(signal.SIGQUIT)
    rig.local.redis.end()
    try:
        time.sleep(2 * OUTAGE_S)
        for name in NAMES:
            rig.require(not rig.silences(name, began), f"the heartbeat of {name} stopped")
            rig.require(rig.times(name, "stop_now", True)[-1] > began, f"{name} was not stopped")
    finally:
        rig.local.postgres.start()
        rig.local.redis.start()


def stops_backlog(rig):
    """Ten minutes of alarms' and of samples' waiting, which then come all at once."""
    with _failing(rig) as figures:
        for role, pause_s in (("react", HEAD_START_S), ("monitor", BACKLOG_S)):
            for each in rig.roles.all(role):
                rig.roles.stop(each)
            time.sleep(pause_s)
        for role in ("react", "monitor"):
            rig.roles.ready(*(rig.roles.start(role) for _ in range(2)))
    return figures


@contextmanager
def _failing(rig, *, of_two_monitors=False):
    """Fail a link while a machine stands. A heartbeat that rested on it must stop within 3 s."""
    before = rig.owners(2)
    eventually(rig.is_stopped, "a stop")
    failed, figures = time.time(), {}
    yield figures
    rig.await_heartbeats()
    left = {each.member_id for each in rig.group().members} if of_two_monitors else ()
    resting = [name for name in NAMES if before[partition_of(name)] not in left]
    firsts = [each[0] for name in resting if (each := rig.silences(name, failed))]
    rig.require(len(firsts) == len(resting) > 0, "a heartbeat went on")
    figures["stopped_s"] = max((last - failed for last, _ in firsts), default=0.0)
    figures["resumed_s"] = max((then - failed for _, then in firsts), default=0.0)
    rig.require(figures["stopped_s"] <= WITHIN_S, f"it beat on for {figures['stopped_s']:.1f} s")
