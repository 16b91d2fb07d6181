"""The operation of each cut that a person has called."""

import sqlalchemy as sa
from alembic import op

revision = "0015"
down_revision = "0014"


def upgrade() -> None:
    op.add_column("verdicts", sa.Column("filed_under", sa.Text()))
    op.execute("UPDATE verdicts SET filed_under = (SELECT operation FROM cuts WHERE id = subject)")
