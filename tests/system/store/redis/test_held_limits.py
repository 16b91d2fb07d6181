"""A Redis that evicts keys, or hangs."""

import shutil
import signal
import subprocess
import threading
from dataclasses import replace
from itertools import count

import pytest

from cutwatch.detection.engine import Engine
from cutwatch.errors import ServerError
from cutwatch.jobs.recompute.publish import publish_limits
from cutwatch.limits.naming.operations import scope_of
from cutwatch.model.cut import Cut
from cutwatch.model.machine import Machine
from cutwatch.store.redis.cache import BATCH, Cache
from cutwatch.store.redis.held_limits import HeldLimits
from cutwatch.store.redis.spare_copy import SpareCopy
from cutwatch.store.sql.database import Database
from cutwatch.telemetry.clock import now
from parts import FACING, good_parts, part, planned
from sites import PATIENCE_S, eventually

SCOPE = scope_of("A1", part("A1").context)
PROGRAM = planned(part("A1"), FACING.program).program


@pytest.fixture
def server(tmp_path):
    """A Redis of its own, as its settings are changed and it is frozen."""
    if not shutil.which("redis-server"):
        pytest.skip("redis-server is not installed")
    socket = tmp_path / "redis"
    command = ["redis-server", "--port", "0", "--unixsocket", socket, "--save", ""]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            eventually(socket.exists, "Redis")
            process.url = f"unix://{socket}"
            yield process
        finally:
            process.kill()


@pytest.fixture
def cache(server):
    return Cache(server.url, "test", timeout_s=PATIENCE_S)


@pytest.fixture
def publish(site, cache):
    site.plant.learn(good_parts("A1", 4))
    with Database(site.settings) as database:
        publish_limits(database, cache)
        yield lambda: publish_limits(database, cache)


def test_any_one_evicted_key_is_noticed_and_refilled(cache, publish):
    for name in ("head", "index", "machines", "programs", "changes", f"limits:{SCOPE}"):
        cache.update(cache.head(), [PROGRAM])
        assert cache.client.delete(cache.key(name))
        newcomer = HeldLimits(cache)

        assert newcomer.limits(SCOPE) is None
        assert not newcomer.is_current
        assert not newcomer.is_loaded
        assert cache.head() is None

        publish()
        newcomer.refresh()
        assert newcomer.is_current
        assert list(newcomer.limits(SCOPE)) == ["A1"]


def test_a_cache_that_redis_has_evicted_around_its_head_is_refilled(cache, publish):
    client = cache.client
    client.config_set("maxmemory-policy", "allkeys-lru")
    client.config_set("maxmemory", client.info("memory")["used_memory"] + 300_000)
    head, numbers = client.get(cache.key("head")), count()
    while client.exists(cache.key(f"limits:{SCOPE}")):
        client.set(f"another program's {next(numbers)}", bytes(9000))
        # As every monitor's polling does, this keeps it.
        client.set(cache.key("head"), head)
    client.config_set("maxmemory", 0)

    publish()

    assert list(HeldLimits(cache).limits(SCOPE)) == ["A1"]


def test_a_running_monitor_does_not_take_an_evicted_scope_for_one_with_no_limits(cache, publish):
    held = HeldLimits(cache)
    held.refresh()
    cache.client.delete(cache.key(f"limits:{SCOPE}"))

    assert held.limits(SCOPE) is None
    assert not held.is_current


def test_a_monitor_is_not_current_after_a_change_whose_listing_was_evicted(cache, publish):
    held = HeldLimits(cache)
    held.refresh()
    cache.update(cache.head(), [Machine(name="A1", sensitivity=2.0)])
    cache.client.delete(cache.key("changes"))

    held.refresh()

    assert not held.is_current


def test_a_write_does_not_bring_back_a_part_of_an_evicted_key(cache):
    machines = [Machine(name=f"lathe-{number}") for number in range(2 * BATCH)]
    head = cache.fill(machines)
    cache.client.delete(cache.key("machines"))
    with pytest.raises(ServerError, match="evicts"):
        cache.update(head, [replace(machines[0], sensitivity=2.0)])

    def evicted_midway():
        yield from machines[: BATCH + 1]
        cache.client.delete(cache.key("machines"))
        yield from machines[BATCH + 1 :]

    with pytest.raises(ServerError, match="evicts"):
        cache.fill(evicted_midway())
    assert cache.head() is None


def test_the_sample_loop_goes_on_while_redis_hangs(server, cache, publish):
    held = HeldLimits(cache)
    held.start()
    answers = []

    def ask():
        answers.extend(held.limits(scope) for scope in (SCOPE, *map(str, range(1000))))

    server.send_signal(signal.SIGSTOP)
    loop = threading.Thread(target=ask, daemon=True)
    loop.start()
    # Well within the client's timeout, so none of them has waited for Redis to give up.
    loop.join(PATIENCE_S / 3)
    assert answers == [None] * 1001

    server.send_signal(signal.SIGCONT)
    assert list(eventually(lambda: held.limits(SCOPE), "the limits")) == ["A1"]
    held.stop()


def test_a_machine_that_is_taken_over_with_redis_down_is_judged_as_ever(server, cache, publish):
    def verdicts(limits):
        engine = Engine(limits, now)
        events = [x for case in ("ok", "missing") for x in engine.watch(part("A1", case, 100))]
        return [each.verdict for each in events if isinstance(each, Cut)]

    spare = SpareCopy(cache)
    with_spare, without = HeldLimits(cache, spare), HeldLimits(cache)
    without.refresh()
    with_spare.start()
    cache.update(cache.head(), [PROGRAM])
    eventually(lambda: spare.program(PROGRAM.digest), "the spare copy")
    server.kill()

    assert verdicts(without) == ["unmonitored", "unmonitored"]
    assert verdicts(with_spare) == ["ok", "alarm"]
    assert with_spare.program(PROGRAM.digest).features == PROGRAM.features
    assert with_spare.limits("a job that it has no copy of") is None
    with_spare.stop()


def test_limits_from_the_spare_copy_give_way_to_newer_ones(site, cache, publish):
    spare = SpareCopy(cache)
    spare.refresh()
    cache.client.flushall()
    spare.refresh()
    held = HeldLimits(cache, spare)
    assert held.limits(SCOPE)["A1"][0].curve.references == 4

    site.plant.learn(good_parts("A1", 5))
    publish()
    held.refresh()

    assert held.limits(SCOPE)["A1"][0].curve.references == 5


def test_a_scope_that_outgrows_the_spare_copy_is_left_out_whole(cache, publish, monkeypatch):
    spare = SpareCopy(cache)
    spare.refresh()
    [record], [limits] = spare.limits(SCOPE), HeldLimits(cache).limits(SCOPE)["A1"]
    monkeypatch.setattr("cutwatch.store.redis.spare_copy.MOST_BYTES", 1.5 * len(record))

    cache.update(cache.head(), [replace(limits, operation=name) for name in "ab"])
    spare.refresh()

    assert spare.limits(SCOPE) == []
