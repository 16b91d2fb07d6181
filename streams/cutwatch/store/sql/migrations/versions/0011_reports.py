"""What reports and searches read, filled in from the archive; and what uploads remember."""

from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

from cutwatch.model.names import name_key

revision = "0011"
down_revision = "0010"

ROWS_AT_ONCE = 5000
ANSWERS = ("acknowledged", "shelved", "cleared")


def upgrade() -> None:
    op.add_column("cuts", sa.Column("file", sa.Text()))
    op.add_column(
        "deliveries",
        sa.Column("overtaken", sa.Boolean(), nullable=False, server_default=sa.false()),
    )
    op.execute("UPDATE deliveries SET overtaken = refused")
    op.create_table(
        "column_choices",
        sa.Column("machine", sa.Text(), primary_key=True),
        sa.Column("record", sa.JSON(), nullable=False),
    )
    _note_causes_and_answers(op.get_bind())
    _list_parts(op.get_bind())
    _total_cuts(op.get_bind())


def _note_causes_and_answers(connection: sa.Connection) -> None:
    op.add_column("alarms", sa.Column("cause", sa.Text()))
    op.add_column("alarms", sa.Column("answer_s", sa.Double()))
    op.create_index("ix_alarms_time", "alarms", ["time"])
    names = ("id", "cause", "answer_s")
    alarms = sa.table("alarms", *map(sa.column, names), sa.column("record", sa.JSON))
    op.execute(alarms.update().values(cause=alarms.c.record["cause"].as_string()))

    events = sa.table("alarm_events", sa.column("number"), sa.column("record", sa.JSON))
    waited: dict[str, float] = {}
    query = sa.select(events.c.record).order_by(events.c.number)
    for event in connection.scalars(query.execution_options(yield_per=ROWS_AT_ONCE)):
        alarm = event["alarm"]
        if event["change"] == "escalated":
            waited.pop(alarm["id"], None)
        elif event["change"] in ANSWERS and event["who"] != "cutwatch":
            answered, detected = map(datetime.fromisoformat, (event["time"], alarm["detected"]))
            waited.setdefault(alarm["id"], (answered - detected).total_seconds())
    if rows := [{"which": name, "answer_s": seconds} for name, seconds in waited.items()]:
        connection.execute(alarms.update().where(alarms.c.id == sa.bindparam("which")), rows)


def _list_parts(connection: sa.Connection) -> None:
    names = op.create_table(
        "part_names",
        sa.Column("part", sa.Text(), primary_key=True),
        sa.Column("key", sa.Text(), nullable=False),
    )
    query = sa.text("SELECT DISTINCT part FROM cuts WHERE part IS NOT NULL")
    for parts in connection.scalars(query).partitions(ROWS_AT_ONCE):
        op.bulk_insert(names, [{"part": part, "key": name_key(part)} for part in parts])


def _total_cuts(connection: sa.Connection) -> None:
    totals = op.create_table(
        "cut_totals",
        sa.Column("machine", sa.Text(), primary_key=True),
        sa.Column("outcome", sa.Text(), primary_key=True),
        sa.Column("minute", sa.BigInteger(), primary_key=True),
        sa.Column("cuts", sa.BigInteger(), nullable=False),
        sa.Column("ms", sa.BigInteger(), nullable=False),
    )
    op.create_index("ix_cut_totals_minute", "cut_totals", ["minute"])
    typed = sa.column("taught", sa.Boolean), sa.column("record", sa.JSON)
    cuts = sa.table("cuts", sa.column("machine"), sa.column("time"), *typed)
    for machine in connection.scalars(sa.text("SELECT name FROM machines")).all():
        query = sa.select(cuts.c.record).where(cuts.c.machine == machine, ~cuts.c.taught)
        query = query.order_by(cuts.c.time).execution_options(yield_per=ROWS_AT_ONCE)
        by_outcome: dict[str, dict[int, tuple[int, int]]] = {}
        for cut in connection.scalars(query):
            series = by_outcome.setdefault(_outcome(cut), {-1: (0, 0)})
            count, ms = next(reversed(series.values()))
            minute = int(datetime.fromisoformat(cut["time"]).astimezone(UTC).timestamp() // 60)
            series[minute] = count + 1, ms + max(round(1000 * (cut["end_s"] - cut["start_s"])), 0)
        for outcome, series in by_outcome.items():
            rows = [
                {"machine": machine, "outcome": outcome, "minute": minute, "cuts": count, "ms": ms}
                for minute, (count, ms) in series.items()
            ]
            op.bulk_insert(totals, rows)


def _outcome(cut: dict[str, Any]) -> str:
    if cut["verdict"] != "unmonitored":
        return "watched"
    return str(cut["why_not_ok"]["code"]) if cut["why_not_ok"] else "as_worded"
