"""What is left of each edge's life, so that those which are due can be found."""

import sqlalchemy as sa
from alembic import op

revision = "0012"
down_revision = "0011"


def upgrade() -> None:
    op.add_column("edges", sa.Column("life_left", sa.JSON(none_as_null=True)))
    op.add_column("edges", sa.Column("left_s", sa.Double()))
    op.add_column("edges", sa.Column("last_cut", sa.DateTime(timezone=True)))
    op.create_index("ix_edges_left_s", "edges", ["left_s"])
