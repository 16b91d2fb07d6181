"""Less room for each cut: its record may be compressed, and indexes leave out what none seeks."""

import sqlalchemy as sa
from alembic import op

from cutwatch.store.sql.tables.base import only

revision = "0016"
down_revision = "0015"

INDEXES = {
    "ix_cuts_operation_role": (["operation", "role", "time"], "role IS NOT NULL"),
    "ix_cuts_part_time": (["part", "time"], "part IS NOT NULL"),
}
# Their rows are rewritten all the time. With room in the page, that needs no index and no vacuum.
REWRITTEN = ("wear_trends", "ledger_heads", "last_rounds")


def upgrade() -> None:
    for name in INDEXES:
        op.drop_index(name, "cuts")
    with op.batch_alter_table("cuts") as cuts:
        as_bytes = "convert_to(CAST(record AS text), 'UTF8')"
        cuts.alter_column("record", type_=sa.LargeBinary(), postgresql_using=as_bytes)
    for name, (columns, condition) in INDEXES.items():
        op.create_index(name, "cuts", columns, **only(condition))
    for table in REWRITTEN if op.get_bind().dialect.name == "postgresql" else ():
        op.execute(f"ALTER TABLE {table} SET (fillfactor = 50)")
