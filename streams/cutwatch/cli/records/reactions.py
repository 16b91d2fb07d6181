"""The commands that show what machines are told to do, and override it."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import TYPE_CHECKING, Any

import click

from cutwatch.cli.common import NAME, Command, common_options, settings, wants_json
from cutwatch.cli.output import print_json, print_table, printable, tell
from cutwatch.cli.records.alarms import local, machine_option
from cutwatch.cli.records.ledger import parse_time
from cutwatch.cli.signing import author, signed
from cutwatch.model.reactions import Override, ReactionCause

if TYPE_CHECKING:
    import sqlalchemy as sa

    from cutwatch.jobs.reactions.trial_report import Calls

NONE_REACTS = "No machine reacts: none has a [machines.NAME.reaction] section in cutwatch.toml."


@click.group()
@common_options
def reactions() -> None:
    """Show what machines are told to do, or would have been, and override it."""


@reactions.command()
@machine_option
@common_options
def status(machine: str | None) -> None:
    """Show whether each machine is armed, its heartbeat and `watching`, and what is set."""
    from cutwatch.jobs.reactions.states import reported_now, states
    from cutwatch.reactions.wording import describe_actions

    plant = settings()
    with _reading(machine) as connection:
        found = states(connection, plant, reported_now(plant), machine)
    words = {True: "yes", False: "no", None: None}
    rows = [
        (
            *(x.machine, words[x.armed], words[x.trial], x.plc, words[x.heartbeat]),
            *(words[x.watching], describe_actions(x.actions) if x.actions else None, x.problem),
        )
        for x in found
    ]
    header = ("Machine", "Armed", "On trial", "PLC", "Heartbeat", "Watching", "Set", "Problem")
    _print(found, header, rows, NONE_REACTS)


@reactions.command()
@click.argument("alarm", required=False)
@machine_option
@click.option("--limit", type=click.IntRange(1, 10_000), default=20, show_default=True)
@common_options
def steps(alarm: str | None, machine: str | None, limit: int) -> None:
    """List each step with its delay: of the latest reactions, or of one alarm's in full."""
    from cutwatch.jobs.reactions.timeline import of_alarm, timelines
    from cutwatch.reactions.wording import describe_delay
    from cutwatch.store.sql.reactions.steps import column

    with _reading(machine) as connection:
        own = [column.machine == machine] if machine else []
        found = (
            of_alarm(connection, alarm) if alarm else timelines(connection, *own, limit=limit)[::-1]
        )
    rows = [
        (local(step.time), each.machine, each.alarm, describe_delay(step.delay_s), step.message)
        for each in found
        for step in each.steps
    ]
    _print(found, ("Time", "Machine", "Alarm", "Delay", "Step"), rows, "No reaction is recorded.")


@reactions.command()
@machine_option
@click.option("--since", callback=parse_time, metavar="TIME", help="[default: a week before]")
@click.option("--before", callback=parse_time, metavar="TIME", help="With no zone, it is local.")
@common_options
def report(machine: str | None, since: datetime | None, before: datetime | None) -> None:
    """Set what each machine was told, or would have been, against people's calls."""
    from cutwatch.jobs.reactions.trial_report import trial_report
    from cutwatch.reactions.wording import CAUSES, RESULTS, describe_actions, describe_delay

    with _reading(machine) as connection:
        known = settings().reactions
        found = trial_report(connection, known, only=machine, since=since, before=before)
    listed = [
        (
            *(local(x.time), x.machine, x.alarm, CAUSES[x.cause], x.tool),
            *(describe_actions(x.actions), RESULTS[x.result], describe_delay(x.delay_s), x.call),
        )
        for each in found
        for x in reversed(each.outcomes)
        if machine or x.stop
    ]
    if found and not wants_json():
        tell(f"From {local(found[0].since)} to {local(found[0].before)}")
    if listed and not wants_json():
        header = ("Time", "Machine", "Alarm", "Cause", "Tool", "Actions", "Result", "Delay", "Call")
        print_table(header, listed)
        tell("")
    rows = [
        (
            *(x.machine, _calls(x.stops), x.stops_made),
            *(_calls(x.tool_changes), _calls(x.rejects), _calls(x.only_told), x.conclusion),
        )
        for x in found
    ]
    only = ("Only a tool change", "Only a reject", "Only told")
    _print(found, ("Machine", "Stops", "Made", *only, "Standing"), rows, NONE_REACTS)


@reactions.command()
@machine_option
@common_options
def overrides(machine: str | None) -> None:
    """List the overrides: those that people have stored, and those of cutwatch.toml."""
    from cutwatch.jobs.reactions.overriding import list_overrides
    from cutwatch.reactions.wording import describe_actions, describe_scope

    with _reading(machine) as connection:
        found = list_overrides(connection, settings(), machine)
    rows = [
        (x.machine, describe_scope(x), describe_actions(x.actions), x.who or "cutwatch.toml")
        for x in found
    ]
    _print(found, ("Machine", "On", "Actions", "Set by"), rows, "There is no override.")


def _scoped(command: Command) -> Command:
    causes = click.Choice([cause.value for cause in ReactionCause])
    for option in (
        signed,
        click.option("--cause", type=causes, help="[default: any alarm of a cut]"),
        click.option("--operation", metavar="ID", type=NAME, help="Only in this operation."),
        click.option("--tool", type=NAME, help="Only for this tool."),
    ):
        command = option(command)
    return command


@reactions.command()
@click.argument("machine", type=NAME)
@click.argument("actions")
@_scoped
def override(machine: str, actions: str, who: str | None, why: str | None, **scope: Any) -> None:
    """Have MACHINE told other ACTIONS than the default.

    Give some of stop_now, stop_after_part, change_tool and reject_part, with commas between them;
    or none, so that only people are told.
    """
    from cutwatch.jobs.reactions.overriding import parse_actions, set_override
    from cutwatch.store.sql.database import Database

    plant, new = settings(), _override(parse_actions(actions), **scope)
    with Database(plant) as database, database.write() as connection:
        message = set_override(connection, plant, machine, new, author(who, why))
    _say(message)


@reactions.command("remove-override")
@click.argument("machine", type=NAME)
@_scoped
def remove(machine: str, who: str | None, why: str | None, **scope: Any) -> None:
    """Remove the stored override of exactly this tool, operation and cause."""
    from cutwatch.jobs.reactions.overriding import remove_override
    from cutwatch.store.sql.database import Database

    with Database(settings(), create=False) as database, database.write() as connection:
        message = remove_override(connection, machine, _override((), **scope), author(who, why))
    _say(message)


def _override(actions: Any, cause: str | None, **scope: str | None) -> Override:
    return Override(actions=actions, cause=ReactionCause(cause) if cause else None, **scope)


@contextmanager
def _reading(machine: str | None) -> Iterator["sa.Connection"]:
    """A misspelt machine must not read as one that never stopped."""
    from cutwatch.jobs.reactions.overriding import need_machine
    from cutwatch.store.sql.database import Database

    plant = settings()
    with Database(plant, create=False) as database, database.read() as connection:
        if machine:
            need_machine(connection, plant, machine)
        yield connection


def _calls(calls: "Calls") -> str:
    told = f" ({calls.called_true} true, {calls.called_false} false, {calls.not_called} not called)"
    return f"{calls.total}{told if calls.total else ''}"


def _print(records: list[Any], header: tuple[str, ...], rows: list[Any], if_none: str) -> None:
    from cutwatch.store.sql.database import to_json

    if wants_json():
        for record in records:
            print_json(to_json(record))
    elif rows:
        print_table(header, rows, optional=header)
    else:
        tell(if_none)


def _say(message: str) -> None:
    if wants_json():
        print_json({"message": message})
    else:
        tell(printable(message))


COMMANDS = (reactions,)
