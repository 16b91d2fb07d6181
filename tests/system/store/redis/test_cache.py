from contextlib import ExitStack
from dataclasses import replace

import pytest

from cutwatch import sim
from cutwatch.errors import ServerError
from cutwatch.host.embedded import embedded_redis
from cutwatch.jobs.recompute.publish import publish_limits
from cutwatch.limits.naming.operations import scope_of
from cutwatch.limits.transfer.lenders import MOST_ASKED
from cutwatch.limits.transfer.marks import KNOWN
from cutwatch.model.machine import Machine
from cutwatch.store.redis.cache import BATCH, Cache
from cutwatch.store.redis.held_limits import HeldLimits
from cutwatch.store.sql.database import Database
from parts import good_parts, parameterisation, part, planned

SCOPE = scope_of("A1", part("A1").context)


@pytest.fixture
def cache(site):
    with ExitStack() as stack:
        url = site.settings.servers.redis or stack.enter_context(embedded_redis())
        yield Cache(url, site.settings.servers.prefix)


def publish(site, cache):
    with Database(site.settings) as database:
        publish_limits(database, cache)


def held_references(held):
    held.refresh()
    return {machine: each[0].curve.references for machine, each in held.limits(SCOPE).items()}


def test_a_monitor_hears_of_new_limits_and_calibrations(site, cache):
    site.plant.learn(good_parts("A1", 4))
    publish(site, cache)
    held = HeldLimits(cache)
    assert held_references(held) == {"A1": 4}

    site.plant.learn(good_parts("A1", 9) + good_parts("A2", 3))
    calibration = site.plant.calibrate([parameterisation("A1")])["A1"]
    publish(site, cache)

    assert held_references(held) == {"A1": 9, "A2": 3}
    assert held.machine("A1").calibrations == (calibration,)


def test_a_damaged_record_holds_no_other_up_and_its_last_version_stays(site, cache):
    site.plant.learn(good_parts("A1", 4) + good_parts("A2", 3))
    site.plant.calibrate(map(parameterisation, ("A1", "A2")))
    publish(site, cache)
    running, newcomer = HeldLimits(cache), HeldLimits(cache)
    assert held_references(running) == {"A1": 4, "A2": 3}

    cache.client.delete(cache.key("head"))
    publish(site, cache)
    cache.client.hset(cache.key(f"limits:{SCOPE}"), running.limits(SCOPE)["A2"][0].operation, b"?")
    cache.client.hset(cache.key("machines"), "A2", b"?")

    assert held_references(newcomer) == {"A1": 4}
    assert held_references(running) == {"A1": 4, "A2": 3}
    assert [len(held.machine("A2").calibrations) for held in (newcomer, running)] == [0, 1]
    assert newcomer.is_current
    assert newcomer.machine("A1").calibrations


def test_a_monitor_hears_of_a_plan_that_it_asked_for_too_early(site, cache):
    job = sim.facing(1)
    stream = planned(part("A1", job=job), job.program)
    publish(site, cache)
    held = HeldLimits(cache)
    assert held.program(stream.program.digest) is None
    changes = held.machine_changes

    cache.update(cache.head(), [stream.program])
    held.refresh()

    assert held.program(stream.program.digest).features == stream.program.features
    assert held.machine_changes > changes


def test_an_emptied_cache_changes_nothing_for_a_monitor_and_is_refilled_from_sql(site, cache):
    site.plant.learn(good_parts("A1"))
    publish(site, cache)
    held = HeldLimits(cache)
    assert held_references(held) == {"A1": 9}

    cache.client.delete(*cache.client.scan_iter(cache.key("*")))

    assert held_references(held) == {"A1": 9}
    assert HeldLimits(cache).limits(SCOPE) is None
    publish(site, cache)
    assert held_references(HeldLimits(cache)) == {"A1": 9}


def test_limits_that_are_long_unused_make_way_and_are_fetched_again(site, cache, monkeypatch):
    site.plant.learn(good_parts("A1"))
    publish(site, cache)
    held = HeldLimits(cache)
    first = held.limits(SCOPE)
    held.limits("another job")
    assert held.limits(SCOPE) is first

    monkeypatch.setattr("cutwatch.store.redis.held_limits.UNUSED_S", 0.0)
    held.limits("a third job")

    assert held.limits(SCOPE) is not first
    assert held.limits(SCOPE) == first


def test_a_cache_that_another_database_left_behind_is_replaced(site, cache):
    site.plant.learn(good_parts("A1"))
    cache.fill([])
    publish(site, cache)

    assert held_references(HeldLimits(cache)) == {"A1": 9}


def test_with_redis_down_a_monitor_keeps_the_limits_that_it_holds(site):
    site.plant.learn(good_parts("A1"))
    with embedded_redis() as url:
        cache = Cache(url, "down", timeout_s=1)
        publish(site, cache)
        held = HeldLimits(cache)
        assert held_references(held) == {"A1": 9}
    cache.client.connection_pool.disconnect()

    assert held_references(held) == {"A1": 9}
    assert held.limits("a scope that it never held") is None


def test_a_cache_that_is_emptied_while_it_is_filled_stays_incomplete(cache):
    def machines():
        for number in range(2 * BATCH):
            if number == BATCH + 1:
                cache.client.delete(*cache.client.scan_iter(cache.key("*")))
            yield Machine(name=f"lathe-{number}")

    with pytest.raises(ServerError, match="while it was being written"):
        cache.fill(machines())
    assert cache.head() is None


def test_a_change_that_lands_while_a_monitor_reads_is_taken_whole(cache, monkeypatch):
    def both(sensitivity):
        return [Machine(name=name, sensitivity=sensitivity) for name in "AB"]

    held = HeldLimits(cache)
    head = cache.fill(both(1.0))
    held.refresh()
    head = cache.update(head, both(2.0)[:1])
    listing = cache.client.zrangebyscore

    def list_then_change(*arguments):
        monkeypatch.undo()
        listed = listing(*arguments)
        cache.update(head, both(3.0))
        return listed

    monkeypatch.setattr(cache.client, "zrangebyscore", list_then_change)
    held.refresh()

    assert [held.machine(name) for name in "AB"] == both(3.0)


def test_a_lender_that_is_calibrated_later_moves_up_among_those_that_are_asked(site, cache):
    site.plant.learn(good_parts("A1", 3))
    site.plant.calibrate([parameterisation("A1")])
    publish(site, cache)
    held = HeldLimits(cache)
    [limits], lathe = held.limits(SCOPE)["A1"], held.machine("A1")
    names = [f"lathe-{number:03}" for number in range(2 * MOST_ASKED)]
    copies = [replace(limits, machine=name, operation=name) for name in names]

    def asked_after(records):
        cache.update(cache.head(), records)
        held.refresh()
        return held.limits(SCOPE).lenders.shortlist(lathe, lathe.main_load, [[KNOWN]])

    assert names[-1] not in asked_after(copies)
    assert names[-1] in asked_after([replace(lathe, name=names[-1])])
