"""The commands that change how an operation or a machine is watched, and list such changes."""

import functools
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from cutwatch.cli.common import NAME, Finite, Number, common_options, settings, wants_json
from cutwatch.cli.output import print_json, print_table, printable, tell
from cutwatch.cli.records.plant import operations, print_operations
from cutwatch.cli.signing import author, signed
from cutwatch.model.choices import LONGEST_REWORK_MINUTES, USUAL_REWORK_MINUTES, Span

if TYPE_CHECKING:
    from cutwatch.jobs.editing.operations import Edited, OperationEditor


def edits(command: Callable[..., "Edited"]) -> Callable[..., None]:
    """Hand the command the editor of its OPERATION, and print what holds afterwards."""

    @functools.wraps(command)
    def wrapper(operation: str, who: str | None, why: str | None, **rest: Any) -> None:
        from cutwatch.jobs.editing.operations import OperationEditor
        from cutwatch.store.sql.database import Database

        with Database(plant := settings(), create=False) as database:
            edited = command(OperationEditor(plant, database, operation, author(who, why)), **rest)
        if wants_json() and edited.operation:
            print_operations([edited.operation])
        tell(printable(edited.message))

    return click.argument("operation", type=NAME)(signed(wrapper))


@operations.command("name")
@edits
@click.argument("name")
def give_name(editor: "OperationEditor", name: str) -> "Edited":
    """Give an operation a NAME, or take it away with ''."""
    return editor.name(name)


@operations.command()
@edits
@click.option("--from", "start", type=Finite(), help="In mm from the cut's start; s with no axes.")
@click.option("--to", "end", type=Finite(), help="Where the stretch ends.")
def exclude(editor: "OperationEditor", start: float | None, end: float | None) -> "Edited":
    """Stop learned limits from alarming in an operation, or in a stretch of it.

    Its cuts are then unmonitored. Collisions and fixed limits still alarm.
    """
    if start is None and end is None:
        return editor.exclude()
    if start is None or end is None:
        raise click.UsageError("A stretch needs both --from and --to.")
    return editor.exclude(Span(start=start, end=end))


@operations.command()
@edits
def include(editor: "OperationEditor") -> "Edited":
    """Watch all of an operation again."""
    return editor.include()


@operations.command("signals")
@edits
@click.argument("signals", metavar="[SIGNAL]...", nargs=-1)
def choose_signals(editor: "OperationEditor", signals: tuple[str, ...]) -> "Edited":
    """Watch an operation by these loads alone, such as z_current. With none, by all again."""
    return editor.watch_by(signals)


@operations.command()
@edits
@click.argument("most", type=Finite(), required=False)
@click.option("--signal", metavar="ROLE", help="The load to limit. [default: the spindle's]")
@click.option("--clear", is_flag=True, help="Take the signal's fixed limit away.")
def limit(
    editor: "OperationEditor", most: float | None, signal: str | None, clear: bool
) -> "Edited":
    """Alarm once the cutting load passes MOST, in the signal's unit, besides the learned limits."""
    if clear != (most is None):
        raise click.UsageError("Give either a limit or --clear.")
    return editor.fix_limit(most, signal)


@operations.command("teach-again")
@edits
def teach_again(editor: "OperationEditor") -> "Edited":
    """Drop an operation's references, so that it learns from its next cuts."""
    return editor.teach_again()


@operations.command()
@edits
@click.option("--yes", is_flag=True, help="Do it. It cannot be undone.")
def remove(editor: "OperationEditor", yes: bool) -> "Edited":
    """Remove an operation with its limits. Its cuts stay in the archive."""
    if not yes:
        raise click.UsageError("This would remove its limits for good. Add --yes to do it.")
    return editor.remove()


@click.command()
@click.argument("switch", type=click.Choice(["on", "off"]))
@click.option("--machine", metavar="ID", type=NAME, required=True, help="The machine that reworks.")
@click.option(
    "--minutes",
    type=Number(0, LONGEST_REWORK_MINUTES, min_open=True),
    default=USUAL_REWORK_MINUTES,
    show_default=True,
    help="It goes off by itself after so long.",
)
@signed
def rework(switch: str, machine: str, minutes: float, who: str | None, why: str | None) -> None:
    """While a machine recuts parts, let a lack of load raise no alarm. Its cuts are unmonitored."""
    from cutwatch.jobs.editing.rework import switch_rework
    from cutwatch.store.sql.database import Database

    with Database(plant := settings(), create=False) as database:
        lasting = minutes if switch == "on" else 0
        until = switch_rework(plant, database, machine, lasting, author(who, why))
    if wants_json():
        print_json({"machine": machine, "rework_until": until and until.isoformat()})
    state = f"on until {until.astimezone():%Y-%m-%d %H:%M}" if until else "off"
    tell(printable(f"Rework on {machine} is {state}, from the next cut."))


@click.command()
@click.option("--machine", metavar="ID", type=NAME, help="Only this machine's.")
@click.option("--operation", metavar="ID", type=NAME, help="Only this operation's.")
@click.option(
    "--limit",
    "count",
    type=click.IntRange(1, 1_000_000),
    default=100,
    show_default=True,
    help="How many.",
)
@common_options
def changes(machine: str | None, operation: str | None, count: int) -> None:
    """List who changed how machines are watched, and why, newest first."""
    from cutwatch.store.sql.archive import changes
    from cutwatch.store.sql.database import Database, to_json

    with Database(settings(), create=False) as database, database.read() as connection:
        found = changes.select(connection, *changes.of(machine, operation), limit=count)
    if wants_json():
        for each in found:
            print_json(to_json(each) | {"summary": each.summary})
        return
    rows = (
        (f"{x.time.astimezone():%Y-%m-%d %H:%M}", x.machine, x.operation, x.who, x.summary, x.why)
        for x in found
    )
    print_table(("Time", "Machine", "Operation", "Who", "What", "Why"), rows)


COMMANDS = (rework, changes)
