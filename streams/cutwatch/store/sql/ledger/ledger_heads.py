"""Where each machine's ledger ends, and when each partition's monitor last reported."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

import sqlalchemy as sa

from cutwatch.ledger.rules import LedgerHead
from cutwatch.store.sql.database import from_json, insert_all_new, put_all, to_json
from cutwatch.store.sql.lists import among
from cutwatch.store.sql.tables import last_rounds, ledger_heads

# Monitors report every 2.5 s, and a takeover needs 7.
OVERDUE = timedelta(seconds=15)
FAR_BEHIND = timedelta(seconds=30)

_HEADS = sa.select(ledger_heads.c.record)
_HEADS_OF = _HEADS.where(among(ledger_heads.c.machine, "names"))
_ROUNDS = sa.select(last_rounds.c.record)
_CLAIMED = (
    _ROUNDS.where(among(sa.cast(last_rounds.c.partition, sa.Text), "numbers"))
    .order_by(last_rounds.c.partition)
    .with_for_update()
)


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
    found = connection.scalars(_HEADS if machines is None else _HEADS_OF, {"names": machines})
    return [from_json(LedgerHead, record) for record in found]


def put_heads(connection: sa.Connection, changed: Iterable[LedgerHead]) -> None:
    rows = [{"machine": head.machine, "record": to_json(head)} for head in changed]
    put_all(connection, ledger_heads, rows, "record")


def rounds(connection: sa.Connection) -> dict[int | None, LastRound]:
    """By partition of the present broker. The key None holds the newest of all."""
    found = [from_json(LastRound, record) for record in connection.scalars(_ROUNDS)]
    if not found:
        return {}
    newest = max(found, key=lambda each: each.stored)
    return {None: newest} | {each.partition: each for each in found if each.broker == newest.broker}


def claim_rounds(connection: sa.Connection, *firsts: LastRound) -> list[LastRound]:
    """Each partition's last round, or else the one given. Locked until the transaction ends."""
    given = {"numbers": [str(each.partition) for each in firsts]}
    if len(found := connection.scalars(_CLAIMED, given).all()) < len(firsts):
        insert_all_new(connection, last_rounds, _rows(firsts))
        found = connection.scalars(_CLAIMED, given).all()
    return [from_json(LastRound, record) for record in found]


def note_restore(connection: sa.Connection, replaced: LastRound | None) -> None:
    """Call once a backup is in place, with the newest round of the database that it replaced.

    A backup of a stopped plant ends in good order, and only that round shows if the plant ran on.
    """
    restored = rounds(connection)
    newest = restored.pop(None, None)
    ran_on = bool(replaced and newest and replaced.stored > newest.stored)
    for each in restored.values():
        if ran_on or not each.last:
            put_rounds(connection, replace(each, last=False, undone=True))


def put_rounds(connection: sa.Connection, *changed: LastRound) -> None:
    put_all(connection, last_rounds, _rows(changed), "record")


def _rows(changed: Iterable[LastRound]) -> list[dict[str, object]]:
    in_order = sorted(changed, key=lambda each: each.partition)
    return [{"partition": each.partition, "record": to_json(each)} for each in in_order]
