"""Alarms, what people say of them, and what subscribers are still to be sent."""

from typing import Any

import sqlalchemy as sa

from cutwatch.store.sql.tables.base import Serial, Time, metadata


def _call_columns() -> list[sa.Column[Any]]:
    return [
        sa.Column("good", sa.Boolean, nullable=False),
        sa.Column("who", sa.Text, nullable=False),
        sa.Column("comment", sa.Text),
        sa.Column("time", Time, nullable=False),
    ]


# What a person last said of a cut, or of an alarm that has no cut.
verdicts = sa.Table(
    "verdicts",
    metadata,
    sa.Column("subject", sa.Text, primary_key=True),
    # The cut's operation at the time, if it had one, so that reports need not read the cut.
    sa.Column("filed_under", sa.Text),
    *_call_columns(),
)

# Every call that was made on those, the last included.
calls = sa.Table(
    "calls",
    metadata,
    sa.Column("number", Serial, primary_key=True),
    sa.Column("subject", sa.Text, nullable=False, index=True),
    *_call_columns(),
)

alarms = sa.Table(
    "alarms",
    metadata,
    # An alarm gets a new one when it escalates, so that whoever follows the list meets it again.
    sa.Column("number", Serial, primary_key=True),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("machine", sa.Text, nullable=False),
    sa.Column("category", sa.Text, nullable=False),
    sa.Column("kind", sa.Text, nullable=False),
    # Of an escalated alarm: the kind of its first warning, once that has arrived.
    sa.Column("warned_kind", sa.Text),
    sa.Column("severity", sa.Text, nullable=False),
    sa.Column("cause", sa.Text),
    sa.Column("time", Time, nullable=False),
    # From its detection to a person's first answer.
    sa.Column("answer_s", sa.Double),
    # Raised by a job, and not yet on the alarm topic.
    sa.Column("unsent", sa.Boolean, nullable=False, default=False, index=True),
    sa.Column("record", sa.JSON, nullable=False),
    sa.Column("cut", sa.Text, index=True),
    sa.Column("part", sa.Text, index=True),
    # The fields of `life_cycle.Status`, and `Standing.latest`.
    sa.Column("state", sa.Text, nullable=False, default="raised"),
    sa.Column("acknowledged", sa.Boolean, nullable=False, default=False),
    sa.Column("shelved_until", Time, index=True),
    sa.Column("folded_into", sa.Text),
    sa.Column("count", sa.Integer, nullable=False, default=1),
    sa.Column("latest", Time),
    sa.Index("ix_alarms_machine", "machine", "number"),
    sa.Index("ix_alarms_machine_time", "machine", "time"),
    # With all that a report counts, so that it reads no alarm's record.
    sa.Index(
        "ix_alarms_time",
        *("time", "machine", "category", "kind", "severity", "cause"),
        *("state", "folded_into", "answer_s", "cut", "id"),
    ),
    sa.Index("ix_alarms_folded", "folded_into", "number"),
    sa.Index("ix_alarms_state", "state", "folded_into", "number"),
    sa.Index("ix_alarms_machine_state", "machine", "state", "folded_into", "latest"),
)

# Every step in every alarm's life: its history, and what subscribers are sent.
alarm_events = sa.Table(
    "alarm_events",
    metadata,
    sa.Column("number", Serial, primary_key=True),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("alarm", sa.Text, nullable=False, index=True),
    sa.Column("record", sa.JSON, nullable=False),
)

subscriptions = sa.Table(
    "subscriptions",
    metadata,
    sa.Column("name", sa.Text, primary_key=True),
    # The last event that was queued for it, or that its filter left out.
    sa.Column("position", sa.BigInteger, nullable=False),
    # The worker that delivers to it, and a count that this worker keeps raising while it lives.
    sa.Column("holder", sa.Text),
    sa.Column("beat", sa.BigInteger, nullable=False, default=0),
    # When it last did so, to tell people whether anything is being delivered.
    sa.Column("served", Time),
    # The `process` that started last did not have it in its settings.
    sa.Column("removed", sa.Boolean, nullable=False, server_default=sa.false()),
)

# What subscribers have not taken yet. A row goes once it is delivered.
deliveries = sa.Table(
    "deliveries",
    metadata,
    sa.Column("subscriber", sa.Text, primary_key=True),
    sa.Column("event", sa.BigInteger, primary_key=True),
    sa.Column("machine", sa.Text, nullable=False),
    sa.Column("refused", sa.Boolean, nullable=False, default=False),
    # It was once set aside, so later events may have reached the subscriber before it.
    sa.Column("overtaken", sa.Boolean, nullable=False, server_default=sa.false()),
    sa.Column("attempts", sa.Integer, nullable=False, default=0),
    sa.Column("refusals", sa.Integer, nullable=False, default=0),
    sa.Column("due", Time),
    sa.Column("error", sa.Text),
    sa.Index("ix_deliveries_queue", "subscriber", "refused", "machine", "event"),
)
