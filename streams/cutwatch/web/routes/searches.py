"""Search by a piece of a name, in any letter case."""

from typing import Annotated

from fastapi import Query

from cutwatch.model.names import LONGEST_NAME, name_key
from cutwatch.store.sql.archive import part_names
from cutwatch.store.sql.archive.part_names import PartSearch
from cutwatch.web.services import Services

Piece = Annotated[str | None, Query(max_length=LONGEST_NAME)]


def machines_containing(services: Services, text: str | None) -> list[str]:
    """For a filter, which is empty only if nothing is sought."""
    if not (text and (key := name_key(text))):
        return []
    return [name for name in services.board.names() if key in str(name_key(name))] or [text]


def parts_containing(services: Services, text: str | None) -> PartSearch | None:
    if not (text and name_key(text)):
        return None
    with services.database.read() as connection:
        return part_names.search(connection, text)
