"""The ledger of watched time."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.create_table(
        "ledger",
        sa.Column("machine", sa.Text(), primary_key=True),
        sa.Column("start", sa.DateTime(timezone=True), primary_key=True),
        sa.Column("end", sa.DateTime(timezone=True), nullable=False),
        sa.Column("finding", sa.Text(), nullable=False),
    )
    op.create_index("ix_ledger_machine_end", "ledger", ["machine", "end"])
    op.create_index("ix_ledger_finding_end", "ledger", ["finding", "end"])
    op.create_table(
        "ledger_parts",
        sa.Column("machine", sa.Text(), primary_key=True),
        sa.Column("start", sa.DateTime(timezone=True), primary_key=True),
        sa.Column("part", sa.Text(), primary_key=True, index=True),
        sa.ForeignKeyConstraint(
            ["machine", "start"], ["ledger.machine", "ledger.start"], ondelete="CASCADE"
        ),
    )
    op.create_table(
        "ledger_heads",
        sa.Column("machine", sa.Text(), primary_key=True),
        sa.Column("record", sa.JSON(), nullable=False),
    )
    op.create_table(
        "last_rounds",
        sa.Column("partition", sa.Integer(), primary_key=True, autoincrement=False),
        sa.Column("record", sa.JSON(), nullable=False),
    )
