"""The commands that rename and remove machines, and move their limits between plants."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from cutwatch.cli.common import NAME, common_options, settings, wants_json
from cutwatch.cli.output import print_json, printable, progress, tell
from cutwatch.cli.records.plant import machines
from cutwatch.cli.signing import author, signed

if TYPE_CHECKING:
    from cutwatch.processors.housekeeping.machines import Tidied
    from cutwatch.store.sql.housekeeping.moving import Moved

FILE = click.Path(dir_okay=False, path_type=Path)


@machines.command()
@click.argument("old", type=NAME)
@click.argument("new", type=NAME)
@signed
def rename(old: str, new: str, who: str | None, why: str | None) -> None:
    """Rename a machine, with its limits, cuts, alarms, tools and settings."""
    from cutwatch.processors.housekeeping.machines import rename_machine
    from cutwatch.store.sql.database import Database

    with Database(plant := settings(), create=False) as database:
        _print(rename_machine(plant, database, old, new, author(who, why)))


@machines.command()
@click.argument("machine", metavar="ID", type=NAME)
@click.option("--yes", is_flag=True, help="Do it. It cannot be undone.")
@signed
def remove(machine: str, yes: bool, who: str | None, why: str | None) -> None:
    """Remove a machine, with its limits, cuts, alarms, tools and settings."""
    if not yes:
        loses = f"This would remove {machine} with its limits, cuts and alarms, for good"
        raise click.UsageError(printable(f"{loses}. Add --yes to do it."))
    from cutwatch.processors.housekeeping.machines import remove_machine
    from cutwatch.store.sql.database import Database

    with Database(plant := settings(), create=False) as database:
        _print(remove_machine(plant, database, machine, author(who, why)))


@click.group()
@common_options
def limits() -> None:
    """Move a machine's calibration, references and limits to another plant."""


@limits.command("export")
@click.argument("file", type=FILE)
@click.option("--machine", metavar="ID", type=NAME, required=True, help="Whose limits.")
@common_options
def export_file(file: Path, machine: str) -> None:
    """Write a machine's calibration and references to FILE."""
    from cutwatch.admin.limit_files import export_limits

    moved = export_limits(settings(), file, machine)
    _print_moved(moved, f"Wrote {moved.contents} of {moved.machine} to {file}.")


@limits.command("import")
@click.argument("file", type=FILE)
@click.option("--machine", metavar="ID", type=NAME, help="Its name here. [default: as in FILE]")
@signed
def import_file(file: Path, machine: str | None, who: str | None, why: str | None) -> None:
    """Take in FILE, and prove its limits here. The plant keeps all that it has."""
    from cutwatch.admin.limit_files import import_limits
    from cutwatch.jobs.plant import OfflinePlant

    imported = import_limits(plant := settings(), file, author(who, why), machine)
    OfflinePlant(plant).recompute(lambda names: progress(names, "Building limits"))
    for moved in imported:
        _print_moved(moved, moved.as_imported)
    if not imported:
        tell(printable(f"{file} holds no machine."))


def _print(done: "Tidied") -> None:
    if wants_json():
        print_json(vars(done))
    tell(printable(done.message))


def _print_moved(moved: "Moved", text: str) -> None:
    if wants_json():
        print_json(vars(moved))
    tell(printable(text))


COMMANDS = (limits,)
