"""Proofs, held cuts, and the mark that tells a taught cut from production."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("operations", sa.Column("proof", sa.JSON(none_as_null=True)))
    op.add_column("operations", sa.Column("failure", sa.Text()))
    op.add_column("operations", sa.Column("tried_version", sa.BigInteger()))
    op.add_column(
        "cuts", sa.Column("taught", sa.Boolean(), nullable=False, server_default=sa.false())
    )
    op.add_column("cuts", sa.Column("admitted_by", sa.Text()))
    op.add_column("cuts", sa.Column("would_pass", sa.JSON(none_as_null=True)))

    operations = sa.table("operations", sa.column("stale"), sa.column("reference_count"))
    op.execute(operations.update().where(operations.c.reference_count > 0).values(stale=True))

    names = ("id", "verdict", "reason", "role", "taught")
    cuts = sa.table("cuts", *(sa.column(name) for name in names), sa.column("record", sa.JSON))
    # Only `learn` called a cut ok that no limits had judged.
    unjudged = cuts.c.record[("limit_versions", 0)].as_integer().is_(None)
    taught = {"taught": True, "verdict": "unmonitored", "reason": "taught as good, and not judged"}
    op.execute(cuts.update().where(cuts.c.verdict == "ok", unjudged).values(taught))

    # Teaching a file again used to give a cut its role back after it was called bad.
    calls = sa.table("verdicts", sa.column("subject"), sa.column("good", sa.Boolean))
    bad = cuts.c.id.in_(sa.select(calls.c.subject).where(~calls.c.good))
    op.execute(cuts.update().where(bad).values(role=None))
