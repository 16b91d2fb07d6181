"""Operations' names and choices, the rework switch, and numbers that are never given out twice."""

import sqlalchemy as sa
from alembic import op

revision = "0010"
down_revision = "0009"


def upgrade() -> None:
    op.add_column("operations", sa.Column("name", sa.Text()))
    op.add_column("operations", sa.Column("choices", sa.JSON(none_as_null=True)))
    op.add_column("machines", sa.Column("rework_until", sa.DateTime(timezone=True)))
    op.create_index("ix_operations_job", "operations", ["machine", "program"])
    # SQLite would reuse a removed machine's numbers, which readers have passed already.
    if op.get_bind().dialect.name == "sqlite":
        never_again = {"sqlite_autoincrement": True}
        for table in ("alarms", "alarm_events", "limit_versions", "changes"):
            with op.batch_alter_table(table, recreate="always", table_kwargs=never_again):
                pass
