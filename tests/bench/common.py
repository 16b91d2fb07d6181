"""What the benchmarks share: the tests' simulated parts, and a plant to run in."""

import multiprocessing
import os
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from cutwatch.bus.kafka import Kafka
from cutwatch.host.embedded import embedded_kafka, embedded_redis
from cutwatch.settings import VARIABLES
from sites import open_site

DATA = Path(os.environ.get("CUTWATCH_DATA", Path(__file__).parents[3] / "shared" / "data"))
# Taken out of the environment, so that no benchmark's `Plant` writes to a real plant's database.
CONFIGURED = {name: os.environ.pop(key, None) for name, key in VARIABLES.items()}


def _serve(pipe):
    with embedded_kafka() as bootstrap, embedded_redis() as url:
        pipe.send((bootstrap, url))
        pipe.recv()


@contextmanager
def servers(partitions=12):
    """A site, its Kafka and its Redis. Embedded ones run apart, so their CPU is not counted."""
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        site = stack.enter_context(open_site(home, CONFIGURED, partitions))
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
