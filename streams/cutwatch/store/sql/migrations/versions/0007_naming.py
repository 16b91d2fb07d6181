"""Operations indexed by their start, why one is still learning, and each machine's sister tools."""

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"


def upgrade() -> None:
    op.add_column("machines", sa.Column("sisters", sa.JSON(), nullable=False, server_default="[]"))
    op.add_column("operations", sa.Column("obstacle", sa.JSON(none_as_null=True)))
    for name in ("start_x", "start_y"):
        op.add_column(
            "operations", sa.Column(name, sa.Double(), nullable=False, server_default="0")
        )
    _copy_starts(op.get_bind())
    op.drop_index("ix_operations_scope_machine", "operations")
    op.create_index("ix_operations_start", "operations", ["scope", "machine", "start_x", "start_y"])


def _copy_starts(connection: sa.Connection) -> None:
    starts = (sa.column(name, sa.Double) for name in ("start_x", "start_y"))
    records = (sa.column(name, sa.JSON) for name in ("signature", "feature"))
    operations = sa.table("operations", sa.column("id"), *starts, *records)
    for row in connection.execute(sa.select(operations)).all():
        x, y, _ = (row.feature or row.signature)["start"]
        own = operations.update().where(operations.c.id == row.id)
        connection.execute(own.values(start_x=x, start_y=y))
