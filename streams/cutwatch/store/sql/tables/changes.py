"""What people have changed about how machines are watched, and why."""

import sqlalchemy as sa

from cutwatch.store.sql.tables.base import Serial, Time, metadata

changes = sa.Table(
    "changes",
    metadata,
    sa.Column("number", Serial, primary_key=True),
    sa.Column("time", Time, nullable=False),
    sa.Column("machine", sa.Text, nullable=False),
    # No foreign key, as the record outlives a removed operation.
    sa.Column("operation", sa.Text),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("details", sa.JSON, nullable=False),
    sa.Column("who", sa.Text, nullable=False),
    sa.Column("why", sa.Text),
    sa.Index("ix_changes_machine", "machine", "number"),
    sa.Index("ix_changes_operation", "operation", "number"),
)
