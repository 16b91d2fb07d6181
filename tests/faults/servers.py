"""Servers of this run's own, each of which can be ended and started again."""

import base64
import os
import signal
import subprocess
import sys
import uuid
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from cutwatch.settings import VARIABLES
from sites import eventually, has_ended

LOCAL = Path(__file__).parents[2] / "deploy" / "local"
BROKERS = (1, 2, 3)
BROKER = """\
process.roles=broker,controller
node.id={node}
controller.quorum.voters={voters}
controller.listener.names=CONTROLLER
listeners=PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller}
advertised.listeners=PLAINTEXT://127.0.0.1:{port}
log.dirs=broker-{node}
auto.create.topics.enable=false
group.initial.rebalance.delay.ms=0
offsets.topic.num.partitions=3
min.insync.replicas=2
broker.heartbeat.interval.ms=250
broker.session.timeout.ms=2000
controller.quorum.fetch.timeout.ms=1000
controller.quorum.election.timeout.ms=500
controller.quorum.election.backoff.max.ms=250
log.cleaner.dedupe.buffer.size=16777216
"""


@contextmanager
def suspended(pid):
    os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        os.kill(pid, signal.SIGCONT)


class Server:
    def __init__(self, folder, name, command, pid=None, **options):
        """`pid` is that of a process which `servers.sh` has started with this command."""
        self._log = folder / f"{name}.log"
        self._command, self._options = command, {"cwd": folder, **options}
        self._pid, self._child = pid, None

    def start(self):
        with self._log.open("a") as log:
            self._child = subprocess.Popen(
                self._command, stdout=log, stderr=log, start_new_session=True, **self._options
            )
        self._pid = self._child.pid

    def end(self, how=signal.SIGKILL):
        if self._pid:
            with suppress(ProcessLookupError):
                os.kill(self._pid, how)
            eventually(self._has_ended, f"{self._log.stem} to end")
        self._pid = self._child = None

    def suspended(self):
        return suspended(self._pid)

    def _has_ended(self):
        if self._child:
            return self._child.poll() is not None
        return has_ended(self._pid)


class Local:
    """What `servers.sh` has started in a folder."""

    def __init__(self, folder):
        exports = (line.removeprefix("export ") for line in _servers_sh("env", folder).splitlines())
        values = dict(line.split("=", 1) for line in exports)
        self.folder = folder
        self.addresses = {name: values.get(key) for name, key in VARIABLES.items()}
        self.kafka = self._adopt("kafka")
        self.postgres = self._adopt("postgres", user=(folder / "postgres").stat().st_uid)
        # Redis overwrites its command line in /proc, so that cannot be reused.
        port = self.addresses["redis"].rpartition(":")[2].partition("/")[0]
        command = ["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]
        self.redis = Server(folder, "redis", command, self._pid("redis"))

    def _pid(self, name):
        return int((self.folder / f"{name}.pid").read_text().split()[0])

    def _adopt(self, name, **options):
        pid = self._pid(name)
        command = Path(f"/proc/{pid}/cmdline").read_text().removesuffix("\0").split("\0")
        return Server(self.folder, name, command, pid, **options)


@contextmanager
def local_servers(folder):
    _servers_sh("start", folder)
    with ExitStack() as stack:
        stack.callback(_servers_sh, "stop", folder)
        local = Local(folder)
        stack.callback(local.kafka.end)
        stack.callback(local.redis.end)
        stack.callback(local.postgres.end, signal.SIGINT)
        yield local


@contextmanager
def three_brokers(local):
    """A KRaft cluster with the timeouts of docs/deploy.md: its address, and its brokers by id."""
    folder = local.folder / "cluster"
    folder.mkdir()
    (folder / "ports").touch()
    names = [f"{kind}_{node}_PORT" for kind in ("BROKER", "CONTROLLER") for node in BROKERS]
    chosen = _run(sys.executable, LOCAL / "ports.py", folder / "ports", *names).split()
    ports, controllers = chosen[: len(BROKERS)], chosen[len(BROKERS) :]
    voters = ",".join(f"{node}@127.0.0.1:{controllers[node - 1]}" for node in BROKERS)
    # With full just-in-time compilation, three JVMs would starve the monitors on a small host.
    java = ["java", "-Xmx320m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC"]
    java += ["-Djava.net.preferIPv4Stack=true", "-Dlog4j2.level=INFO"]
    java += ["-cp", f"{local.folder}/kafka/libs/*"]
    cluster = base64.urlsafe_b64encode(uuid.uuid4().bytes).decode().rstrip("=")
    formatting = [*java, "kafka.tools.StorageTool", "format", f"--cluster-id={cluster}", "--config"]
    brokers = {}
    with ExitStack() as stack:
        for node, port, controller in zip(BROKERS, ports, controllers, strict=True):
            settings = folder / f"broker-{node}.properties"
            settings.write_text(
                BROKER.format(node=node, voters=voters, port=port, controller=controller)
            )
            _run(*formatting, settings, cwd=folder)
            brokers[node] = Server(folder, settings.stem, [*java, "kafka.Kafka", settings])
        for broker in brokers.values():
            stack.callback(broker.end)
            broker.start()
        yield ",".join(f"127.0.0.1:{port}" for port in ports), brokers


def _servers_sh(command, folder):
    return _run(LOCAL / "servers.sh", command, folder)


def _run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout
