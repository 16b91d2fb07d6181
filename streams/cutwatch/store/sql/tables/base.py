"""What all tables share."""

from typing import Any

import sqlalchemy as sa

metadata = sa.MetaData()
# SQLite numbers rows by itself only for a key that is plainly INTEGER.
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Time = sa.DateTime(timezone=True)


def only(condition: str) -> dict[str, Any]:
    """The options of an index that leaves the other rows out."""
    return dict.fromkeys(("postgresql_where", "sqlite_where"), sa.text(condition))
