"""The Faust app and `recompute` die midway. A lock in the database holds them at the spot."""

import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import sqlalchemy as sa
from lathes import MODELS, PART_S
from roles import SCHEDULED
from server_faults import cache_of

from cutwatch.bus.codec import decode, encode
from cutwatch.limits.naming.operations import scope_of
from cutwatch.model.limits import Limits
from cutwatch.store.redis.held_limits import HeldLimits
from cutwatch.store.sql import tables
from cutwatch.store.sql.archive import machines, operations
from parts import part
from sites import eventually

SCOPE = scope_of("lathe-0", part("A1").context)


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
    """The block must rebuild each operation once, and a monitor only ever see whole sets."""
    held, stop = HeldLimits(cache_of(rig)), threading.Event()

    def view():
        held.refresh()
        return {each.operation: each for own in held.limits(SCOPE).values() for each in own}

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
    rig.require(len(new) == len(MODELS), f"there are {len(new)} operations")
    rig.require(versions() - counts == Counter(list(old)), "not every operation was rebuilt once")
    rig.require(
        looking.result() == [old, new], "a monitor saw limits other than the old and the new"
    )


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
    """A rebuild that gives the same record adds no version, so each is marked where none looks."""
    with rig.database.write() as connection:
        for row in connection.execute(sa.select(tables.limit_versions)).all():
            marked = encode(replace(decode(row.record, Limits), version=row.version))
            own = sa.update(tables.limit_versions).filter_by(version=row.version)
            connection.execute(own.values(record=marked))
        connection.execute(sa.update(tables.operations).values(stale=True))
    return _stale(rig)


def _stale(rig):
    return rig.site.rows(tables.operations, stale=True)
