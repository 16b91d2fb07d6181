"""The limit cache on a real Redis Cluster of two nodes."""

import shutil
import subprocess
from contextlib import ExitStack, suppress

import pytest
import redis

from cutwatch.errors import ServerError
from cutwatch.jobs.recompute.publish import publish_limits
from cutwatch.lab.controls.ports import free_port
from cutwatch.limits.naming.operations import scope_of
from cutwatch.model.machine import Machine
from cutwatch.store.redis.cache import Cache
from cutwatch.store.redis.held_limits import HeldLimits
from cutwatch.store.sql.database import Database
from parts import good_parts, part
from sites import eventually

HALF = 8192


def is_ready(node, nodes):
    with suppress(redis.ConnectionError):
        state = node.execute_command("CLUSTER INFO")
        return nodes == 1 or (state["cluster_state"], int(state["cluster_size"])) == ("ok", nodes)
    return False


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    if not shutil.which("redis-server"):
        pytest.skip("Redis is not installed")
    with ExitStack() as stack:
        places, nodes = [], []
        for first in (0, HALF):
            port, bus = free_port(), free_port()
            options = f"--bind 127.0.0.1 --port {port} --cluster-enabled yes --cluster-port {bus}"
            command = ["redis-server", *options.split(), "--logfile", "log", "--save", ""]
            server = stack.enter_context(
                subprocess.Popen(command, cwd=tmp_path_factory.mktemp("n"))
            )
            stack.callback(server.kill)
            node = stack.enter_context(redis.Redis("127.0.0.1", port))
            eventually(lambda node=node: is_ready(node, 1))
            node.execute_command("CLUSTER ADDSLOTSRANGE", first, first + HALF - 1)
            places.append((port, bus))
            nodes.append(node)
        nodes[0].execute_command("CLUSTER MEET", "127.0.0.1", *places[1])
        eventually(lambda: all(is_ready(node, 2) for node in nodes))
        yield [f"redis://127.0.0.1:{port}/0" for port, _ in places]


def test_limits_reach_a_monitor_whichever_node_each_was_given(cluster, site):
    writer, held = Cache(cluster[0], "plant"), HeldLimits(Cache(cluster[1], "plant"))
    scope = scope_of("A1", part("A1").context)
    site.plant.learn(good_parts("A1", 2))
    with Database(site.settings) as database:
        publish_limits(database, writer)
    assert list(held.limits(scope)) == ["A1"]

    head, changes = writer.head(), held.machine_changes
    moved = writer.update(head, [Machine(name="A2")])
    held.refresh()
    assert (held.is_current, held.machine_changes) == (True, changes + 1)
    with pytest.raises(ServerError, match="changed while"):
        writer.update(head, [Machine(name="A3")])
    assert writer.head() == moved

    writer.fill([])
    held.refresh()
    assert held.limits(scope) == {}
    assert len(list(writer.client.scan_iter("plant:*"))) == 2
