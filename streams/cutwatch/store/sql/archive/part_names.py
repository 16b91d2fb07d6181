"""Find parts by a piece of their name, in any letter case, without reading their cuts."""

from collections.abc import Iterable
from dataclasses import dataclass

import sqlalchemy as sa

from cutwatch.model.names import name_key
from cutwatch.store.sql.database import insert_all_new
from cutwatch.store.sql.tables import cuts, part_names

# Up to so many parts, all their cuts are read. With more, the newest cuts are gone through.
FEW = 100


@dataclass(frozen=True)
class PartSearch:
    key: str
    # All the parts that it finds; None if they are many.
    few: tuple[str, ...] | None

    def finds(self, part: sa.ColumnElement[str]) -> sa.ColumnElement[bool]:
        if self.few is not None:
            return part.in_(self.few)
        return sa.exists().where(part_names.c.part == part, _holds(self.key))

    def matches(self, part: str) -> bool:
        return self.key in (name_key(part) or "")


def search(connection: sa.Connection, text: str) -> PartSearch:
    key = name_key(text) or ""
    found = connection.scalars(sa.select(part_names.c.part).where(_holds(key)).limit(FEW + 1)).all()
    # A part's alarm is archived before its first cut is.
    return PartSearch(key, (*found, text) if len(found) <= FEW else None)


def is_known(connection: sa.Connection, part: str) -> bool:
    return bool(connection.scalar(sa.select(sa.exists().where(part_names.c.part == part))))


def add(connection: sa.Connection, parts: Iterable[str | None]) -> None:
    # In order, or two workers with the same parts could deadlock.
    rows = [{"part": part, "key": name_key(part)} for part in sorted(set(filter(None, parts)))]
    insert_all_new(connection, part_names, rows)


def forget_uncut(connection: sa.Connection, parts: Iterable[str | None]) -> None:
    uncut = ~sa.exists().where(cuts.c.part == part_names.c.part)
    connection.execute(sa.delete(part_names).where(part_names.c.part.in_(set(parts)), uncut))


def _holds(key: str) -> sa.ColumnElement[bool]:
    return part_names.c.key.contains(key, autoescape=True)
