"""Give a machine another name, in every table. Its cuts, alarms and operations keep their ids."""

import json
from dataclasses import replace
from itertools import count

import sqlalchemy as sa

from cutwatch.bus.codec import decode, encode
from cutwatch.limits.naming.operations import scope_of
from cutwatch.model.context import Context
from cutwatch.model.limits import Limits
from cutwatch.model.names import LONGEST_NAME, tidy_name
from cutwatch.model.program import Feature
from cutwatch.store.sql import tables
from cutwatch.store.sql.copying import BATCH
from cutwatch.store.sql.database import from_json, insert_all_new
from cutwatch.store.sql.housekeeping.belongings import naming_tables, owned_by
from cutwatch.store.sql.housekeeping.removal import hold_for_housekeeping

# How a JSON record names its machine, with and without the space that Python writes.
_IN_JSON = ('"machine": {}', '"machine":{}', '"source_machines": [{}]', '"source_machines":[{}]')


def rename(connection: sa.Connection, old: str, new: str) -> None:
    """No table may hold the new name yet."""
    hold_for_housekeeping(connection, old)
    referred = {key.column for table in tables.metadata.sorted_tables for key in table.foreign_keys}
    # A row that others refer to by the name is copied first, and goes once they have moved.
    for table, column in naming_tables():
        if column in referred:
            values = (sa.literal(new) if each is column else each for each in table.c)
            copies = sa.select(*values).where(column == old)
            connection.execute(sa.insert(table).from_select(list(table.c), copies))
        else:
            connection.execute(sa.update(table).where(column == old).values({column: new}))
    for table, column in reversed(naming_tables()):
        if column in referred:
            connection.execute(sa.delete(table).where(column == old))
    for table in tables.metadata.sorted_tables:
        _rename_in_records(connection, table, old, new)
    _rename_in_cuts(connection, old, new)
    refile(connection, tables.operations.c.machine == new)


def refile(connection: sa.Connection, *conditions: sa.ColumnElement[bool]) -> None:
    """Give these operations' limits the machine and the scope that their names now make."""
    operations, versions = tables.operations, tables.limit_versions
    query = sa.select(*operations.c["id", "machine", "context", "feature"]).where(*conditions)
    for name, machine, context, feature in connection.execute(query).all():
        planned = from_json(Feature, feature) if feature else None
        scope = scope_of(machine, from_json(Context, context), planned)
        connection.execute(sa.update(operations).filter_by(id=name).values(scope=scope))
        stored = sa.select(versions.c.version, versions.c.record).filter_by(operation=name)
        for version, record in connection.execute(stored).all():
            limits = replace(decode(record, Limits), machine=machine, scope=scope)
            own = sa.update(versions).filter_by(version=version)
            connection.execute(own.values(record=encode(limits)))


def tidy_stored_names(connection: sa.Connection) -> None:
    """Earlier releases kept names as they were typed. "A1 " becomes A1, or beside it "A1 (2)"."""
    stored = {
        name
        for _, column in naming_tables()
        for name in connection.scalars(sa.select(column).where(column.is_not(None)).distinct())
    }
    for old in sorted(name for name in stored if name != tidy_name(name)):
        tidy = tidy_name(old) or "unnamed"
        numbered = (f"{tidy[: LONGEST_NAME - 10]} ({number})" for number in count(2))
        new = next(name for name in numbered if name not in stored) if tidy in stored else tidy
        rename(connection, old, new)
        stored.add(new)
    for table in (each for each in tables.metadata.sorted_tables if "part" in each.c):
        _tidy_parts(connection, table)
    # Only a name beyond ASCII has a scope that depended on its Unicode form.
    column = tables.operations.c
    for name, *named in connection.execute(sa.select(*column["id", "tool", "material"])).all():
        if not "".join(filter(None, named)).isascii():
            refile(connection, column.id == name)
            connection.execute(sa.update(tables.limit_cache).values(head=""))


def _tidy_parts(connection: sa.Connection, table: sa.Table) -> None:
    part = table.c.part
    stored = connection.scalars(sa.select(part).where(part.is_not(None)).distinct()).all()
    for old in (name for name in stored if name != tidy_name(name)):
        if part.primary_key:
            # The tidy name may have its row already.
            rows = connection.execute(sa.select(table).where(part == old)).mappings()
            insert_all_new(connection, table, [{**row, "part": tidy_name(old)} for row in rows])
            connection.execute(sa.delete(table).where(part == old))
        else:
            connection.execute(sa.update(table).where(part == old).values(part=tidy_name(old)))


def _rename_in_cuts(connection: sa.Connection, old: str, new: str) -> None:
    """Their records are compressed, so SQL cannot do it."""
    column = tables.cuts.c
    change = sa.update(tables.cuts).where(column.id == sa.bindparam("cut"))
    query = sa.select(column.id, column.record).filter_by(machine=new)
    for page in connection.execute(query.execution_options(yield_per=BATCH)).partitions():
        changed = []
        for name, record in page:
            sources = [new if each == old else each for each in record["source_machines"]]
            named = {"machine": new, "source_machines": sources}
            changed.append({"cut": name, "record": record | named})
        connection.execute(change, changed)


def _rename_in_records(connection: sa.Connection, table: sa.Table, old: str, new: str) -> None:
    """As text, so that no row leaves the database. Quotes within a value never match: they are
    escaped.
    """
    if "record" not in table.c or not isinstance(table.c.record.type, sa.JSON):
        return
    text: sa.ColumnElement[str] = sa.cast(table.c.record, sa.Text)
    for form in _IN_JSON:
        text = sa.func.replace(text, form.format(json.dumps(old)), form.format(json.dumps(new)))
    # SQLite keeps JSON as text, and would take a cast to it for one to a number.
    record = text if connection.dialect.name == "sqlite" else sa.cast(text, sa.JSON)
    for owned in owned_by(table, new):
        named = sa.cast(table.c.record, sa.Text).contains(json.dumps(old), autoescape=True)
        connection.execute(sa.update(table).where(owned, named).values(record=record))
