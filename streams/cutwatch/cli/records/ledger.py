"""The command that accounts for each machine's time."""

from datetime import datetime

import click

from cutwatch.cli.common import common_options, settings, wants_json
from cutwatch.cli.output import print_json, print_table, tell
from cutwatch.cli.records.alarms import local, machine_option
from cutwatch.telemetry.clock import now


def parse_time(_: click.Context, __: click.Parameter, text: str | None) -> datetime | None:
    try:
        time = None if text is None else datetime.fromisoformat(text)
        if time and not 1970 <= time.year < 9999:
            raise ValueError
    except ValueError:
        raise click.BadParameter("give a time such as 2027-01-31 or 2027-01-31T06:00") from None
    return time and time.astimezone()


@click.command()
@machine_option
@click.option(
    "--since", callback=parse_time, metavar="TIME", help="ISO 8601. [default: a day before]"
)
@click.option(
    "--before", callback=parse_time, metavar="TIME", help="With no zone, times are local."
)
@click.option("--holes", is_flag=True, help="Only the time in which cuts may have been missed.")
@common_options
def ledger(
    machine: str | None, since: datetime | None, before: datetime | None, holes: bool
) -> None:
    """Show when each machine was judged, idle, or not watched, and why."""
    from cutwatch.admin.ledger_lines import lines
    from cutwatch.ledger.rules import spell_length
    from cutwatch.store.sql.database import Database, to_json

    with Database(settings(), create=False) as database:
        found = lines(database, machine=machine, since=since, before=before, holes_only=holes)
    if wants_json():
        for line in found:
            print_json(to_json(line))
    elif found:
        rows = (
            (
                *(line.machine, local(line.start), local(line.end) if line.end else "goes on"),
                spell_length((line.end or now()) - line.start),
                *("hole" if line.hole else line.state, line.message, ", ".join(line.parts)),
            )
            for line in found
        )
        print_table(("Machine", "From", "To", "Length", "State", "Why", "Parts"), rows)
    else:
        tell(f"The ledger has no {'hole' if holes else 'entry'} in that time.")


COMMANDS = (ledger,)
