"""A limits file is a backup of one machine's calibration and references, and opens as one does."""

import os
from pathlib import Path

import sqlalchemy as sa

from cutwatch.admin.backup import opened, written
from cutwatch.bus.codec import MessageError
from cutwatch.errors import InputError, NotFoundError
from cutwatch.model.changes import Author, ChangeKind
from cutwatch.model.names import check_name
from cutwatch.settings import Settings
from cutwatch.store.sql.archive import changes, machines
from cutwatch.store.sql.copying import hold_still
from cutwatch.store.sql.database import Database
from cutwatch.store.sql.housekeeping.moving import Moved, copy_machine
from cutwatch.store.sql.housekeeping.renaming import rename

# SQLite's application id, which tells a limits file from any other, and where its header has that.
MARK, MARK_AT = b"cwlm", 68


def export_limits(settings: Settings, path: Path, machine: str) -> Moved:
    """Safe while the plant runs. It overwrites only an earlier limits file."""
    if os.path.lexists(path) and not _may_overwrite(path):
        raise InputError(f"{path}: it exists already, and is no limits file to overwrite")
    with Database(settings, create=False) as plant, plant.read() as source:
        hold_still(source)
        if not (known := machines.find(source, check_name("machine", machine))):
            raise NotFoundError(f"the plant has no machine {machine!r}: see `cutwatch machines`")
        with written(path) as target:
            target.exec_driver_sql(f"PRAGMA application_id = {int.from_bytes(MARK)}")
            moved = copy_machine(source, target, known)
            if not (moved.drives or moved.operations):
                raise InputError(f"{known.name} has no calibration and no references to export")
    return moved


def import_limits(
    settings: Settings, path: Path, author: Author, machine: str | None = None
) -> list[Moved]:
    """All or nothing. `machine` is the name to give the file's. Recompute afterwards."""
    with opened(path, "limits file") as file, file.write() as source:
        try:
            if machine is not None:
                _rename_only_machine(source, check_name("machine", machine))
            offered = machines.every(source)
            with Database(settings) as plant, plant.write() as target:
                moved = [copy_machine(source, target, each) for each in offered]
                for each in (x for x in moved if x.drives or x.operations):
                    count = len(each.operations)
                    changes.record(target, author, ChangeKind.IMPORTED, each.machine, count=count)
        except (sa.exc.StatementError, ValueError, MessageError) as error:
            cause = str(getattr(error, "orig", error)).partition("\n")[0]
            raise InputError(f"{path}: it cannot be imported: {cause}") from None
    return moved


def _rename_only_machine(source: sa.Connection, name: str) -> None:
    if len(held := machines.every(source)) != 1:
        raise InputError(f"it holds {len(held)} machines, which cannot share one name")
    if held[0].name != name:
        rename(source, held[0].name, name)


def _may_overwrite(path: Path) -> bool:
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    with path.open("rb") as file:
        header = file.read(MARK_AT + len(MARK))
    return not header or header[MARK_AT:] == MARK
