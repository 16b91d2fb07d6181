"""Keep every call, an escalated alarm's first kind, and whether a subscriber is being served."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
TIME = sa.DateTime(timezone=True)


def upgrade() -> None:
    _keep_calls()
    _note_warned_kinds()
    _take_critical_alarms_off_shelves()
    op.add_column("subscriptions", sa.Column("served", TIME))
    op.add_column(
        "subscriptions",
        sa.Column("removed", sa.Boolean(), nullable=False, server_default=sa.false()),
    )


def _keep_calls() -> None:
    op.create_table(
        "calls",
        sa.Column("number", SERIAL, primary_key=True),
        sa.Column("subject", sa.Text(), nullable=False),
        sa.Column("good", sa.Boolean(), nullable=False),
        sa.Column("who", sa.Text(), nullable=False),
        sa.Column("comment", sa.Text()),
        sa.Column("time", TIME, nullable=False),
    )
    op.create_index("ix_calls_subject", "calls", ["subject"])
    columns = "subject, good, who, comment, time"
    op.execute(f"INSERT INTO calls ({columns}) SELECT {columns} FROM verdicts ORDER BY time")


def _note_warned_kinds() -> None:
    """Until now, an escalation kept the kind of its warning."""
    op.add_column("alarms", sa.Column("warned_kind", sa.Text()))
    alarms = sa.table(
        "alarms", sa.column("kind"), sa.column("warned_kind"), sa.column("record", sa.JSON())
    )
    escalated = alarms.c.record["escalated"].as_boolean()
    op.execute(alarms.update().where(escalated).values(warned_kind=alarms.c.kind))


def _take_critical_alarms_off_shelves() -> None:
    """Those that were folded into a shelved alarm, as nobody has seen them."""
    op.execute(
        "UPDATE alarms SET state = 'raised', acknowledged = false, shelved_until = NULL,"
        " folded_into = NULL"
        " WHERE state = 'shelved' AND severity = 'critical' AND folded_into IS NOT NULL"
    )
    op.execute(
        "UPDATE alarms SET count ="
        " 1 + (SELECT count(*) FROM alarms AS member WHERE member.folded_into = alarms.id)"
        " WHERE state = 'shelved' AND folded_into IS NULL"
    )
