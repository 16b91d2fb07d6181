"""A list as one JSON parameter of a statement, whose text then does not depend on its length.

Such a statement is compiled and prepared once. One with a parameter for each value is rendered,
parsed and planned anew every time, which costs more than running it.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import pydantic_core
import sqlalchemy as sa
from sqlalchemy.ext.compiler import compiles
from sqlalchemy.sql.compiler import SQLCompiler
from sqlalchemy.sql.functions import FunctionElement

from cutwatch.store.sql.tables.packed_json import PackedJson, pack_json

_BINARY = (sa.LargeBinary, PackedJson)


def dump_json(plain: object) -> str:
    """In ASCII, which is how `renaming` looks for a name."""
    text = pydantic_core.to_json(plain).decode()
    # Escaping takes twice as long, even if there is nothing to escape.
    return text if text.isascii() else pydantic_core.to_json(plain, ensure_ascii=True).decode()


class _List(sa.TypeDecorator[Iterable[Any]]):
    impl = sa.Text
    cache_ok = True

    def process_bind_param(self, value: Iterable[Any] | None, _: sa.Dialect) -> str:
        return dump_json(list(value or ()))


class _Among(FunctionElement[Any]):
    inherit_cache = True


def among(column: sa.ColumnElement[str], parameter: str) -> sa.ColumnElement[bool]:
    """Whether a text column has one of the values that the parameter lists."""
    return _Among(column, sa.bindparam(parameter, type_=_List)).as_comparison(1, 2)


@compiles(_Among)
def _among(element: _Among, compiler: SQLCompiler, **options: Any) -> str:
    column, values = (compiler.process(each, **options) for each in element.clauses)
    if compiler.dialect.name == "sqlite":
        return f"{column} IN (SELECT value FROM json_each({values}))"
    return f"{column} = ANY(ARRAY(SELECT json_array_elements_text(CAST({values} AS json))))"


def listed_rows(dialect: str, *columns: sa.ColumnClause[Any]) -> sa.Subquery:
    """The dicts that the parameter `listed` lists, as a table with these columns.

    On SQLite, only text and numbers come through as they were. On PostgreSQL any value does, once
    `listable` has spelled out those that are bytes.
    """
    given = sa.bindparam("listed", type_=_List)
    if dialect == "sqlite":
        row = sa.func.json_each(given).table_valued("value").c.value
        values = (sa.func.json_extract(row, f"$.{x.name}").label(x.name) for x in columns)
        return sa.select(*values).subquery()
    in_hex = {x.name for x in columns if isinstance(x.type, _BINARY)}
    typed = (sa.column(x.name, sa.Text if x.name in in_hex else x.type) for x in columns)
    found = sa.func.json_to_recordset(sa.cast(given, sa.JSON)).table_valued(*typed)
    return sa.select(
        *(
            sa.func.decode(x, "hex").label(x.name) if x.name in in_hex else x
            for x in found.render_derived(with_types=True).c
        )
    ).subquery()


def listable(table: sa.Table, rows: Sequence[dict[str, Any]]) -> Sequence[dict[str, Any]]:
    """A table's rows, with what it stores as bytes in hexadecimal."""
    for name in (name for name in rows[0] if isinstance(table.c[name].type, _BINARY)):
        packs = isinstance(table.c[name].type, PackedJson)
        stored = (pack_json(row[name]) if packs else row[name] for row in rows)
        rows = [
            row | {name: x if x is None else x.hex()} for row, x in zip(rows, stored, strict=True)
        ]
    return rows
