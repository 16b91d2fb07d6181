"""How each machine's uploaded files were last read, so that nobody is asked twice."""

from dataclasses import dataclass
from typing import Literal

import sqlalchemy as sa

from cutwatch.store.sql.database import from_json, put_all, to_json
from cutwatch.store.sql.tables import column_choices


@dataclass(frozen=True, kw_only=True)
class ColumnChoice:
    map: dict[str, str]
    time_unit: Literal["s", "ms", "us"] | None
    # As it was typed; empty where the file has its times.
    period: str


def remember(
    connection: sa.Connection, machine: str, choice: ColumnChoice, names: list[str]
) -> None:
    """`names` are those of all the file's columns. The choice is for files that have the same."""
    record = {"names": names, "choice": to_json(choice)}
    put_all(connection, column_choices, [{"machine": machine, "record": record}], "record")


def recall(connection: sa.Connection, machine: str, names: list[str]) -> ColumnChoice | None:
    record = connection.scalar(sa.select(column_choices.c.record).filter_by(machine=machine))
    fits = record and record["names"] == names
    return from_json(ColumnChoice, record["choice"]) if fits else None
