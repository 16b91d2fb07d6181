"""What the benchmarks share. Importing it also puts the tests' helpers on the path."""

import multiprocessing
import os
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from cutwatch import sim
from cutwatch.bus.kafka import Kafka
from cutwatch.host.embedded import embedded_kafka, embedded_redis
from cutwatch.model.recording import Stream, describe
from cutwatch.settings import VARIABLES
from cutwatch.sim.parts.jobs.cycles import as_moves, face
from cutwatch.sim.parts.jobs.program import TOOL_CHANGE_POINT
from cutwatch.store.sql.archive import operations, programs
from cutwatch.store.sql.archive.catalogue import StoredCatalogue
from cutwatch.store.sql.database import Database
from parts import planned
from sites import open_site

DATA = Path(os.environ.get("CUTWATCH_DATA", Path(__file__).parents[3] / "shared" / "data"))
# Taken out of the environment, so that no benchmark's `Plant` writes to a real plant's database.
CONFIGURED = {name: os.environ.pop(key, None) for name, key in VARIABLES.items()}
JOB = sim.facing(3)
CENTRE = sim.random_centre(0)


def cpu_s(pid):
    """The user and system time of a process, with all its threads."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def _facing():
    """`JOB`'s cut on a turning centre, which records the loads of its axes too."""
    whole, cut, radius = sim.random_job(1), JOB.moves[1], JOB.blank.radius_mm
    path = [*face(radius, cut.feed_mm_rev, JOB.start[0] - radius), TOOL_CHANGE_POINT]
    use = replace(whole.uses[0], moves=as_moves(path, cut.speed))
    return replace(whole, radius_mm=radius, face_stock_mm=-cut.z, stages=((use,),))


FACING = _facing()


def faced(case, seed):
    """One part of `FACING` on A1, with its program. It ends where the next begins."""
    trace = sim.make_part(CENTRE, FACING, sim.PartConditions(seed=seed, case=case)).trace
    context = describe(trace, tool=FACING.tools[0].name, material=FACING.material, simulated=True)
    return planned(Stream("A1", trace, context), FACING.program())


def teach_one_lathe(plant):
    """Calibrate A1 and teach it `FACING`. Returns its record, its limits, and the programs."""
    idle = sim.centre_parameterisation_run(CENTRE, FACING, seed=0)
    plant.calibrate([Stream("A1", idle, describe(idle))])
    plant.learn(faced("ok", seed) for seed in range(9))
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
def servers(partitions=4):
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
