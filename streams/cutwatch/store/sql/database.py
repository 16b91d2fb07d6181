"""Open the plant's database, migrate it, and run transactions on it."""

import math
import select
import sqlite3
import time
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from functools import cache
from pathlib import Path
from typing import Any, TypeVar

import pydantic_core
import sqlalchemy as sa
from sqlalchemy.dialects import postgresql, sqlite

from cutwatch.bus.codec import adapter
from cutwatch.errors import InputError, ServerError
from cutwatch.settings import Settings, make_home
from cutwatch.settings.security import DatabaseAccess
from cutwatch.store.sql.lists import dump_json, listable, listed_rows
from cutwatch.telemetry.retry import Backoff, retrying

Record = TypeVar("Record")

# The newest migration. Knowing it here spares every command the import of Alembic.
REVISION = "0016"
FILE_NAME = "cutwatch.db"
# The key of the PostgreSQL lock under which one process migrates: "cut" in ASCII.
MIGRATION_LOCK = 0x637574
# How long a writer waits for SQLite's lock: longer than any transaction of ours.
BUSY_S = 60.0
# A connection that was unused for longer may have been dropped without a word.
RESTED_S = 10.0
# PostgreSQL's class of errors for a value past one of its limits, such as a key too long to index.
TOO_LARGE = "54"
# The default compression gains nothing on samples, and takes most of the time that storing does.
PREFER_LZ4 = (
    "SELECT set_config(name, 'lz4', false) FROM pg_settings"
    " WHERE name = 'default_toast_compression' AND 'lz4' = ANY(enumvals)"
)
_JSON: dict[str, Any] = {"json_serializer": dump_json, "json_deserializer": pydantic_core.from_json}


class Database(AbstractContextManager["Database"]):
    def __init__(self, settings: Settings, *, create: bool = True) -> None:
        """With `create` off, a missing embedded database is taken as empty, and left missing."""
        try:
            url = sa.make_url(settings.servers.database or "sqlite://")
        except (sa.exc.ArgumentError, ValueError):
            raise InputError("the database setting is not a valid URL") from None
        path = settings.home / FILE_NAME
        if not settings.servers.database and (create or path.exists()):
            make_home(settings.home)
            url = url.set(database=str(path))
        self._name = url.difference_update_query(["password"]).render_as_string(hide_password=True)
        embedded = url.get_backend_name() == "sqlite"
        on_disk = embedded and url.database not in (None, "", ":memory:")
        self.file = Path(str(url.database)) if on_disk else None
        self.engine = _sqlite(url) if embedded else _postgresql(url, settings.security.database)
        with self.read() as connection:
            revision = _revision(connection)
        if revision != REVISION:
            self._migrate()

    @contextmanager
    def read(self) -> Iterator[sa.Connection]:
        with self._explained(), self.engine.connect() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[sa.Connection]:
        """One transaction, committed unless the block raises."""
        with self._explained(), self.engine.begin() as connection:
            # Taking SQLite's lock first makes a second writer wait, where it would otherwise fail.
            embedded = connection.dialect.name == "sqlite"
            connection.exec_driver_sql("BEGIN IMMEDIATE" if embedded else "BEGIN")
            yield connection

    def __exit__(self, *_: object) -> None:
        self.engine.dispose()

    @contextmanager
    def _explained(self) -> Iterator[None]:
        try:
            yield
        except (sa.exc.DataError, sa.exc.IntegrityError):
            raise
        except sa.exc.DBAPIError as error:
            # The data is at fault, so waiting would not help.
            if str(getattr(error.orig, "sqlstate", "")).startswith(TOO_LARGE):
                raise
            cause = str(error.orig).strip().partition("\n")[0]
            # SQLite says no more than this when it has no room for its index of the log.
            if self.file and cause == "disk I/O error":
                cause += "; is its disk full?"
            raise ServerError(f"the database {self._name}: {cause}") from None

    def _migrate(self) -> None:
        from alembic import command
        from alembic.config import Config
        from alembic.util import CommandError

        from cutwatch.store.sql.housekeeping.renaming import tidy_stored_names

        config = Config()
        config.set_main_option("script_location", "cutwatch.store.sql:migrations")
        with self.write() as connection:
            if connection.dialect.name == "postgresql":
                connection.execute(sa.select(sa.func.pg_advisory_xact_lock(MIGRATION_LOCK)))
            config.attributes["connection"] = connection
            try:
                command.upgrade(config, "head")
            except CommandError as error:
                raise ServerError(
                    f"the database {self._name} is from a newer cutwatch: {error}"
                ) from None
            # It works on the tables as they are today, so it can be no migration.
            tidy_stored_names(connection)


def insert_new(connection: sa.Connection, table: sa.Table, **values: Any) -> bool:
    """Insert a row unless its key is taken; true if it was new."""
    return bool(insert_all_new(connection, table, [values]))


def insert_all_new(
    connection: sa.Connection, table: sa.Table, rows: Sequence[dict[str, Any]]
) -> set[Any]:
    """Insert the rows whose keys are free, in order. Returns the first column of those keys."""
    return set(_insert(connection, table, rows).scalars()) if rows else set()


def put_all(
    connection: sa.Connection, table: sa.Table, rows: Sequence[dict[str, Any]], *columns: str
) -> None:
    """Insert the rows, whose keys differ. Where one is taken, only these columns are replaced."""
    if rows:
        _insert(connection, table, rows, *columns)


def upsert(dialect: str, table: sa.Table) -> sqlite.Insert | postgresql.Insert:
    """An insert that can be told what to do where a key is taken."""
    return sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)


def _insert(
    connection: sa.Connection, table: sa.Table, rows: Sequence[dict[str, Any]], *replaced: str
) -> sa.CursorResult[Any]:
    dialect = connection.dialect.name
    if dialect == "sqlite":
        return connection.execute(_insertion(dialect, table, (), replaced), rows)
    statement = _insertion(dialect, table, tuple(rows[0]), replaced)
    return connection.execute(statement, {"listed": listable(table, rows)})


@cache
def _insertion(
    dialect: str, table: sa.Table, listed: tuple[str, ...], replaced: tuple[str, ...]
) -> Any:
    insert = upsert(dialect, table)
    if listed:
        rows = listed_rows(dialect, *(table.c[name] for name in listed))
        insert = insert.from_select(listed, sa.select(rows))
    if not replaced:
        return insert.on_conflict_do_nothing().returning(*table.primary_key)
    change = {column: insert.excluded[column] for column in replaced}
    return insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=change)


def to_json(record: object) -> Any:
    kind: type[Any] = type(record)
    return adapter(kind).dump_python(record, mode="json", exclude_computed_fields=True)


def from_json(kind: type[Record], plain: Any) -> Record:
    record: Record = adapter(kind).validate_python(plain)
    return record


def _revision(connection: sa.Connection) -> str | None:
    if not sa.inspect(connection).has_table("alembic_version"):
        return None
    return connection.exec_driver_sql("SELECT version_num FROM alembic_version").scalar()


def _postgresql(url: sa.URL, access: DatabaseAccess) -> sa.Engine:
    engine = sa.create_engine(
        url.set(drivername="postgresql+psycopg"),
        # A read needs no transaction, whose rollback would drop every prepared statement.
        connect_args={"connect_timeout": 10, "autocommit": True, **access.libpq()},
        **_JSON,
    )

    @sa.event.listens_for(engine, "connect")
    def prepare(connection: Any, _: object) -> None:
        connection.execute(PREFER_LZ4)

    @sa.event.listens_for(engine, "checkout")
    def check(connection: Any, record: Any, _: object) -> None:
        """As `pool_pre_ping`, but one in steady use is pinged only if the server has spoken."""
        used, record.info["used"] = record.info.get("used", math.inf), time.monotonic()
        watch = select.poll()
        watch.register(connection, select.POLLIN)
        if time.monotonic() - used > RESTED_S or watch.poll(0):
            try:
                connection.execute(";")
            except engine.dialect.loaded_dbapi.OperationalError as error:
                raise sa.exc.InvalidatePoolError from error

    return engine


def _sqlite(url: sa.URL) -> sa.Engine:
    engine = sa.create_engine(url, connect_args={"timeout": BUSY_S}, **_JSON)

    @sa.event.listens_for(engine, "connect")
    def prepare(connection: sqlite3.Connection, _: object) -> None:
        connection.isolation_level = None
        connection.execute("PRAGMA foreign_keys = ON")
        # With a write-ahead log, readers never wait for a writer. Switching to it ignores the
        # busy timeout, so processes that create the file at once must take turns.
        in_turn = retrying(_is_busy, Backoff(0.01, 0.05), within_s=BUSY_S)(connection.execute)
        in_turn("PRAGMA journal_mode = WAL")

    return engine


def _is_busy(error: BaseException) -> bool:
    return getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_BUSY
