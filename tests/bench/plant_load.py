"""Lathes that make whole parts and report them over MQTT, and the teaching of their jobs."""

import json
import re
import socket
import time
from itertools import count, pairwise

import numpy as np
import sqlalchemy as sa
from adapters import packet

from cutwatch import sim
from cutwatch.traces import write_trace
from production_lines import TAUGHT

PERIOD_S, SAMPLES_A_MESSAGE = 0.008, 12
# Every second job is of forged blanks.
JOBS, FIRST_SEED = 5, 3000
# Each lathe makes so many parts in turn, and then the same again.
PARTS = 12
FAULT_RATE = 0.15
MATERIAL = "steel"
# A copy's rows take their versions from a range of their own.
VERSIONS_A_COPY = 10_000


def lathe_name(number):
    """All are of one length, so that a name can be replaced within a binary record."""
    return f"lathe-{number:05}"


class Job:
    """One random job on a random lathe. Its parts go on from those that are taught."""

    def __init__(self, number):
        seed = FIRST_SEED + number
        job, centre = sim.random_job(seed, forged=bool(number % 2)), sim.random_centre(seed)
        line = sim.LineOptions(fault_rate=FAULT_RATE, operator_rate=0.0)
        planned = sim.plan_line(job, TAUGHT + PARTS, seed=seed, line=line)
        parts = [sim.make_part(centre, job, conditions) for conditions in planned]
        self.taught = [part.trace for part in parts[:TAUGHT]]
        # Each message's signals and tool, and how many cuts end and faults begin within it.
        self.bodies, self.cuts, self.faults = [], [], []
        for part in parts[TAUGHT:]:
            self._add(part)

    def _add(self, part):
        trace, first = part.trace, len(self.bodies)
        for start in range(0, len(trace) - SAMPLES_A_MESSAGE + 1, SAMPLES_A_MESSAGE):
            rows = slice(start, start + SAMPLES_A_MESSAGE)
            body = {role: values[rows].round(4).tolist() for role, values in trace.signals.items()}
            body["tool"] = [change.tool for change in trace.changes if change.row <= start][-1]
            self.bodies.append(json.dumps(body).encode()[1:])
        edges = np.arange(len(self.bodies) - first + 1) * SAMPLES_A_MESSAGE * PERIOD_S
        self.cuts += np.histogram([cut.end_s for cut in part.cuts], edges)[0].tolist()
        self.faults += np.histogram([part.fault.onset_s] if part.fault else [], edges)[0].tolist()


def teach(site, jobs, machines):
    """`learn` teaches one lathe of each job. Copying its rows to the rest saves ten minutes."""
    lines = ["file,machine,material"]
    for number, job in enumerate(jobs):
        for part, trace in enumerate(job.taught):
            write_trace(trace, site.home / f"{number}-{part}.csv")
            lines.append(f"{number}-{part}.csv,{lathe_name(number)},{MATERIAL}")
    (site.home / "runs.csv").write_text("\n".join(lines))
    site.run("learn", "--list", site.home / "runs.csv")
    with connected(site) as connection:
        _copy_lathes(connection, len(jobs), machines // len(jobs))
        connection.exec_driver_sql("UPDATE limit_cache SET head = ''")
        connection.exec_driver_sql("VACUUM ANALYZE")


def connected(site):
    """Not through `Database`, which would migrate an earlier release's tables."""
    url = sa.make_url(site.settings.servers.database).set(drivername="postgresql+psycopg")
    return sa.create_engine(url, isolation_level="AUTOCOMMIT", poolclass=sa.NullPool).connect()


def _copy_lathes(connection, originals, copies):
    """In any release's tables: each row that names a lathe, operation or cut, except alarms."""
    stored = sa.MetaData()
    stored.reflect(connection)
    ids = connection.exec_driver_sql("SELECT id FROM operations UNION SELECT id FROM cuts")
    ids = {each.encode() for each in ids.scalars()}
    token = re.compile(rb"lathe-\d{5}|[0-9a-f]{20}|[0-9a-f]{12}")

    def pieces(data):
        """Every second one is a name or an id."""
        found = [m.span() for m in token.finditer(data) if m[0] in ids or b"-" in m[0]]
        edges = [0, *(edge for span in found for edge in span), len(data)]
        return [data[start:end] for start, end in pairwise(edges)]

    def renamed(name, copy):
        if name in ids:
            return b"%03x" % (int(name[:3], 16) ^ copy) + name[3:]
        return lathe_name(int(name[-5:]) + copy * originals).encode()

    def copied(name, value, copy):
        if isinstance(value, list):
            return b"".join(renamed(x, copy) if n % 2 else x for n, x in enumerate(value))
        if value and name in ("version", "limit_version", "tried_version"):
            return (int.from_bytes(value) + copy * VERSIONS_A_COPY).to_bytes(len(value))
        return value

    cursor = connection.connection.cursor()
    for table in (each for each in stored.sorted_tables if not each.name.startswith("alarm")):
        with cursor.copy(f"COPY {table.name} TO STDOUT (FORMAT BINARY)") as source:
            source.set_types(["bytea"] * len(table.c))
            rows = [
                [x if len(split := pieces(x or b"")) == 1 else split for x in row]
                for row in source.rows()
            ]
        with cursor.copy(f"COPY {table.name} FROM STDIN (FORMAT BINARY)") as target:
            target.set_types(["bytea"] * len(table.c))
            for row in (row for row in rows if any(isinstance(x, list) for x in row)):
                for copy in range(1, copies):
                    named = zip(table.c.keys(), row, strict=True)
                    target.write_row([copied(name, value, copy) for name, value in named])
    newest = copies * VERSIONS_A_COPY
    cursor.execute(f"SELECT setval(pg_get_serial_sequence('limit_versions', 'version'), {newest})")


def adapter_settings(machines, port):
    return "".join(
        f'[machines.{name}.adapter]\nprotocol = "mqtt"\nurl = "mqtt://127.0.0.1:{port}"\n'
        f'topic = "plant/{name}"\nperiod_ms = {PERIOD_S * 1000}\nmaterial = "{MATERIAL}"\n'
        for name in map(lathe_name, range(machines))
    )


def report_parts(jobs, machines, port, stop, sent):
    """Each lathe sends at its own moment of the 96 ms. `sent` counts samples, cuts and faults."""
    wire = socket.create_connection(("127.0.0.1", port))
    wire.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    wire.sendall(packet(0x10, b"\0\4MQTT\4\2\0\0\0\0"))
    rng, every_s = np.random.default_rng(0), SAMPLES_A_MESSAGE * PERIOD_S
    topics = [f"plant/{lathe_name(number)}".encode() for number in range(machines)]
    starts = rng.integers(0, 10**6, machines).tolist()
    moments = np.sort(rng.uniform(0, every_s, machines)).round(3).tolist()
    began = time.time()
    for turn in count():
        sequence = turn * SAMPLES_A_MESSAGE + np.arange(SAMPLES_A_MESSAGE)
        head = b'{"sequence": %b, ' % json.dumps(sequence.tolist()).encode()
        totals = np.array([machines * SAMPLES_A_MESSAGE, 0, 0])
        for number, topic in enumerate(topics):
            job = jobs[number % len(jobs)]
            place = (starts[number] + turn) % len(job.bodies)
            if (early_s := began + turn * every_s + moments[number] - time.time()) > 0:
                time.sleep(early_s)
            wire.sendall(packet(0x30, len(topic).to_bytes(2) + topic + head + job.bodies[place]))
            if job.cuts[place] or job.faults[place]:
                totals[1:] += job.cuts[place], job.faults[place]
        sent[:] = sent[:] + totals
        if stop.is_set():
            return
