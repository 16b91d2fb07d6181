"""The commands that show or set what a plant has stored."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import groupby
from textwrap import fill
from typing import TYPE_CHECKING

import click

from cutwatch.cli.common import NAME, Finite, common_options, settings, wants_json
from cutwatch.cli.output import print_json, print_table, tell
from cutwatch.cli.signing import author, signed

if TYPE_CHECKING:
    from cutwatch.store.sql.archive.operations import Operation

NOTE_COLUMNS = 100


@click.group(invoke_without_command=True)
@common_options
def machines() -> None:
    """List the machines with their tools and calibrated drives; or rename or remove one."""
    if click.get_current_context().invoked_subcommand:
        return
    from cutwatch.admin.drives import drives_of
    from cutwatch.admin.places import place_of
    from cutwatch.store.sql.archive import machines, operations
    from cutwatch.store.sql.database import Database, to_json

    with Database(settings(), create=False) as database, database.read() as connection:
        known, every_operation = machines.every(connection), operations.select(connection)
    by_machine = defaultdict(list)
    for operation in every_operation:
        by_machine[operation.machine].append(operation)
    rows = []
    for machine in known:
        own = by_machine[machine.name]
        drives = drives_of(machine, {role for each in own for role in each.context.signals})
        places = list(map(place_of, own))
        tools = {
            channel: sorted({each.tool for each in places if each.channel == channel and each.tool})
            for channel in sorted({each.channel for each in places})
        }
        if wants_json():
            channels = [{"channel": channel, "tools": names} for channel, names in tools.items()]
            plain = {"machine": machine.name, "healthy": machine.healthy, "channels": channels}
            print_json(plain | {"drives": list(map(to_json, drives))})
        states = [
            f"{', '.join(each.drive for each in alike)} {state}"
            for state, alike in groupby(drives, lambda each: each.state)
        ]
        states += [] if machine.healthy else ["has left its calibration"]
        for channel, names in (tools or {1: []}).items():
            shown = channel if tools.keys() - {1} else None
            rows.append((machine.name, shown, ", ".join(names), "; ".join(states)))
    if not wants_json():
        print_table(("Machine", "Channel", "Tools", "Drives"), rows, optional=["Channel"])


@click.group(invoke_without_command=True)
@click.option("--machine", metavar="ID", type=NAME, help="Only this machine's.")
@common_options
def operations(machine: str | None) -> None:
    """List the operations and what their limits are proved to see; or change one."""
    if click.get_current_context().invoked_subcommand:
        return
    from cutwatch.store.sql import tables
    from cutwatch.store.sql.archive import operations
    from cutwatch.store.sql.database import Database

    with Database(settings(), create=False) as database, database.read() as connection:
        only = [tables.operations.c.machine == machine] if machine else []
        print_operations(operations.select(connection, *only))


def print_operations(found: Sequence["Operation"]) -> None:
    from cutwatch.admin.places import describe_place, place_of
    from cutwatch.store.sql.database import to_json

    if wants_json():
        for each in found:
            plain = to_json(each)
            context = plain.pop("context")
            names = {name: context[name] for name in ("program", "material")}
            print_json(plain | names | vars(place_of(each)))
        return
    header = ("Operation", "Machine", "Where", "Program", "Tool", "Material", "Cut", "State")
    rows = [
        (
            each.id,
            each.machine,
            describe_place(each.context),
            each.context.program,
            place_of(each).tool,
            each.context.material,
            f"{each.name}: {_beginning(each)}" if each.name else _beginning(each),
            each.state,
            _limits(each),
        )
        for each in sorted(found, key=lambda each: (each.machine, each.context.channel))
    ]
    print_table((*header, "Limits"), rows, optional=["Where"])
    notes = [(each, note) for each in found for note in _notes(each)]
    if notes:
        tell("\nWhat their limits are proved to see:")
    for each, note in notes:
        name = " ".join(filter(None, (each.id, each.context.tool)))
        tell(fill(f"{name}: {note}", NOTE_COLUMNS, subsequent_indent=" " * (len(each.id) + 1)))


def _notes(operation: "Operation") -> Iterator[str]:
    yield from operation.chosen
    if operation.sees:
        yield operation.sees
    if life := operation.signature.life:
        rise = life.worn / life.fresh - 1.0
        yield f"taught a life of {life.cuts} cuts, in which its load rose by {rise:.0%}"
    if operation.why_learning:
        yield operation.why_learning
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
    from cutwatch.model.roles import AXES, channel_role

    if feature := operation.feature:
        return f"{feature.kind}, line {feature.line}"
    if operation.context.by_place:
        return "the tool's whole work"
    signature = operation.signature
    speed = f"{signature.speed_rpm:.0f} rpm"
    if not operation.context.by_path:
        before = signature.before
        turn = (
            f"{before.pause_s:.1f} s after a cut of {before.length_s:.1f} s" if before else "first"
        )
        return f"{turn}, {speed}" if signature.speed_rpm else turn
    place = " ".join(
        f"{axis.upper()}{position:.1f}"
        for axis, position in zip(AXES, signature.start, strict=True)
        if channel_role(operation.context.channel, axis) in operation.context.signals
    )
    return f"{place}, {speed}, {signature.feed_mm_rev:.2f} mm/rev"


@click.command()
@click.argument("value", type=Finite())
@click.option("--machine", metavar="ID", type=NAME, help="For all of this machine's operations.")
@click.option("--operation", metavar="ID", help="For one operation, over its machine's.")
@signed
def sensitivity(
    value: float, machine: str | None, operation: str | None, who: str | None, why: str | None
) -> None:
    """Set how narrow the limits are: 1 is the default, 2 halves every margin, 0.5 doubles it."""
    if (machine is None) == (operation is None):
        raise click.UsageError("Give either --machine or --operation.")
    from cutwatch.api import Plant

    Plant(settings()).set_sensitivity(
        value, machine=machine, operation=operation, author=author(who, why)
    )
    tell(f"Sensitivity {value:g} holds from the next cut.")


@click.command()
@click.argument("tool_type", metavar="TYPE")
@click.argument("tools", metavar="[TOOL]...", nargs=-1)
@click.option(
    "--machine", metavar="ID", type=NAME, required=True, help="The machine that has them."
)
@signed
def sisters(
    tool_type: str, tools: tuple[str, ...], machine: str, who: str | None, why: str | None
) -> None:
    """Let TOOLs share the limits of the tool TYPE. With no TOOL, TYPE has no sisters again."""
    from cutwatch.api import Plant

    groups = Plant(settings()).set_sisters(machine, tool_type, tools, author(who, why))
    if wants_json():
        for name, *others in groups:
            print_json({"machine": machine, "type": name, "sisters": others})
    else:
        print_table(("Type", "Sisters"), [(name, ", ".join(others)) for name, *others in groups])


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
            coverage.channel if any(c.channel > 1 for c in each.covers) else None,
            coverage.program,
            coverage.tool,
            coverage.material,
            coverage.operation,
            coverage.watch,
            ", ".join(f"{name} ({count})" for name, count in coverage.references.items())
            or coverage.reason,
        )
        for each in surveys
        for coverage in each.covers
    )
    print_table(
        (
            "Machine",
            "Channel",
            "Program",
            "Tool",
            "Material",
            "Operation",
            "Watch",
            "Limits from (references)",
        ),
        rows,
        optional=["Channel"],
    )


COMMANDS = (machines, operations, sensitivity, sisters, sources)
