from contextlib import ExitStack

import pytest

from cutwatch.host.embedded import embedded_redis
from cutwatch.jobs.publish import publish_limits
from cutwatch.method.operations import scope_of
from cutwatch.store.cache import Cache
from cutwatch.store.database import Database
from cutwatch.store.held_limits import HeldLimits
from parts import good_parts, parameterisation, part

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
    return {machine: each[0].profile.references for machine, each in held.limits(SCOPE).items()}


def test_a_monitor_hears_of_new_limits_and_calibrations(site, cache):
    site.plant.learn(good_parts("A1", 4))
    publish(site, cache)
    held = HeldLimits(cache)
    assert held_references(held) == {"A1": 4}

    site.plant.learn(good_parts("A1", 9) + good_parts("A2", 3))
    calibration = site.plant.calibrate([parameterisation("A1")])["A1"]
    publish(site, cache)

    assert held_references(held) == {"A1": 9, "A2": 3}
    assert held.machine("A1").calibration == calibration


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
