"""What is kept only so that pages and reports are quick, or need not ask twice."""

import sqlalchemy as sa

from cutwatch.store.sql.tables.base import Time, metadata

# All that a machine had cut with one outcome by the end of a minute in which it made such a cut.
cut_totals = sa.Table(
    "cut_totals",
    metadata,
    sa.Column("machine", sa.Text, primary_key=True),
    # watched, or the code of the reason why not.
    sa.Column("outcome", sa.Text, primary_key=True),
    # Since 1970. Every machine and outcome has a row at -1, for all that came before the others.
    sa.Column("minute", sa.BigInteger, primary_key=True, index=True),
    sa.Column("cuts", sa.BigInteger, nullable=False),
    sa.Column("ms", sa.BigInteger, nullable=False),
)

# Each edge that was taken out at `until`, if it was also seen to be put in.
edge_lives = sa.Table(
    "edge_lives",
    metadata,
    sa.Column("until", Time, primary_key=True),
    sa.Column("machine", sa.Text, primary_key=True),
    sa.Column("channel", sa.Integer, primary_key=True),
    # Empty where none is named.
    sa.Column("tool", sa.Text, primary_key=True),
    sa.Column("parts", sa.Integer, nullable=False),
)

# Each part that has a cut, under the `name_key` that searches match.
part_names = sa.Table(
    "part_names",
    metadata,
    sa.Column("part", sa.Text, primary_key=True),
    sa.Column("key", sa.Text, nullable=False),
)

# How the columns of a machine's last upload were mapped.
column_choices = sa.Table(
    "column_choices",
    metadata,
    sa.Column("machine", sa.Text, primary_key=True),
    sa.Column("record", sa.JSON, nullable=False),
)
