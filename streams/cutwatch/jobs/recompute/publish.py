"""Bring Redis and the alarm topic up to date with what SQL holds."""

import logging
from collections.abc import Sequence
from itertools import chain

import sqlalchemy as sa

from cutwatch.bus.addresses import find_addresses
from cutwatch.bus.sender import Sender
from cutwatch.errors import ServerError
from cutwatch.settings import Settings
from cutwatch.store.redis.cache import Cache, Cached, CacheHead
from cutwatch.store.sql import tables
from cutwatch.store.sql.alarms import alarms
from cutwatch.store.sql.archive import machines, operations, programs
from cutwatch.store.sql.database import Database

log = logging.getLogger(__name__)

# A statement takes only so many parameters.
IDS_AT_ONCE = 500

_PUBLISHED = (tables.machines, tables.operations, tables.programs)
_STANDING = sa.select(tables.limit_cache, *(sa.exists().where(~x.c.published) for x in _PUBLISHED))


def publish_limits(database: Database, cache: Cache, *, trusting: bool = False) -> None:
    """Write what changed, or everything if the cache is not as this database left it.

    If `trusting`, the cache is looked at only when something has changed.
    """
    with database.read() as connection:
        left_as, *unpublished = connection.execute(_STANDING).one()
    if not any(unpublished) and (trusting or left_as == str(cache.head())):
        return
    with database.write() as connection:
        # The lock makes two publishers take turns.
        expected = connection.scalar(sa.select(tables.limit_cache).with_for_update())
        head = cache.head()
        head = _publish(connection, cache, head if str(head) == expected else None)
        connection.execute(sa.update(tables.limit_cache).values(head=str(head)))


def tell_monitors(settings: Settings, database: Database) -> None:
    """Publish now, if Redis can be reached, what `recompute` would at its next turn."""
    if redis := find_addresses(settings).redis:
        try:
            publish_limits(database, Cache(redis, settings.servers.prefix))
        except ServerError as error:
            log.warning("stored, but monitors get it only from the next `recompute`: %s", error)


def publish_alarms(database: Database, sender: Sender) -> None:
    """Send the alarms that jobs have raised. They are marked only once Kafka has them."""
    while True:
        with database.read() as connection:
            batch = alarms.unpublished(connection)
        if not batch:
            return
        for alarm in batch:
            sender.publish(alarm)
        sender.flush()
        with database.write() as connection:
            alarms.mark_published(connection, batch)


def _publish(connection: sa.Connection, cache: Cache, head: CacheHead | None) -> CacheHead:
    # Marked before they are read: what changes after this is unmarked again, and goes next time.
    names, ids, digests = (
        list(
            connection.scalars(
                sa.update(table)
                .where(~table.c.published)
                .values(published=True)
                .returning(*table.primary_key)
            )
        )
        for table in _PUBLISHED
    )
    known: Sequence[Cached] = (
        machines.every(connection) if head is None else machines.named(connection, names)
    )
    if head is None:
        ids = list(connection.scalars(sa.select(tables.operations.c.id)))
        digests = list(connection.scalars(sa.select(tables.programs.c.digest)))
    plans = (programs.select(connection, tables.programs.c.digest == each) for each in digests)
    pages = (
        operations.current_limits(
            connection, tables.operations.c.id.in_(ids[start : start + IDS_AT_ONCE])
        )
        for start in range(0, len(ids), IDS_AT_ONCE)
    )
    records = chain(known, chain.from_iterable(pages), chain.from_iterable(plans))
    return cache.fill(records) if head is None else cache.update(head, records)
