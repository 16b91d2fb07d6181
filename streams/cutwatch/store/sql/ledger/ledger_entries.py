"""Write monitors' rounds into the ledger. A round that comes again changes nothing."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from datetime import datetime

import sqlalchemy as sa

from cutwatch.ledger.rules import SAME_MOMENT, LedgerHead, Posting
from cutwatch.ledger.stretches import HoleCause, Round, Stretch
from cutwatch.model.alarm import Alarm
from cutwatch.model.names import derive_id
from cutwatch.store.sql import tables
from cutwatch.store.sql.alarms import alarm_list, alarms
from cutwatch.store.sql.database import insert_all_new, put_all
from cutwatch.store.sql.ledger import ledger_heads
from cutwatch.store.sql.ledger.ledger_heads import OVERDUE, LastRound

MONITOR_LOST = "monitor_lost"
# A statement takes only so many parameters.
IDS_AT_ONCE = 5000


def unarchived(connection: sa.Connection, ids: Collection[str]) -> set[str]:
    """Those of these ids that no archived cut or alarm has."""
    missing = set(ids)
    for table in (tables.cuts, tables.alarms):
        wanted = list(missing)
        for start in range(0, len(wanted), IDS_AT_ONCE):
            among = table.c.id.in_(wanted[start : start + IDS_AT_ONCE])
            missing.difference_update(connection.scalars(sa.select(table.c.id).where(among)))
    return missing


def ids_of(stretch: Stretch) -> tuple[str, ...]:
    return (stretch.cut, *stretch.alarms) if stretch.cut else stretch.alarms


def add_rounds(
    connection: sa.Connection, rounds: Sequence[Round], missing: set[str], now: datetime
) -> bool:
    """Enter one partition's rounds, in order. True if that raised events.

    `missing` are the ids among theirs that will never be archived.
    """
    first = rounds[0]
    unknown = LastRound(
        partition=first.partition,
        broker=first.broker,
        time=first.time,
        stored=now,
        read_to=first.read_to or first.time,
    )
    last = ledger_heads.claim_round(connection, unknown)
    books = _Books(connection, last)
    books.load({stretch.machine for each in rounds for stretch in each.stretches})
    loss = _reason_for_loss(connection) if missing else "not_archived"
    for each in rounds:
        checked = (
            stretch if missing.isdisjoint(ids_of(stretch)) else replace(stretch, finding=loss)
            for stretch in each.stretches
        )
        books.enter(each, checked)
    events = books.save(now)
    if last.missed:
        events += _monitor_is_back(connection, last, now)
    ledger_heads.put_round(connection, replace(last, stored=now, missed=False, undone=False))
    return _raise(connection, events)


def report_absence(connection: sa.Connection, known: LastRound, now: datetime) -> None:
    """Raise an event for each machine of a partition that has no monitor, unless that is done."""
    last = ledger_heads.claim_round(connection, known)
    if not last.is_newly_missed(now):
        return
    ledger_heads.put_round(connection, replace(last, missed=True))
    events = [
        Alarm(
            id=derive_id(head.machine, MONITOR_LOST, last.stored.timestamp()),
            machine=head.machine,
            category="link",
            kind=MONITOR_LOST,
            severity="warning",
            message=f"not watched: no monitor has reported for {OVERDUE.seconds} s",
            time=last.stored,
            detected=now,
            simulated=head.simulated,
        )
        for head in ledger_heads.heads(connection)
        if head.partition == last.partition and head.sequel != "signed_off"
    ]
    _raise(connection, events)


class _Books:
    """The accounts of one partition's machines, while its last round is locked."""

    def __init__(self, connection: sa.Connection, last: LastRound) -> None:
        self._connection, self._last = connection, last
        self._accounts: dict[str, Posting] = {}

    def load(self, machines: Collection[str]) -> None:
        found = ledger_heads.heads(self._connection, machines) if machines else ()
        self._accounts |= {head.machine: Posting(head) for head in found}

    def enter(self, report: Round, stretches: Iterable[Stretch]) -> None:
        last = self._last
        if report.broker != last.broker:
            loss: HoleCause = "records_lost" if last.undone else "plant_down"
            self._interrupt("plant_off" if last.last else loss, report.time)
            last.broker, last.time, last.read_to = report.broker, report.time, report.time
        elif report.previous and report.previous > last.time:
            self._interrupt("records_lost", report.previous)
        for stretch in stretches:
            if stretch.machine not in self._accounts:
                self._accounts[stretch.machine] = Posting(
                    LedgerHead(machine=stretch.machine, end=stretch.start)
                )
            self._accounts[stretch.machine].add(stretch, last.partition)
        last.read_to = max(last.read_to, report.read_to or last.read_to)
        until = report.overrun_until
        if until and (last.overrun_until is None or until > last.overrun_until):
            self._interrupt("overrun", until)
            last.overrun_until, last.read_to = until, max(last.read_to, until)
        last.time, last.last = max(last.time, report.time), report.last

    def save(self, now: datetime) -> list[Alarm]:
        accounts = [self._accounts[machine] for machine in sorted(self._accounts)]
        ledger_heads.put_heads(self._connection, (each.head for each in accounts))
        rows, parts = [], []
        for entry in (entry for each in accounts for entry in each.entries):
            key = {"machine": entry.machine, "start": entry.start}
            rows.append(key | {"end": entry.end, "finding": entry.finding})
            parts += [key | {"part": part} for part in entry.parts]
        put_all(self._connection, tables.ledger, rows, "end")
        insert_all_new(self._connection, tables.ledger_parts, parts)
        return [event for each in accounts for event in each.events(now)]

    def _interrupt(self, reason: HoleCause, end: datetime) -> None:
        """Open a hole for every machine that may have sent meanwhile, even one never heard."""
        start = min(self._last.read_to, end - SAME_MOMENT)
        heads = {head.machine: head for head in ledger_heads.heads(self._connection)}
        if reason != "plant_off":
            known = self._connection.scalars(sa.select(tables.machines.c.name))
            heads = {name: LedgerHead(machine=name, end=start) for name in known} | heads
        for name, head in heads.items():
            if head.partition in (None, self._last.partition):
                self._accounts.setdefault(name, Posting(head))
        for account in self._accounts.values():
            account.interrupt(reason, start, end)


def _open(connection: sa.Connection, kind: str) -> list[Alarm]:
    only = alarm_list.AlarmFilter(kinds=[kind], states=alarm_list.OPEN)
    return [each.alarm for each in alarm_list.select(connection, *only.conditions())]


def _reason_for_loss(connection: sa.Connection) -> HoleCause:
    return "disk_full" if _open(connection, "disk_full") else "not_archived"


def _monitor_is_back(connection: sa.Connection, last: LastRound, now: datetime) -> list[Alarm]:
    lost = {alarm.machine: alarm for alarm in _open(connection, MONITOR_LOST)}
    return [
        replace(
            lost[head.machine],
            id=derive_id(lost[head.machine].id, "restored"),
            kind="monitor_restored",
            severity="info",
            message="a monitor reports on it again",
            time=now,
            detected=now,
        )
        for head in ledger_heads.heads(connection, lost)
        if head.partition == last.partition
    ]


def _raise(connection: sa.Connection, events: list[Alarm]) -> bool:
    for event in events:
        alarms.add(connection, event, unsent=True)
    return bool(events)
