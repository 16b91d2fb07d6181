"""What the benchmarks share. Importing it also puts the tests' helpers on the path."""

import multiprocessing
import os
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from cutwatch import sim
from cutwatch.bus.kafka import Kafka
from cutwatch.host.embedded import embedded_kafka, embedded_redis
from cutwatch.settings import VARIABLES
from cutwatch.store.sql.archive import operations, programs
from cutwatch.store.sql.archive.catalogue import StoredCatalogue
from cutwatch.store.sql.database import Database
from parts import good_parts, parameterisation, planned
from sites import open_site

DATA = Path(os.environ.get("CUTWATCH_DATA", Path(__file__).parents[3] / "shared" / "data"))
# Taken out of the environment, so that no benchmark's `Plant` writes to a real plant's database.
CONFIGURED = {name: os.environ.pop(key, None) for name, key in VARIABLES.items()}
JOB = sim.facing(3)


def cpu_s(pid):
    """The user and system time of a process, with all its threads."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def teach_one_lathe(plant):
    """Calibrate A1 and teach it `JOB`. Returns its record, its limits, and the plant's programs."""
    plant.calibrate([parameterisation("A1")])
    plant.learn(planned(each, JOB.program) for each in good_parts("A1", job=JOB))
    with Database(plant.settings) as database, database.read() as connection:
        [limits] = operations.current_limits(connection)
        return StoredCatalogue(database).machine("A1"), limits, programs.select(connection)


@contextmanager
def scratch_site(partitions=4):
    """A plant of its own, on the configured servers if there are any."""
    with (
        tempfile.TemporaryDirectory() as home,
        open_site(Path(home), CONFIGURED, partitions) as site,
    ):
        yield site


def _serve(pipe):
    with embedded_kafka() as bootstrap, embedded_redis() as url:
        pipe.send((bootstrap, url))
        pipe.recv()


@contextmanager
def servers(partitions=12):
    """A site, its Kafka and its Redis. Embedded ones run apart, so their CPU is not counted."""
    with ExitStack() as stack:
        site = stack.enter_context(scratch_site(partitions))
        bootstrap, url = CONFIGURED["kafka"], CONFIGURED["redis"]
        if not (bootstrap and url):
            here, there = multiprocessing.Pipe()
            multiprocessing.get_context("spawn").Process(target=_serve, args=(there,)).start()
            stack.callback(here.send, None)
            embedded = here.recv()
            bootstrap, url = bootstrap or embedded[0], url or embedded[1]
        kafka = Kafka(bootstrap, site.settings.servers.prefix, partitions, not CONFIGURED["kafka"])
        kafka.create_topics()
        yield site, kafka, url
