"""Where each machine's ledger ends, and when each partition's monitor last reported."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import sqlalchemy as sa

from cutwatch.ledger.rules import LedgerHead
from cutwatch.store.sql.database import from_json, insert_new, put_all, to_json
from cutwatch.store.sql.tables import last_rounds, ledger_heads

# Monitors report every 2.5 s, and a takeover needs 7.
OVERDUE = timedelta(seconds=15)
FAR_BEHIND = timedelta(seconds=30)


@dataclass(kw_only=True)
class LastRound:
    partition: int
    broker: str
    # By the monitor's clock, and by that of the host that stored it.
    time: datetime
    stored: datetime
    read_to: datetime
    overrun_until: datetime | None = None
    # Whether the plant was stopped in good order after it.
    last: bool = False
    # Whether the monitor's absence since then has been reported.
    missed: bool = False
    # Whether a restore has undone the rounds that followed it.
    undone: bool = False

    def is_current(self, now: datetime) -> bool:
        return not self.last and now - self.stored <= OVERDUE

    def is_newly_missed(self, now: datetime) -> bool:
        return not (self.missed or self.last or self.is_current(now))

    def keeps_up(self, now: datetime) -> bool:
        return self.is_current(now) and self.time - self.read_to <= FAR_BEHIND


def heads(connection: sa.Connection, machines: Collection[str] | None = None) -> list[LedgerHead]:
    """Of these machines, or else of all."""
    query = sa.select(ledger_heads.c.record)
    if machines is not None:
        query = query.where(ledger_heads.c.machine.in_(machines))
    return [from_json(LedgerHead, record) for record in connection.scalars(query)]


def put_heads(connection: sa.Connection, changed: Iterable[LedgerHead]) -> None:
    rows = [{"machine": head.machine, "record": to_json(head)} for head in changed]
    put_all(connection, ledger_heads, rows, "record")


def rounds(connection: sa.Connection) -> dict[int | None, LastRound]:
    """By partition of the present broker. The key None holds the newest of all."""
    found = [from_json(LastRound, row.record) for row in connection.execute(sa.select(last_rounds))]
    if not found:
        return {}
    newest = max(found, key=lambda each: each.stored)
    return {None: newest} | {each.partition: each for each in found if each.broker == newest.broker}


def claim_round(connection: sa.Connection, first: LastRound) -> LastRound:
    """The partition's last round, or else this one. Locked until the transaction ends."""
    query = sa.select(last_rounds.c.record).filter_by(partition=first.partition).with_for_update()
    if (record := connection.scalar(query)) is None:
        insert_new(connection, last_rounds, partition=first.partition, record=to_json(first))
        record = connection.scalar(query)
    return from_json(LastRound, record)


def note_restore(connection: sa.Connection, replaced: LastRound | None) -> None:
    """Call once a backup is in place, with the newest round of the database that it replaced.

    A backup of a stopped plant ends in good order, and only that round shows if the plant ran on.
    """
    restored = rounds(connection)
    newest = restored.pop(None, None)
    ran_on = bool(replaced and newest and replaced.stored > newest.stored)
    for each in restored.values():
        if ran_on or not each.last:
            put_round(connection, replace(each, last=False, undone=True))


def put_round(connection: sa.Connection, last: LastRound) -> None:
    update = sa.update(last_rounds).filter_by(partition=last.partition)
    connection.execute(update.values(record=to_json(last)))
