"""The steps of reactions, and the overrides that people have stored."""

import sqlalchemy as sa
from alembic import op

revision = "0009"
down_revision = "0008"


def upgrade() -> None:
    op.create_table(
        "reaction_steps",
        sa.Column("number", sa.BigInteger().with_variant(sa.Integer(), "sqlite"), primary_key=True),
        sa.Column("id", sa.Text(), nullable=False, unique=True),
        sa.Column("reaction", sa.Text(), nullable=False, index=True),
        sa.Column("machine", sa.Text(), nullable=False),
        sa.Column("alarm", sa.Text(), nullable=False, index=True),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("time", sa.DateTime(timezone=True), nullable=False, index=True),
        sa.Column("open", sa.Boolean(), nullable=False, index=True),
        sa.Column("record", sa.JSON(), nullable=False),
    )
    op.create_index("ix_reaction_steps_machine", "reaction_steps", ["machine", "kind", "number"])
    op.create_table(
        "reaction_overrides",
        *(
            sa.Column(name, sa.Text(), primary_key=True)
            for name in ("machine", "tool", "operation", "cause")
        ),
        sa.Column("actions", sa.JSON(), nullable=False),
        sa.Column("who", sa.Text(), nullable=False),
        sa.Column("time", sa.DateTime(timezone=True), nullable=False),
    )
