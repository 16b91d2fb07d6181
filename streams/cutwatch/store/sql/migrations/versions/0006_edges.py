"""Tool life: each pocket's edge, and the cuts of each machine's open cycle."""

import sqlalchemy as sa
from alembic import op

from cutwatch.store.sql.tables.base import only

revision = "0006"
down_revision = "0005"


def upgrade() -> None:
    op.create_table(
        "edges",
        sa.Column("machine", sa.Text(), primary_key=True),
        sa.Column("channel", sa.Integer(), primary_key=True),
        sa.Column("tool", sa.Text(), primary_key=True),
        sa.Column("record", sa.LargeBinary(), nullable=False),
    )
    op.create_table(
        "edge_cuts",
        sa.Column("cut", sa.Text(), primary_key=True),
        sa.Column("machine", sa.Text()),
        sa.Column("operation", sa.Text()),
        sa.Column("record", sa.LargeBinary()),
    )
    op.create_index(
        "ix_edge_cuts_open", "edge_cuts", ["machine", "operation"], **only("machine IS NOT NULL")
    )
