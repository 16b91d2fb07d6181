"""Rename or remove a machine: in Kafka, the database, the settings file and Redis."""

import logging
from dataclasses import dataclass

import sqlalchemy as sa

from cutwatch.alarms.life_cycle import check_author
from cutwatch.bus.addresses import find_addresses, up_is_running
from cutwatch.errors import InputError, NotFoundError, ServerError
from cutwatch.jobs.recompute.gains import update_gains
from cutwatch.jobs.recompute.publish import tell_monitors
from cutwatch.model.changes import Author, ChangeKind
from cutwatch.model.names import check_name
from cutwatch.processors.housekeeping.retirement import (
    forget_reactions,
    partitions_of_state,
    retire,
)
from cutwatch.settings import FILE_NAME, Settings
from cutwatch.settings.machine_entries import rewrite_machine
from cutwatch.store.sql import tables
from cutwatch.store.sql.archive import changes
from cutwatch.store.sql.database import Database
from cutwatch.store.sql.housekeeping import removal, renaming
from cutwatch.store.sql.housekeeping.belongings import is_known
from cutwatch.store.sql.reactions import steps

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Tidied:
    """A machine that was renamed or removed."""

    machine: str
    was: str
    settings_changed: bool
    # What was done and what is left to do, for people.
    message: str


def rename_machine(
    settings: Settings, database: Database, old: str, new: str, author: Author
) -> Tidied:
    old, new = check_name("machine", old), check_name("new name", new)
    with database.read() as connection:
        _need_renameable(connection, settings, old, new)
    _let_go(settings, database, old, author)
    with database.write() as connection:
        removal.hold_for_housekeeping(connection, old)
        _need_renameable(connection, settings, old, new)
        renaming.rename(connection, old, new)
        changes.record(connection, author, ChangeKind.RENAMED, new, old=old)
        # Last, as only the database can be rolled back.
        edited = rewrite_machine(settings.home, old, new)
    message = f"{old} is now {new}. Whatever still sends as {old} would be a new machine."
    return _finish(settings, database, new, old, message, edited)


def remove_machine(settings: Settings, database: Database, name: str, author: Author) -> Tidied:
    """All that stays of it is the record of its removal."""
    name = check_name("machine", name)
    _let_go(settings, database, name, author)
    with database.write() as connection:
        removed = removal.remove_machine(connection, name)
        changes.record(connection, author, ChangeKind.REMOVED, name)
        edited = rewrite_machine(settings.home, name, None)
    counted = (tables.operations, tables.cuts, tables.alarms)
    lost = ", ".join(f"{removed[table.name]} {table.name[:-1]}(s)" for table in counted)
    return _finish(settings, database, name, name, f"Removed {name}, with {lost}.", edited)


def _need_renameable(connection: sa.Connection, settings: Settings, old: str, new: str) -> None:
    if old == new:
        raise InputError(f"{old} has that name already")
    if is_known(connection, new):
        raise InputError(f"the plant has a machine {new!r} already: remove or rename that first")
    if steps.select(connection, steps.IS_HELD, steps.column.machine == old):
        raise InputError(f"a reaction holds {old} under this name: reset it first")
    if {old, new} <= settings.machines.keys():
        raise InputError(f"{settings.home / FILE_NAME}: it has an entry for {new!r} already")


def _let_go(settings: Settings, database: Database, name: str, author: Author) -> None:
    """Raises InputError unless the plant has the machine, and nothing goes on under its name."""
    check_author(author.who, author.why)
    entry = settings.machines.get(name)
    if entry and (entry.adapter or entry.reaction) and up_is_running(settings):
        raise InputError(f"`cutwatch up` is connected to {name} under this name: stop it first")
    monitored = False
    if kafka := find_addresses(settings).kafka:
        try:
            partitions = partitions_of_state(kafka)
        except ServerError as error:
            log.warning("monitors are not told, and may go on listing %s: %s", name, error)
        else:
            monitored = bool(partitions) and retire(kafka, name, partitions)
    with database.read() as connection:
        if not (monitored or name in settings.machines or is_known(connection, name)):
            raise NotFoundError(f"the plant has no machine {name!r}: see `cutwatch machines`")


def _finish(
    settings: Settings, database: Database, name: str, was: str, message: str, edited: bool
) -> Tidied:
    update_gains(database)
    tell_monitors(settings, database)
    # Only now, as a machine that stays must keep its stop.
    if kafka := find_addresses(settings).kafka:
        try:
            forget_reactions(kafka, was)
        except ServerError as error:
            message += f" Any action that Kafka holds for {was} stays until a reset: {error}."
    if edited:
        message += f" {FILE_NAME} is changed too: restart any role that is running."
    return Tidied(machine=name, was=was, settings_changed=edited, message=message)
