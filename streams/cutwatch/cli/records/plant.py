"""The commands that show or set what a plant has stored."""

from collections.abc import Iterator, Sequence
from textwrap import fill
from typing import TYPE_CHECKING

import click

from cutwatch.cli.common import Number, common_options, settings, wants_json
from cutwatch.cli.output import print_json, print_table, tell

if TYPE_CHECKING:
    from cutwatch.store.sql.archive.operations import Operation

NOTE_COLUMNS = 100


@click.command()
@click.option("--machine", metavar="ID", help="Only this machine's.")
@common_options
def operations(machine: str | None) -> None:
    """List the operations that limits are kept for, and what each is proved to see."""
    from cutwatch.store.sql import tables
    from cutwatch.store.sql.archive import operations
    from cutwatch.store.sql.database import Database

    with Database(settings(), create=False) as database, database.read() as connection:
        only = [tables.operations.c.machine == machine] if machine else []
        print_operations(operations.select(connection, *only))


def print_operations(found: Sequence["Operation"]) -> None:
    if wants_json():
        from cutwatch.store.sql.database import to_json

        for operation in found:
            names = {
                name: getattr(operation.context, name) for name in ("program", "tool", "material")
            }
            print_json(
                {key: value for key, value in to_json(operation).items() if key != "context"}
                | names
            )
        return
    header = ("Operation", "Machine", "Program", "Tool", "Material", "Cut", "State", "Limits")
    rows = [
        (
            each.id,
            each.machine,
            each.context.program,
            each.context.tool,
            each.context.material,
            _beginning(each),
            each.state,
            _limits(each),
        )
        for each in found
    ]
    print_table(header, rows)
    notes = [(each, note) for each in found for note in _notes(each)]
    if notes:
        tell("\nWhat their limits are proved to see:")
    for each, note in notes:
        name = " ".join(filter(None, (each.id, each.context.tool)))
        tell(fill(f"{name}: {note}", NOTE_COLUMNS, subsequent_indent=" " * (len(each.id) + 1)))


def _notes(operation: "Operation") -> Iterator[str]:
    if operation.sees:
        yield operation.sees
    if operation.held:
        yield f"{operation.held} cut(s) called good would cost that: decide in the console"
    if operation.failure:
        yield f"not rebuilt: {operation.failure}"


def _limits(operation: "Operation") -> str:
    from cutwatch.model.limits import FEWEST_TO_ALARM

    if operation.state == "learning":
        return f"{operation.candidates} good cut(s) so far"
    few = ": too few to alarm" if operation.reference_count < FEWEST_TO_ALARM else ""
    return f"version {operation.limit_version}, {operation.reference_count} reference(s){few}"


def _beginning(operation: "Operation") -> str:
    if feature := operation.feature:
        return f"{feature.kind}, line {feature.line}"
    signature = operation.signature
    speed = f"{signature.speed_rpm:.0f} rpm"
    if not operation.context.by_path:
        return speed
    axes = zip("xyz", signature.start, strict=True)
    place = " ".join(f"{a.upper()}{v:.1f}" for a, v in axes if a in operation.context.signals)
    return f"{place}, {speed}, {signature.feed_mm_rev:.2f} mm/rev"


@click.command()
@click.argument("value", type=Number())
@click.option("--machine", metavar="ID", help="For all of this machine's operations.")
@click.option("--operation", metavar="ID", help="For one operation, over its machine's.")
@common_options
def sensitivity(value: float, machine: str | None, operation: str | None) -> None:
    """Set how narrow the limits are: 1 is the default, 2 halves every margin, 0.5 doubles it."""
    if (machine is None) == (operation is None):
        raise click.UsageError("Give either --machine or --operation.")
    from cutwatch.api import Plant

    Plant(settings()).set_sensitivity(value, machine=machine, operation=operation)
    tell(f"Sensitivity {value:g} holds from the next cut.")


@click.command()
@common_options
def sources() -> None:
    """Show how similar the machines are, and where each one's limits come from."""
    from cutwatch.jobs.survey import survey
    from cutwatch.store.sql.database import Database, to_json

    with Database(settings(), create=False) as database:
        surveys = survey(database)
    if wants_json():
        for each in surveys:
            print_json(to_json(each))
        return
    names = [each.machine for each in surveys]
    matrix = (
        (each.machine, each.status, *(f"{each.similarity[name]:.2f}" for name in names))
        for each in surveys
    )
    print_table(("Similarity", "", *names), matrix)
    tell("")
    rows = (
        (
            each.machine,
            cover.program,
            cover.tool,
            cover.material,
            cover.operation,
            cover.watch,
            ", ".join(f"{name} ({count})" for name, count in cover.references.items())
            or cover.reason,
        )
        for each in surveys
        for cover in each.covers
    )
    print_table(
        (
            "Machine",
            "Program",
            "Tool",
            "Material",
            "Operation",
            "Watch",
            "Limits from (references)",
        ),
        rows,
    )


COMMANDS = (operations, sensitivity, sources)
