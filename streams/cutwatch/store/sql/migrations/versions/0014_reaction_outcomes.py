"""What each alarm has led to, so that reports need not read every step. No release had steps."""

import sqlalchemy as sa
from alembic import op

revision = "0014"
down_revision = "0013"


def upgrade() -> None:
    op.create_table(
        "reaction_outcomes",
        sa.Column("alarm", sa.Text(), primary_key=True),
        sa.Column("machine", sa.Text(), nullable=False),
        sa.Column("decided", sa.DateTime(timezone=True), nullable=False),
        sa.Column("stop", sa.Text()),
        sa.Column("arrived_s", sa.Double()),
        sa.Column("reset_s", sa.Double()),
        sa.Column("record", sa.JSON(), nullable=False),
    )
    op.create_index("ix_reaction_outcomes_machine", "reaction_outcomes", ["machine", "decided"])
    counted = ["decided", "machine", "stop", "arrived_s", "reset_s"]
    op.create_index("ix_reaction_outcomes_decided", "reaction_outcomes", counted)
