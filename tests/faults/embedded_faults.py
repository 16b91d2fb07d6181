"""Faults of a plant under `up`, whose broker keeps little. They may cost cuts, if that is told.

Each ends with `up` stopped, and may return figures of its own.
"""

import os
import signal
import time

from embedded_rig import SPEED
from ledger_audit import LedgerAudit
from machines import PART_S

from cutwatch.bus.lag import Lag
from cutwatch.store.sql.database import Database
from cutwatch.store.sql.room import Shortage, measure
from sites import eventually, has_ended, role_of

TWO_PARTS_S = 2 * PART_S / SPEED + 1
ROLES = ("monitor", "process", "recompute", "serve")
# Longer than a consumer's session, and long enough for the backlog to overrun the broker.
HUNG_S = 30
DISK_MB = 24


def disk_full(rig):
    """Another program fills the disk, and takes whatever is freed. `up` is stopped meanwhile."""
    with rig.lathes.working():
        time.sleep(TWO_PARTS_S)
        filled = time.time()
        with Database(rig.site.settings) as database:

            def out_of_room():
                rig.disk.fill()
                return measure(database).shortage == Shortage.NO_CUTS

            eventually(out_of_room, "the reserve for cuts to be used up")
        lasted_s = time.time() - filled
        time.sleep(TWO_PARTS_S)
    findings = rig.site.lines("doctor", "--listen", 1.5, status=3)
    problems = {each["subject"] for each in findings if each["level"] == "problem"}
    rig.require("disk" in problems, f"`doctor` found only {problems}")
    rig.require(rig.told("disk_full"), "the MES was not told of the disk")
    rig.require(rig.stop() != 0, "`up` exited with 0, though it had left cuts out")
    rig.disk.free()
    rig.start()
    _carry_on(rig)
    rig.require(rig.told("disk_ok"), "the MES was not told that there is room again")
    audit = LedgerAudit(rig.site)
    audit.expect(rig.lathes.made, rig.lathes.sent)
    rig.require(not audit.missing_alarms(), "alarms were lost")
    return {"cuts_kept_for_s": lasted_s}


def monitor_stalled(rig):
    return _overrun(rig, "monitor", "samples", status=0)


def process_stalled(rig):
    return _overrun(rig, "process", "cuts", status=2)


def up_killed(rig):
    """With cuts open, and others judged but not yet archived. The lathes work on."""
    with rig.lathes.working():
        time.sleep(TWO_PARTS_S)
        roles = [role_of(rig.up, name) for name in ROLES]
        os.kill(role_of(rig.up, "process"), signal.SIGSTOP)
        time.sleep(PART_S / SPEED)
        rig.up.kill()
        killed = time.time()
        eventually(lambda: all(map(has_ended, roles)), "the roles to end")
        outlived_s = time.time() - killed
        rig.up.wait()
        rig.start()
        time.sleep(TWO_PARTS_S)
    rig.require(outlived_s < 5, f"a role outlived `up` by {outlived_s:.0f} s")
    _carry_on(rig)
    return {"outlived_s": outlived_s}


def up_restarted(rig):
    """A clean stop, while the lathes work on."""
    with rig.lathes.working():
        time.sleep(TWO_PARTS_S)
        rig.require(rig.stop() == 0, "`up` did not stop cleanly")
        rig.start()
        time.sleep(TWO_PARTS_S)
    _carry_on(rig)


def servers_hung(rig):
    """The broker and Redis keep their connections, and answer nothing for longer than a session."""
    with rig.lathes.working():
        time.sleep(TWO_PARTS_S)
        with rig.suspended():
            time.sleep(HUNG_S)
        time.sleep(TWO_PARTS_S)
    _carry_on(rig, status=None)


def _overrun(rig, role, topic, status):
    """Suspend a role until the broker has dropped messages that it has yet to read."""
    with rig.lathes.working(), Lag(rig.site.kafka, role, (topic,)) as lag:
        time.sleep(TWO_PARTS_S)
        with rig.suspended(role):
            began, before = time.time(), lag.spans()
            while not any(
                first > end for (first, _), (_, end) in zip(lag.spans(), before, strict=True)
            ):
                time.sleep(0.5)
            time.sleep(TWO_PARTS_S)
            stalled_s = time.time() - began
        time.sleep(TWO_PARTS_S)
    _carry_on(rig, status)
    return {"stalled_s": stalled_s}


def _carry_on(rig, status=0):
    """Once it has caught up, the plant must watch as before. With no status, any will do."""
    rig.drain()
    with rig.lathes.working():
        time.sleep(PART_S / SPEED)
    rig.drain()
    ended = rig.stop()
    rig.require(status in (None, ended), f"`up` exited with {ended}, not {status}")
