"""Each machine's time, and the monitors' reports that it is written from."""

import sqlalchemy as sa

from cutwatch.store.sql.tables.base import Time, metadata

ledger = sa.Table(
    "ledger",
    metadata,
    sa.Column("machine", sa.Text, primary_key=True),
    sa.Column("start", Time, primary_key=True),
    sa.Column("end", Time, nullable=False),
    # judged, idle, or the reason why it was not watched.
    sa.Column("finding", sa.Text, nullable=False),
    sa.Index("ix_ledger_machine_end", "machine", "end"),
    sa.Index("ix_ledger_finding_end", "finding", "end"),
)

# The parts that a hole is known to touch.
ledger_parts = sa.Table(
    "ledger_parts",
    metadata,
    sa.Column("machine", sa.Text, primary_key=True),
    sa.Column("start", Time, primary_key=True),
    sa.Column("part", sa.Text, primary_key=True, index=True),
    sa.ForeignKeyConstraint(
        ["machine", "start"], ["ledger.machine", "ledger.start"], ondelete="CASCADE"
    ),
)

ledger_heads = sa.Table(
    "ledger_heads",
    metadata,
    sa.Column("machine", sa.Text, primary_key=True),
    sa.Column("record", sa.JSON, nullable=False),
)

# For each partition of the samples, what its monitor last reported.
last_rounds = sa.Table(
    "last_rounds",
    metadata,
    sa.Column("partition", sa.Integer, primary_key=True, autoincrement=False),
    sa.Column("record", sa.JSON, nullable=False),
)
