"""A plant of its own for a test or benchmark, on real servers where they are configured."""

import json
import os
import secrets
import signal
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import redis
import sqlalchemy as sa
from click.testing import CliRunner
from confluent_kafka import OFFSET_BEGINNING, TopicPartition
from confluent_kafka.admin import AdminClient

from cutwatch.api import Plant
from cutwatch.bus.addresses import find_addresses
from cutwatch.bus.kafka import TOPIC_SETTINGS
from cutwatch.cli import main
from cutwatch.settings import VARIABLES, Servers, Settings
from cutwatch.store.sql.database import Database

PATIENCE_S = 90


def eventually(probe, what="the condition"):
    """Wait for `probe` to return something true, and return that."""
    deadline = time.monotonic() + PATIENCE_S
    while not (found := probe()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.05)
    return found


class Site:
    def __init__(self, home, servers):
        self.home, self.python = home, sys.executable
        self.settings = Settings(home=home, servers=servers)
        self.plant = Plant(self.settings)
        self.environment = os.environ | {"CUTWATCH_HOME": str(home)}
        self.environment |= {key: getattr(servers, name) or "" for name, key in VARIABLES.items()}
        home.mkdir(parents=True, exist_ok=True)
        (home / "cutwatch.toml").write_text(f"[servers]\npartitions = {servers.partitions}\n")

    @property
    def kafka(self):
        return find_addresses(self.settings).need_kafka()

    def run(self, *arguments, status=0):
        done = subprocess.run(
            self._command(arguments),
            env=self.environment,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert done.returncode == status, done.stderr
        return done

    def ask(self, *arguments, status=0):
        """As `run`, but in this process, which saves a start. Not for those that take signals."""
        done = CliRunner().invoke(main, list(map(str, arguments)), env=self.environment)
        assert done.exit_code == status, done.output or done.exception
        return done

    def answers(self, *arguments):
        return list(map(json.loads, self.ask(*arguments, "--json").stdout.splitlines()))

    def lines(self, *arguments, status=0):
        return [
            json.loads(line)
            for line in self.run(*arguments, "--json", status=status).stdout.splitlines()
        ]

    @contextmanager
    def started(self, *arguments, ready=True, status=0, stderr=None):
        """A command that runs for the length of the block. Unless killed, it must end so."""
        with subprocess.Popen(
            self._command(arguments),
            env=self.environment,
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
        ) as process:
            try:
                if ready:
                    assert process.stdout.readline().endswith(" ready\n")
                yield process
                process.terminate()
                assert process.wait(PATIENCE_S) in (status, -signal.SIGKILL)
            finally:
                process.terminate()
                try:
                    process.wait(PATIENCE_S)
                finally:
                    process.kill()

    def rows(self, table, **equal):
        with Database(self.settings) as database, database.read() as connection:
            return connection.execute(sa.select(table).filter_by(**equal)).all()

    def messages(self, topic):
        """All that a topic holds now."""
        name = self.kafka.name(topic)
        reader = self.kafka.consumer(
            "tests", **{"enable.partition.eof": True, "fetch.wait.max.ms": 5}
        )
        unfinished = set(reader.list_topics(name, 10).topics[name].partitions)
        reader.assign([TopicPartition(name, number, OFFSET_BEGINNING) for number in unfinished])
        found = []
        while unfinished:
            message = eventually(lambda: [m for m in [reader.poll(1)] if m is not None], name)[0]
            if message.error():
                unfinished.discard(message.partition())
            else:
                found.append(message)
        reader.close()
        return found

    def _command(self, arguments):
        return [self.python, "-m", "cutwatch", *map(str, arguments)]


def role_of(up, name):
    """The process id of one of the roles that a running `up` started."""
    listing = subprocess.run(
        ["ps", "-A", "-ww", "-o", "pid=,ppid=,args="], capture_output=True, text=True
    )
    rows = (line.split(None, 2) for line in listing.stdout.splitlines())
    return next(
        int(pid)
        for pid, parent, command in rows
        if int(parent) == up.pid and f"cutwatch {name}" in command
    )


def has_ended(pid):
    """On Linux, for a process that need not be a child of this one."""
    try:
        return ") Z " in Path(f"/proc/{pid}/stat").read_text()
    except OSError:
        return True


def _dropped(admin, name):
    """False while an autovacuum worker, which only a superuser may end, is in the database."""
    try:
        with admin.connect() as connection:
            connection.exec_driver_sql(f"DROP DATABASE {name} WITH (FORCE)")
    except sa.exc.ProgrammingError:
        return False
    return True


@contextmanager
def open_site(home: Path, configured, partitions=4):
    """Topics, keys and a database with a name of their own, all removed afterwards."""
    name = f"test_{secrets.token_hex(6)}"
    server = configured["database"] and sa.make_url(configured["database"])
    database = None
    if server and server.get_backend_name() != "sqlite":
        admin = sa.create_engine(
            server.set(drivername="postgresql+psycopg"),
            isolation_level="AUTOCOMMIT",
            poolclass=sa.NullPool,
        )
        with admin.connect() as connection:
            connection.exec_driver_sql(f"CREATE DATABASE {name}")
        database = server.set(database=name).render_as_string(hide_password=False)
    servers = Servers(
        kafka=configured["kafka"],
        redis=configured["redis"],
        database=database,
        prefix=name,
        partitions=partitions,
    )
    try:
        yield Site(home, servers)
    finally:
        if database:
            eventually(lambda: _dropped(admin, name), "the database to go")
        if servers.redis:
            with redis.Redis.from_url(servers.redis) as client:
                for key in client.scan_iter(f"{name}:*"):
                    client.delete(key)
        if servers.kafka:
            kafka = AdminClient({"bootstrap.servers": servers.kafka})
            for deleted in kafka.delete_topics(
                [f"{name}.{topic}" for topic in TOPIC_SETTINGS]
            ).values():
                deleted.exception()
