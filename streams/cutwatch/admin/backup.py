"""A backup is a SQLite database with cutwatch's own tables, whichever kind the plant has.

So any SQLite tool opens one, and the migrations that upgrade a plant upgrade its backups too.
"""

import os
import shutil
import sqlite3
import tempfile
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import sqlalchemy as sa

from cutwatch.bus.addresses import hold_home
from cutwatch.errors import InputError, ServerError
from cutwatch.settings import Settings
from cutwatch.store.sql.copying import copy_all, holds_data
from cutwatch.store.sql.database import FILE_NAME, Database
from cutwatch.store.sql.ledger import ledger_heads

Advance = Callable[[int], None]


def back_up(settings: Settings, path: Path, advance: Advance = lambda _: None) -> dict[str, int]:
    """Safe while the plant runs. The file appears whole or not at all, for its owner only."""
    if os.path.lexists(path):
        raise InputError(f"{path}: it exists already, and a backup overwrites nothing")
    if not (settings.servers.database or (settings.home / FILE_NAME).exists()):
        raise InputError(f"{settings.home}: there is no plant here to back up")
    with Database(settings) as source, written(path) as connection:
        return copy_all(source, connection, advance)


@contextmanager
def written(path: Path) -> Iterator[sa.Connection]:
    """An empty database, which becomes this file if the block succeeds."""
    with _scratch(path.parent, path) as scratch:
        with Database(scratch) as copy, copy.write() as connection:
            yield connection
        draft = scratch.home / FILE_NAME
        with closing(sqlite3.connect(draft)) as connection_to_file:
            # One file, which can then be read where nothing can be written.
            connection_to_file.execute("PRAGMA journal_mode = DELETE")
        draft.chmod(0o600)
        draft.replace(path)


@contextmanager
def opened(path: Path, what: str, within: Path | None = None) -> Iterator[Database]:
    """A migrated copy of the file, made `within` a folder. The file itself is never changed."""
    with _scratch(within, path) as scratch:
        shutil.copyfile(path, scratch.home / FILE_NAME)
        _check(scratch.home / FILE_NAME, path, what)
        try:
            source = Database(scratch)
        except ServerError:
            raise InputError(f"{path}: this {what} is from a newer cutwatch") from None
        with source:
            yield source


def restore(
    settings: Settings, path: Path, *, replace: bool = False, advance: Advance = lambda _: None
) -> dict[str, int]:
    """All or nothing."""
    with (
        hold_home(settings),
        opened(path, "backup", settings.home) as source,
        Database(settings) as target,
        target.write() as connection,
    ):
        if holds_data(connection) and not replace:
            raise InputError("the plant's database is not empty; --replace discards what it has")
        replaced = ledger_heads.rounds(connection).get(None)
        try:
            counts = copy_all(source, connection, advance)
        except (sa.exc.StatementError, ValueError) as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise InputError(f"{path}: a row cannot be restored: {cause}") from None
        ledger_heads.note_restore(connection, replaced)
    return counts


@contextmanager
def _scratch(parent: Path | None, about: Path) -> Iterator[Settings]:
    """A plant that lasts for the block. /tmp is often too small for a whole one."""
    try:
        with tempfile.TemporaryDirectory(prefix=".cutwatch-", dir=parent) as folder:
            yield Settings(home=Path(folder).absolute())
    except OSError as error:
        raise InputError(f"{about}: {error.strerror or error}") from None


def _check(copy: Path, named: Path, what: str) -> None:
    try:
        with closing(sqlite3.connect(copy)) as connection:
            [verdict] = connection.execute("PRAGMA integrity_check(1)").fetchone()
            connection.execute("SELECT version_num, head FROM alembic_version, limit_cache")
    except sqlite3.Error as error:
        verdict = str(error)
    if verdict != "ok":
        raise InputError(f"{named}: not a cutwatch {what}, or a damaged one: {verdict}")
