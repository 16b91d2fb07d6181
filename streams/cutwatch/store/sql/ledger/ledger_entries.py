"""Write monitors' rounds into the ledger. A round that comes again changes nothing."""

from collections import defaultdict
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
from cutwatch.store.sql.lists import among

MONITOR_LOST = "monitor_lost"
_ARCHIVED = [sa.select(x.c.id).where(among(x.c.id, "ids")) for x in (tables.cuts, tables.alarms)]


def unarchived(connection: sa.Connection, ids: Collection[str]) -> set[str]:
    """Those of these ids that no archived cut or alarm has."""
    missing = set(ids)
    for query in _ARCHIVED:
        missing.difference_update(
            connection.scalars(query, {"ids": missing}).all() if missing else ()
        )
    return missing


def ids_of(stretch: Stretch) -> tuple[str, ...]:
    return (stretch.cut, *stretch.alarms) if stretch.cut else stretch.alarms


def add_rounds(
    connection: sa.Connection, rounds: Sequence[Round], missing: set[str], now: datetime
) -> bool:
    """Enter rounds, each partition's in order. True if that raised events.

    `missing` are the ids among theirs that will never be archived.
    """
    by_partition = defaultdict(list)
    for each in rounds:
        by_partition[each.partition].append(each)
    unknown = (
        LastRound(
            partition=first.partition,
            broker=first.broker,
            time=first.time,
            stored=now,
            read_to=first.read_to or first.time,
        )
        for first, *_ in by_partition.values()
    )
    lasts = ledger_heads.claim_rounds(connection, *unknown)
    accounts = _Accounts(connection, _machines_in(rounds))
    loss = _reason_for_loss(connection) if missing else "not_archived"
    for last in lasts:
        books = _Books(accounts, last, _machines_in(by_partition[last.partition]))
        for each in by_partition[last.partition]:
            checked = (
                stretch if missing.isdisjoint(ids_of(stretch)) else replace(stretch, finding=loss)
                for stretch in each.stretches
            )
            books.enter(each, checked)
    events = accounts.save(now)
    for last in lasts:
        events += _monitor_is_back(connection, last, now) if last.missed else []
        last.stored, last.missed, last.undone = now, False, False
    ledger_heads.put_rounds(connection, *lasts)
    return _raise(connection, events)


def _machines_in(rounds: Iterable[Round]) -> set[str]:
    return {stretch.machine for each in rounds for stretch in each.stretches}


def report_absence(connection: sa.Connection, known: LastRound, now: datetime) -> None:
    """Raise an event for each machine of a partition that has no monitor, unless that is done."""
    [last] = ledger_heads.claim_rounds(connection, known)
    if not last.is_newly_missed(now):
        return
    ledger_heads.put_rounds(connection, replace(last, missed=True))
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


class _Accounts:
    """The machines' accounts that one transaction extends."""

    def __init__(self, connection: sa.Connection, machines: Collection[str]) -> None:
        self._connection = connection
        found = ledger_heads.heads(connection, machines) if machines else ()
        self.open = {head.machine: Posting(head) for head in found}

    def every_head(self, unheard_since: datetime | None) -> list[LedgerHead]:
        """As they now stand. With a time, also one for each machine that has none yet."""
        heads = {head.machine: head for head in ledger_heads.heads(self._connection)}
        if unheard_since:
            known = self._connection.scalars(sa.select(tables.machines.c.name))
            heads = {name: LedgerHead(machine=name, end=unheard_since) for name in known} | heads
        return list((heads | {name: each.head for name, each in self.open.items()}).values())

    def save(self, now: datetime) -> list[Alarm]:
        accounts = [self.open[machine] for machine in sorted(self.open)]
        ledger_heads.put_heads(self._connection, (each.head for each in accounts))
        rows, parts = [], []
        for entry in (entry for each in accounts for entry in each.entries):
            key = {"machine": entry.machine, "start": entry.start}
            rows.append(key | {"end": entry.end, "finding": entry.finding})
            parts += [key | {"part": part} for part in entry.parts]
        put_all(self._connection, tables.ledger, rows, "end")
        insert_all_new(self._connection, tables.ledger_parts, parts)
        return [event for each in accounts for event in each.events(now)]


class _Books:
    """Enters one partition's rounds, while its last round is locked. They name `machines`."""

    def __init__(self, accounts: _Accounts, last: LastRound, machines: Collection[str]) -> None:
        self._all, self._accounts = accounts, accounts.open
        self._last, self._machines = last, machines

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

    def _interrupt(self, reason: HoleCause, end: datetime) -> None:
        """Open a hole for every machine that may have sent meanwhile, even one never heard."""
        start = min(self._last.read_to, end - SAME_MOMENT)
        for head in self._all.every_head(None if reason == "plant_off" else start):
            named = head.machine in self._machines
            if named or head.partition in (None, self._last.partition):
                self._accounts.setdefault(head.machine, Posting(head)).interrupt(reason, start, end)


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
