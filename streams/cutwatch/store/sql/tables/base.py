"""What all tables share."""

import sqlalchemy as sa

metadata = sa.MetaData()
# SQLite numbers rows by itself only for a key that is plainly INTEGER.
Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Time = sa.DateTime(timezone=True)
