"""The commands that show what subscribers have not taken, and send it again."""

import click

from cutwatch.cli.alarms import local
from cutwatch.cli.common import common_options, settings, wants_json
from cutwatch.cli.output import print_json, print_table, printable, tell

event_option = click.option("--event", "event_id", metavar="ID", help="Only this event.")


@click.group(invoke_without_command=True)
@click.option("--limit", type=click.IntRange(1, 1_000_000), default=1000, show_default=True)
@common_options
def deliveries(limit: int) -> None:
    """List the events that subscribers have not taken, oldest first; or resend them."""
    if click.get_current_context().invoked_subcommand:
        return
    from cutwatch.store import deliveries
    from cutwatch.store.database import Database, to_json

    with Database(settings(), create=False) as database, database.read() as connection:
        found = deliveries.undelivered(connection, limit=limit)
        backlog = deliveries.backlog(connection)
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
    else:
        tell("Nothing is waiting to be delivered.")
    for name, count in sorted(backlog.items()):
        tell(printable(f"{name} has not taken {count} event(s)."))


@deliveries.command()
@click.argument("subscriber", required=False)
@event_option
@common_options
def resend(subscriber: str | None, event_id: str | None) -> None:
    """Try again now, also what was refused and set aside."""
    from cutwatch.store import deliveries
    from cutwatch.store.database import Database

    with Database(settings(), create=False) as database, database.write() as connection:
        count = deliveries.resend(connection, subscriber=subscriber, event_id=event_id)
    _report(count, "will be sent again")


@deliveries.command()
@click.argument("subscriber")
@event_option
@common_options
def drop(subscriber: str, event_id: str | None) -> None:
    """Give up on what a subscriber has not taken. The alarms' history stays."""
    from cutwatch.store import deliveries
    from cutwatch.store.database import Database

    with Database(settings(), create=False) as database, database.write() as connection:
        count = deliveries.drop(connection, subscriber=subscriber, event_id=event_id)
    _report(count, "dropped")


def _report(count: int, outcome: str) -> None:
    if wants_json():
        print_json({"events": count})
    else:
        tell(f"{count} event(s) {outcome}.")


COMMANDS = (deliveries,)
