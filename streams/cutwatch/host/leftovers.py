"""When `up` stops: save or report what is still only in its embedded broker."""

import logging
from collections.abc import Iterator
from contextlib import closing, suppress
from datetime import datetime
from typing import TypeVar

import sqlalchemy as sa
from confluent_kafka import TopicPartition

from cutwatch.bus.cloud_events import decode_with_headers
from cutwatch.bus.codec import MessageError
from cutwatch.bus.kafka import CONNECT_S, END_OF_PARTITION, Kafka
from cutwatch.errors import CutwatchError
from cutwatch.model.alarm import Alarm
from cutwatch.model.cut import Cut
from cutwatch.processors.agents.alarms import archive_alarm
from cutwatch.store.sql import tables
from cutwatch.store.sql.database import Database
from cutwatch.store.sql.ledger import ledger
from cutwatch.telemetry import clock

log = logging.getLogger(__name__)

Record = TypeVar("Record", Alarm, Cut)


def settle_leftovers(kafka: Kafka, database: Database) -> list[str]:
    """Archive the alarms that `process` has left, or else log them. Returns what is lost."""
    alarms = list(_unacknowledged(kafka, "alarms", Alarm))
    try:
        archive_alarm(database, *alarms)
    except CutwatchError as error:
        log.warning("%s", error)
    lost_alarms = _missing(database, tables.alarms, alarms)
    for alarm in lost_alarms:
        where = f"{alarm.time.isoformat(timespec='seconds')} {alarm.machine}"
        log.error("lost alarm: %s %s %s: %s", where, alarm.severity, alarm.kind, alarm.message)
    lost_cuts = _missing(database, tables.cuts, list(_unacknowledged(kafka, "cuts", Cut)))
    counts = {"alarm(s)": len(lost_alarms), "cut(s)": len(lost_cuts)}
    return [f"{count} {what} could not be archived" for what, count in counts.items() if count]


def unarchived_since(database: Database, start: datetime) -> list[str]:
    """What the ledger knows to have been judged since then, and never archived."""
    try:
        with database.read() as connection:
            holes = ledger.entries(connection, clock.now(), since=start, holes_only=True)
    except CutwatchError as error:
        return [str(error)]
    machines = {hole.machine for hole in holes if hole.finding in ("not_archived", "disk_full")}
    said = f"cuts of {len(machines)} machine(s) were left out: see `cutwatch ledger --holes`"
    return [said] if machines else []


def _unacknowledged(kafka: Kafka, topic: str, kind: type[Record]) -> Iterator[Record]:
    name = kafka.name(topic)
    with closing(kafka.consumer("process", **{"enable.partition.eof": True})) as reader:
        unfinished = set(reader.list_topics(name, CONNECT_S).topics[name].partitions)
        # With no offset given, each begins where the group has got to.
        reader.assign([TopicPartition(name, number) for number in unfinished])
        while unfinished and (message := reader.poll(CONNECT_S)) is not None:
            if not (error := message.error()):
                with suppress(MessageError):
                    yield decode_with_headers(message.value(), message.headers(), kind)
            elif error.code() == END_OF_PARTITION:
                unfinished.discard(message.partition())


def _missing(database: Database, table: sa.Table, records: list[Record]) -> list[Record]:
    by_id = {record.id: record for record in records}
    stored: set[str] = set()
    with suppress(CutwatchError), database.read() as connection:
        stored.update(connection.scalars(sa.select(table.c.id).where(table.c.id.in_(by_id))))
    return [record for name, record in by_id.items() if name not in stored]
