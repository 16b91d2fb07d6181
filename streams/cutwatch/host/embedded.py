"""Stand-ins for Kafka and Redis on loopback. They speak the real protocols, and keep nothing."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from confluent_kafka import Producer
from fakeredis import TcpFakeServer


@contextmanager
def embedded_kafka() -> Iterator[str]:
    """librdkafka's built-in cluster, which lives as long as the client that made it."""
    logger = logging.getLogger("cutwatch.librdkafka")
    owner = Producer({"test.mock.num.brokers": 1, "log_level": 3, "logger": logger})
    try:
        [broker] = owner.list_topics(timeout=15).brokers.values()
        yield f"{broker.host}:{broker.port}"
    finally:
        owner.close()


@contextmanager
def embedded_redis(port: int = 0) -> Iterator[str]:
    server = TcpFakeServer(("127.0.0.1", port))
    server.daemon_threads = True
    server.block_on_close = False
    threading.Thread(target=server.serve_forever, args=(0.05,), name="redis", daemon=True).start()
    try:
        yield f"redis://127.0.0.1:{server.server_address[1]}/0"
    finally:
        server.shutdown()
        server.server_close()
