"""Read the ledger: what is written, and after that what follows from the monitors' silence."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa

from cutwatch.errors import InputError
from cutwatch.ledger.rules import HOLES, Entry, LedgerHead, Posting, joined
from cutwatch.ledger.stretches import Watched
from cutwatch.store.sql.alarms.alarm_events import stored_time
from cutwatch.store.sql.ledger import ledger_heads
from cutwatch.store.sql.ledger.ledger_heads import LastRound
from cutwatch.store.sql.tables import ledger, ledger_parts


@dataclass(frozen=True)
class Present:
    """Whether any monitor reports, and each machine's entry that is going on, if it has one."""

    monitored: bool
    entries: dict[str, Entry]

    def unwatched(self, machine: str) -> Watched | None:
        """Why the machine is not watched just now, if it is not."""
        if (entry := self.entries.get(machine)) and entry.finding != "idle":
            return entry.finding
        return None if self.monitored else "unaccounted"


def present(connection: sa.Connection, now: datetime) -> Present:
    rounds = ledger_heads.rounds(connection)
    ends = (_unwritten(head, rounds, now) for head in ledger_heads.heads(connection))
    going_on = {entries[-1].machine: entries[-1] for entries in ends if entries}
    return Present(any(each.is_current(now) for each in rounds.values()), going_on)


def entries(
    connection: sa.Connection,
    now: datetime,
    *,
    machines: Collection[str] | None = None,
    since: datetime,
    before: datetime | None = None,
    holes_only: bool = False,
    most: int | None = None,
) -> list[Entry]:
    """All that reach into this time, by machine and then in order.

    Raises InputError if more than `most` are written.
    """
    since, before = since.astimezone(UTC), before and before.astimezone(UTC)
    heads = ledger_heads.heads(connection, machines)
    rounds = ledger_heads.rounds(connection)
    conditions: list[Any] = [ledger.c.end > since]
    conditions += [ledger.c.start < before] if before else []
    conditions += [ledger.c.finding.in_(HOLES)] if holes_only else []
    conditions += [] if machines is None else [ledger.c.machine.in_(machines)]
    if most and connection.scalar(
        sa.select(ledger.c.machine).where(*conditions).offset(most).limit(1)
    ):
        raise InputError(f"that time has over {most} entries: name a machine, or a shorter time")
    written = defaultdict(list)
    for entry in _written(connection, *conditions):
        written[entry.machine].append(entry)
    found = []
    for head in sorted(heads, key=lambda each: each.machine):
        # What was written after the head was read is left to the next reading.
        own = [entry for entry in written[head.machine] if entry.start < head.end]
        for entry in _unwritten(head, rounds, now):
            in_time = (entry.end or now) > since and (before is None or entry.start < before)
            if in_time and (entry.is_hole or not holes_only):
                adjoins = bool(own) and own[-1].end == entry.start
                own += joined([own.pop(), entry]) if adjoins else [entry]
        found += own
    return found


def holes_of_part(
    connection: sa.Connection, part: str, cut_times: Mapping[str, Sequence[datetime]], now: datetime
) -> list[Entry]:
    """Those that began or ended while it was in a machine, or in which one of its cuts ended.

    `cut_times` are by machine, and in order.
    """
    own = sa.select(ledger_parts.c.machine, ledger_parts.c.start).filter_by(part=part)
    named = _written(connection, sa.tuple_(ledger.c.machine, ledger.c.start).in_(own))
    found = {(hole.machine, hole.start): hole for hole in named}
    if not cut_times:
        going_on = present(connection, now).entries.values()
        found |= {(hole.machine, hole.start): hole for hole in going_on if part in hole.parts}
    for machine, times in cut_times.items():
        since = times[0] - ledger_heads.OVERDUE
        for hole in entries(connection, now, machines=[machine], since=since, holes_only=True):
            if part in hole.parts or _holds_any(hole, times):
                found[machine, hole.start] = hole
    return sorted(found.values(), key=lambda hole: hole.start)


def _holds_any(hole: Entry, times: Sequence[datetime]) -> bool:
    # A new stream's first cut is archived a moment before the ledger hears that it has begun.
    if hole.finding == "signed_off":
        return False
    following = bisect_right(times, hole.start)
    return following < len(times) and (hole.end is None or times[following] < hole.end)


def _written(connection: sa.Connection, *conditions: Any) -> list[Entry]:
    query = sa.select(ledger, ledger_parts.c.part).outerjoin(ledger_parts).where(*conditions)
    found: dict[tuple[str, datetime], Entry] = {}
    for row in connection.execute(query.order_by(ledger_parts.c.part)):
        start, end = stored_time(row.start), stored_time(row.end)
        entry = Entry(machine=row.machine, start=start, end=end, finding=row.finding)
        entry = found.setdefault((row.machine, start), entry)
        entry.parts += (row.part,) if row.part else ()
    return [found[key] for key in sorted(found)]


def _unwritten(
    head: LedgerHead, rounds: Mapping[int | None, LastRound], now: datetime
) -> list[Entry]:
    """From the head until now. It may yet turn out otherwise, if a monitor is only behind."""
    account = Posting(replace(head, last=None))
    last = rounds.get(head.partition) or rounds.get(None)
    if last and not last.keeps_up(now):
        account.interrupt("plant_off" if last.last else "unaccounted", last.read_to, None)
    if account.head.sequel is None:
        return []
    account.pass_to(now)
    if account.entries:
        account.entries[-1].end = None
    return account.entries
