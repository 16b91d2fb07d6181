"""The commands that show what subscribers have not taken, and send it again."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from cutwatch.cli.common import common_options, settings, wants_json
from cutwatch.cli.output import print_json, print_table, printable, tell
from cutwatch.cli.records.alarms import local

if TYPE_CHECKING:
    from cutwatch.mes.backlog import Backlog

event_option = click.option("--event", "event_id", metavar="ID", help="Only this event.")


@click.group(invoke_without_command=True)
@click.option("--limit", type=click.IntRange(1, 1_000_000), default=1000, show_default=True)
@common_options
def deliveries(limit: int) -> None:
    """List the events that subscribers have not taken, oldest first; or resend them."""
    if click.get_current_context().invoked_subcommand:
        return
    from cutwatch.mes.backlog import STOPPED, Backlog
    from cutwatch.store.sql.database import Database, to_json

    plant = settings()
    with Database(plant, create=False) as database, database.read() as connection:
        undelivered = Backlog(connection, plant).undelivered(limit=limit)
    found = undelivered.deliveries
    if wants_json():
        for each in found:
            print_json(to_json(each))
    elif found:
        header = ("Subscriber", "Event", "Time", "Machine", "Change", "State", "Attempts", "Cause")
        rows = (
            (
                *(each.subscriber, each.event.id, local(each.event.time), each.event.alarm.machine),
                *(each.event.change, each.state, each.attempts, each.error),
            )
            for each in found
        )
        print_table(header, rows)
    elif undelivered.delivering:
        tell("Nothing is waiting to be delivered.")
    for name, count in sorted(undelivered.backlog.items()):
        gone = ", and is no longer a subscriber" * (undelivered.subscribers.get(name) == "removed")
        tell(printable(f"{name} has not taken {count} event(s){gone}."))
    if not undelivered.delivering:
        tell(STOPPED)


@deliveries.command()
@click.argument("subscriber", required=False)
@event_option
@common_options
def resend(subscriber: str | None, event_id: str | None) -> None:
    """Try again now, also what was refused and set aside."""
    with _backlog() as backlog:
        resent = backlog.resend(subscriber, event_id)
    _report(resent.count, resent.message)


@deliveries.command()
@click.argument("subscriber")
@event_option
@common_options
def drop(subscriber: str, event_id: str | None) -> None:
    """Give up on what a subscriber has not taken. The alarms' history stays."""
    with _backlog() as backlog:
        count = backlog.drop(subscriber, event_id)
    _report(count, f"{count} event(s) dropped.")


@contextmanager
def _backlog() -> Iterator["Backlog"]:
    from cutwatch.mes.backlog import Backlog
    from cutwatch.store.sql.database import Database

    plant = settings()
    with Database(plant, create=False) as database, database.write() as connection:
        yield Backlog(connection, plant)


def _report(count: int, outcome: str) -> None:
    if wants_json():
        print_json({"events": count})
    tell(printable(outcome))


COMMANDS = (deliveries,)
