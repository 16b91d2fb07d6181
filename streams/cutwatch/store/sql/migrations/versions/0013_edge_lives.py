"""The parts that each edge made, which were not counted before, and indexes for reports."""

import sqlalchemy as sa
from alembic import op

revision = "0013"
down_revision = "0012"


def upgrade() -> None:
    op.drop_index("ix_alarms_time", "alarms")
    counted = ["category", "kind", "severity", "cause", "state", "folded_into", "answer_s"]
    op.create_index("ix_alarms_time", "alarms", ["time", "machine", *counted, "cut", "id"])
    op.create_index("ix_alarms_machine_time", "alarms", ["machine", "time"])
    op.create_table(
        "edge_lives",
        sa.Column("until", sa.DateTime(timezone=True), primary_key=True),
        sa.Column("machine", sa.Text(), primary_key=True),
        sa.Column("channel", sa.Integer(), primary_key=True),
        sa.Column("tool", sa.Text(), primary_key=True),
        sa.Column("parts", sa.Integer(), nullable=False),
    )
