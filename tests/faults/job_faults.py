"""The Faust app and `recompute` die midway. A database lock holds them until they do."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import sqlalchemy as sa
from machines import MACHINES, PART_S, nth_part
from roles import SCHEDULED
from server_faults import cache_of

from cutwatch.bus.codec import decode, encode
from cutwatch.limits.naming.operations import scope_of
from cutwatch.model.limits import Limits
from cutwatch.model.roles import channels_in
from cutwatch.store.redis.held_limits import HeldLimits
from cutwatch.store.sql import tables
from cutwatch.store.sql.archive import machines, operations
from sites import eventually


def faust_killed(rig):
    """Between archiving a cut and following its wear, with more events in hand."""
    [app] = rig.roles.all("process")
    with rig.lathes.working():
        time.sleep(PART_S)
        with _locked(rig, tables.wear_trends):
            _until_waiting(rig, 1)
            time.sleep(2)
            rig.roles.kill(app)
        rig.roles.ready(rig.roles.start("process"))


def recompute_killed(rig):
    """Once with some of the limits rebuilt, and once while it refills the cache."""
    with rig.lathes.working(), _whole_limits(rig):
        rig.roles.stop(*rig.roles.all("recompute"))
        stale = _make_stale(rig)
        with rig.database.write() as connection:
            machines.claim(connection, stale[len(stale) // 2].machine)
            job = rig.roles.start("recompute")
            eventually(lambda: len(_stale(rig)) < len(stale), "a rebuild")
            _until_waiting(rig, 2)
            rig.roles.kill(job)
        rig.require(0 < len(_stale(rig)) < len(stale), "`recompute` was not killed midway")
        rig.roles.finish(rig.roles.start("recompute"))

        cache = cache_of(rig)
        cache.client.delete(cache.key("head"))
        with _locked(rig, tables.limit_versions):
            job = rig.roles.start(*SCHEDULED)
            eventually(lambda: not cache.client.exists(cache.key("machines")), "a refill")
            rig.roles.kill(job)
        rig.roles.ready(rig.roles.start(*SCHEDULED))


def two_recomputes(rig):
    with rig.lathes.working(), _whole_limits(rig):
        rig.roles.stop(*rig.roles.all("recompute"))
        _make_stale(rig)
        # Both start their pass at the same instant, when the lock goes.
        with _locked(rig, tables.operations):
            jobs = [rig.roles.start("recompute") for _ in range(2)]
            _until_waiting(
                rig, 2, "SELECT operations.id \nFROM operations \nWHERE operations.stale%"
            )
        for job in jobs:
            rig.roles.finish(job)
        rig.roles.ready(rig.roles.start(*SCHEDULED))


@contextmanager
def _whole_limits(rig):
    """The block must rebuild each operation once, and a monitor see only whole sets of limits."""
    held, stop, scopes = HeldLimits(cache_of(rig)), threading.Event(), _scopes()
    for scope in scopes:
        held.limits(scope)

    def view():
        held.refresh()
        by_machine = (own for scope in scopes for own in held.limits(scope).values())
        return {each.operation: each for own in by_machine for each in own}

    def look():
        views = [view()]
        while not stop.wait(0.005):
            if (seen := view()) != views[-1]:
                views.append(seen)
        return views

    def stored():
        with rig.database.read() as connection:
            return {each.operation: each for each in operations.current_limits(connection)}

    def versions():
        return Counter(row.operation for row in rig.site.rows(tables.limit_versions))

    old, counts = stored(), versions()
    with ThreadPoolExecutor(1) as pool:
        looking = pool.submit(look)
        try:
            yield
            time.sleep(0.2)
        finally:
            stop.set()
    new = stored()
    rig.require({each.machine for each in new.values()} == set(MACHINES), "a machine has no limits")
    rig.require(new.keys() == rig.operations, f"there are {len(new)} operations")
    rig.require(versions() - counts == Counter(list(old)), "not every operation was rebuilt once")
    rig.require(
        looking.result() == [old, new], "a monitor saw limits other than the old and the new"
    )


def _scopes():
    """The keys of the limits of every machine's channels."""
    return {
        scope_of(name, context.of_channel(channel))
        for name in MACHINES
        for _, context in nth_part(name, 0).sections()
        for channel in channels_in(context.signals)
    }


@contextmanager
def _locked(rig, table):
    with rig.database.write() as connection:
        connection.exec_driver_sql(f"LOCK TABLE {table.name}")
        yield


def _until_waiting(rig, count, statement="%"):
    query = sa.text(
        "SELECT count(*) FROM pg_stat_activity WHERE wait_event_type = 'Lock' AND query LIKE :like"
    )

    def waiting():
        with rig.database.read() as connection:
            return connection.scalar(query, {"like": statement}) >= count

    eventually(waiting, f"{count} to wait for a lock")


def _make_stale(rig):
    """A rebuild adds a version only if its record differs from the stored one. So each stored
    record gets another `version` field, which no reader uses.
    """
    with rig.database.write() as connection:
        for row in connection.execute(sa.select(tables.limit_versions)).all():
            marked = encode(replace(decode(row.record, Limits), version=row.version))
            own = sa.update(tables.limit_versions).filter_by(version=row.version)
            connection.execute(own.values(record=marked))
        connection.execute(sa.update(tables.operations).values(stale=True))
    return _stale(rig)


def _stale(rig):
    return rig.site.rows(tables.operations, stale=True)
