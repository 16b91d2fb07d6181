"""The planned cuts of NC programs, by the digest of their content."""

from typing import Any

import sqlalchemy as sa

from cutwatch.bus.codec import decode, encode
from cutwatch.method.records import Program
from cutwatch.store.database import insert_new
from cutwatch.store.tables import programs


def add(connection: sa.Connection, program: Program) -> None:
    """The same content can plan differently, as when a subprogram is edited; the latest counts."""
    record = encode(program)
    if not insert_new(connection, programs, digest=program.digest, record=record):
        changed = sa.update(programs).filter_by(digest=program.digest)
        connection.execute(
            changed.where(programs.c.record != record).values(record=record, published=False)
        )


def select(connection: sa.Connection, *conditions: Any) -> list[Program]:
    return [
        decode(record, Program)
        for record in connection.scalars(sa.select(programs.c.record).where(*conditions))
    ]
