"""Ask each server whether it answers, over a connection that is kept apart from a role's work."""

from collections.abc import Callable, Iterable
from functools import cache

import sqlalchemy as sa
from confluent_kafka import KafkaException
from confluent_kafka.admin import AdminClient

from cutwatch.bus.addresses import find_addresses
from cutwatch.errors import ServerError
from cutwatch.settings import Settings
from cutwatch.store.redis.cache import Cache
from cutwatch.store.sql.database import Database

# A server that takes longer to answer is reported as down.
TIMEOUT_S = 3.0


def probes_for(settings: Settings, servers: Iterable[str]) -> dict[str, Callable[[], object]]:
    """Each connects at its first call, and raises ServerError if its server cannot be used."""
    addresses = find_addresses(settings)
    database = cache(lambda: Database(settings))
    limits = cache(lambda: Cache(addresses.need_redis(), settings.servers.prefix, TIMEOUT_S))
    admin = cache(lambda: AdminClient(addresses.need_kafka().client_settings() | {"log_level": 0}))

    def ask_database() -> None:
        with database().read() as connection:
            connection.execute(sa.select(1))

    def ask_kafka() -> None:
        name = addresses.need_kafka().name("samples")
        try:
            topic = admin().list_topics(name, timeout=TIMEOUT_S).topics[name]
        except KafkaException as error:
            raise ServerError(f"Kafka: {error.args[0].str()}") from None
        finally:
            admin().poll(0)
        # The role itself creates a topic that is missing, and is not ready before.
        if any(partition.leader < 0 for partition in topic.partitions.values()):
            raise ServerError(f"Kafka: a partition of {name} has no leader")

    probes = {"kafka": ask_kafka, "database": ask_database, "redis": lambda: limits().head()}
    return {server: probes[server] for server in servers}
