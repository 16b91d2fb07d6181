"""What machines were told, and what people have said that they are to be told."""

import sqlalchemy as sa

from cutwatch.store.sql.tables.base import Serial, Time, metadata

reaction_steps = sa.Table(
    "reaction_steps",
    metadata,
    sa.Column("number", Serial, primary_key=True),
    sa.Column("id", sa.Text, nullable=False, unique=True),
    sa.Column("reaction", sa.Text, nullable=False, index=True),
    sa.Column("machine", sa.Text, nullable=False),
    sa.Column("alarm", sa.Text, nullable=False, index=True),
    sa.Column("kind", sa.Text, nullable=False),
    sa.Column("time", Time, nullable=False, index=True),
    # A decision whose actions are still set, or a reset that has yet to acknowledge its alarm.
    sa.Column("open", sa.Boolean, nullable=False, index=True),
    sa.Column("record", sa.JSON, nullable=False),
    sa.Index("ix_reaction_steps_machine", "machine", "kind", "number"),
)

# Empty text in `tool`, `operation` or `cause` matches any.
reaction_overrides = sa.Table(
    "reaction_overrides",
    metadata,
    sa.Column("machine", sa.Text, primary_key=True),
    sa.Column("tool", sa.Text, primary_key=True),
    sa.Column("operation", sa.Text, primary_key=True),
    sa.Column("cause", sa.Text, primary_key=True),
    sa.Column("actions", sa.JSON, nullable=False),
    sa.Column("who", sa.Text, nullable=False),
    sa.Column("time", Time, nullable=False),
)

# What each alarm has led to so far. It follows from the steps, and is stored as they arrive.
reaction_outcomes = sa.Table(
    "reaction_outcomes",
    metadata,
    sa.Column("alarm", sa.Text, primary_key=True),
    sa.Column("machine", sa.Text, nullable=False),
    sa.Column("decided", Time, nullable=False),
    # made or would_have, if it counts as a stop.
    sa.Column("stop", sa.Text),
    # In Unix time, which every database can subtract.
    sa.Column("arrived_s", sa.Double),
    sa.Column("reset_s", sa.Double),
    sa.Column("record", sa.JSON, nullable=False),
    sa.Index("ix_reaction_outcomes_machine", "machine", "decided"),
    sa.Index("ix_reaction_outcomes_decided", "decided", "machine", "stop", "arrived_s", "reset_s"),
)
