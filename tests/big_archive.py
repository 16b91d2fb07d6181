"""Fill a plant's database with many simulated cuts, by SQL alone, so that a million take a minute.

A thousand machines take turns, and one cut ends each second. Every row is a copy of a real one.
"""

import json
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta

import sqlalchemy as sa

from archives import store
from cutwatch.detection.engine import Engine
from cutwatch.ledger.rules import LedgerHead
from cutwatch.model.alarm import Alarm
from cutwatch.store.sql import tables
from cutwatch.store.sql.archive.catalogue import StoredCatalogue
from cutwatch.store.sql.database import to_json
from cutwatch.store.sql.reactions import outcomes
from cutwatch.store.sql.reports.cut_totals import ORIGIN
from cutwatch.telemetry.clock import now
from parts import part
from reaction_records import SET, record

MACHINES = [f"M{number:04}" for number in range(1000)]
CUTS_A_PART, OPERATIONS = 20, 5
# One cut in so many alarms, is not watched, or ends a hole. Primes spread them over the machines.
ALARMING, UNWATCHED, HOLES = 101, 19, 997
# One alarm in so many is called false. All but the newest are cleared.
CALLED_FALSE, OPEN_ALARMS = 5, 60
# Each machine's edge is changed after so many cuts.
CUTS_AN_EDGE = 100
OWN_OPERATION = f"machine || '-' || (turn % {OPERATIONS})"
DAY = timedelta(days=1)


class Filler:
    """Inserts rows for the cuts that meet a condition.

    Its SQL may name the cut's `n`, `id`, `machine`, `turn`, `part`, `second`, `time` and `outcome`.
    """

    def __init__(self, connection, size, end):
        self.connection, self.size = connection, size
        self.on_sqlite = connection.dialect.name == "sqlite"
        first, count = int(end.timestamp()) - size, len(MACHINES)
        machine = f"substr(CAST(10000 + n % {count} AS TEXT), 2)"
        self.run(
            f"""CREATE TEMPORARY TABLE made AS
            WITH RECURSIVE numbers(n) AS (
                SELECT CAST(0 AS BIGINT) UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < {size}
            )
            SELECT n, CAST(n * 2654435761 % {2**40} AS TEXT) AS id, 'M' || {machine} AS machine,
                n / {count} AS turn, {first} + n AS second, {self.time(f"{first} + n")} AS time,
                'SN-' || {machine} || '-' || (n / {count * CUTS_A_PART}) AS part,
                CASE WHEN n % {ALARMING} = 0 OR n % {UNWATCHED} > 0 THEN 'watched'
                    WHEN n % 3 = 0 THEN 'lost_samples' ELSE 'learning' END AS outcome
            FROM numbers"""
        )

    def time(self, seconds):
        if self.on_sqlite:
            return f"datetime({seconds}, 'unixepoch') || '.000000'"
        return f"to_timestamp({seconds})"

    def record(self, example, **names):
        """Its JSON, with each of these fields, at any depth, given by an SQL expression."""
        text = json.dumps(to_json(example)).replace("'", "''").replace(":", "\\:")
        sql = f"'{text}'"
        for name, expression in names.items():
            sql = f"replace({sql}, '<{name}>', {expression})"
        return sql if self.on_sqlite else f"CAST({sql} AS JSON)"

    def bytes_of(self, record):
        """For a `PackedJson` column, which also reads plain text."""
        if self.on_sqlite:
            return f"CAST({record} AS BLOB)"
        return f"convert_to(CAST({record} AS TEXT), 'UTF8')"

    def insert(self, table, where="true", rows="made", **columns):
        """Its indexes are built afterwards, which is much quicker."""
        for index in table.indexes:
            index.drop(self.connection)
        names = ", ".join(f'"{name}"' for name in columns)
        chosen = f"SELECT {', '.join(columns.values())} FROM {rows} WHERE {where}"
        self.run(f"INSERT INTO {table.name} ({names}) {chosen}")
        for index in table.indexes:
            index.create(self.connection)

    def run(self, sql):
        self.connection.execute(sa.text(sql))


def fill(database, size, end):
    """Returns the one real cut and its alarm. A fifth of all cuts are of that cut's operation."""
    events = Engine(StoredCatalogue(database), now).watch(part("A1", "groove"))
    for event in events:
        store(database, event)
    cut, alarm = events[-1], next(event for event in events if isinstance(event, Alarm))
    with database.write() as connection:
        record(connection, alarm, SET | {"reset": 300})
        [outcome] = outcomes.select(connection, now() - DAY, now() + DAY, [alarm.machine])
    with _bulk_transaction(database) as connection:
        connection.execute(sa.insert(tables.machines), [{"name": name} for name in MACHINES])
        filler = Filler(connection, size, end)
        _operations(connection, cut.operation)
        _cuts(filler, cut)
        _alarms(filler, alarm)
        _ledger(filler, end)
        _edges(filler)
        _outcomes(filler, outcome)
        filler.run("DROP TABLE made")
    return cut, alarm


@contextmanager
def _bulk_transaction(database):
    """On SQLite, with no log, which would have every page written twice."""
    database.engine.dispose()
    with database.engine.begin() as connection:
        if database.file:
            for setting in ("journal_mode = OFF", "synchronous = OFF", "cache_size = -500000"):
                connection.exec_driver_sql(f"PRAGMA {setting}")
        yield connection
    database.engine.dispose()


def _operations(connection, real):
    row = connection.execute(sa.select(tables.operations).filter_by(id=real)).mappings().one()
    copies = [
        {**row, "id": f"{machine}-{number}", "machine": machine, "scope": machine}
        for machine in MACHINES
        for number in range(OPERATIONS)
    ]
    connection.execute(sa.insert(tables.operations), copies)


def _cuts(filler, cut):
    own = replace(cut, id="<id>", machine="<machine>", context=replace(cut.context, part="<part>"))
    filler.insert(
        tables.cuts,
        **{name: name for name in ("id", "machine", "time", "part")},
        operation=f"CASE turn % {OPERATIONS} WHEN 0 THEN '{cut.operation}'"
        f" ELSE {OWN_OPERATION} END",
        verdict=f"CASE WHEN n % {ALARMING} = 0 THEN 'alarm' WHEN outcome = 'watched' THEN 'ok'"
        " ELSE 'unmonitored' END",
        awaits_limits="false",
        record=filler.bytes_of(filler.record(own, id="id", machine="machine", part="part")),
    )
    filler.insert(tables.part_names, f"turn % {CUTS_A_PART} = 0", part="part", key="lower(part)")
    series = {"machine": "machine", "outcome": "outcome"}
    origins = "(SELECT DISTINCT machine, outcome FROM made) AS series"
    filler.insert(tables.cut_totals, rows=origins, **series, minute=str(ORIGIN), cuts="0", ms="0")
    so_far = "row_number() OVER (PARTITION BY machine, outcome ORDER BY n)"
    ms = f"{so_far} * {round(1000 * (cut.end_s - cut.start_s))}"
    filler.insert(tables.cut_totals, **series, minute="second / 60", cuts=so_far, ms=ms)


def _alarms(filler, alarm):
    own = replace(alarm, id="<id>", cut="<id>", machine="<machine>", part="<part>")
    is_open = f"n >= {filler.size - OPEN_ALARMS * ALARMING}"
    filler.insert(
        tables.alarms,
        f"n % {ALARMING} = 0",
        **{name: name for name in ("id", "machine", "time", "part")},
        **{x: f"'{getattr(alarm, x)}'" for x in ("category", "kind", "severity", "cause")},
        cut="id",
        latest="time",
        state=f"CASE WHEN {is_open} THEN 'raised' ELSE 'cleared' END",
        acknowledged=f"NOT {is_open}",
        answer_s=f"CASE WHEN NOT {is_open} THEN n % 600 END",
        unsent="false",
        count="1",
        record=filler.record(own, id="id", machine="machine", part="part"),
    )
    called = f"n % {ALARMING * CALLED_FALSE} = 0"
    call = {"good": "true", "who": "'Ada'", "time": "time"}
    filler.insert(tables.verdicts, called, subject="id", filed_under=OWN_OPERATION, **call)


def _ledger(filler, end):
    hole = {"start": filler.time("second - 30"), "end": "time", "finding": "'signal_lost'"}
    filler.insert(tables.ledger, f"n % {HOLES} = 0", machine="machine", **hole)
    head = LedgerHead(machine="<machine>", partition=None, end=end - timedelta(seconds=1))
    record = filler.record(head, machine="machine")
    filler.insert(tables.ledger_heads, "turn = 0", machine="machine", record=record)


def _outcomes(filler, outcome):
    """Every alarm has stopped its machine."""
    own = replace(outcome, alarm="<id>", machine="<machine>")
    filler.insert(
        tables.reaction_outcomes,
        f"n % {ALARMING} = 0",
        alarm="id",
        machine="machine",
        decided="time",
        stop="'made'",
        arrived_s="second",
        reset_s="second + 300",
        record=filler.record(own, id="id", machine="machine"),
    )


def _edges(filler):
    filler.insert(
        tables.edge_lives,
        f"(turn + n) % {CUTS_AN_EDGE} = 0",
        machine="machine",
        channel="1",
        tool="'T1'",
        until="time",
        parts=f"{CUTS_AN_EDGE // CUTS_A_PART} + n % 3",
    )
