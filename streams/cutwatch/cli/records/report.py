"""The command that reports on shifts, days and weeks."""

from typing import TYPE_CHECKING

import click

from cutwatch.admin.reports.periods import MOST_PERIODS, chosen_periods
from cutwatch.cli.common import common_options, settings, wants_json
from cutwatch.cli.output import print_json, print_table, printable, tell
from cutwatch.cli.records.alarms import machine_option
from cutwatch.model.shifts import Unit

if TYPE_CHECKING:
    from cutwatch.admin.reports.records import PeriodReport


@click.command()
@click.option(
    "--by", type=click.Choice(["shift", "day", "week"]), default="shift", show_default=True
)
@click.option(
    "--at", metavar="TIME", help="A date, or a time on the plant's clocks. [default: now]"
)
@click.option("--previous", is_flag=True, help="The period before that: by default, the last one.")
@click.option(
    "--count", type=click.IntRange(1, MOST_PERIODS), default=1, help="So many periods, up to it."
)
@machine_option
@click.option("--csv", is_flag=True, help="Print CSV.")
@common_options
def report(
    by: Unit, at: str | None, previous: bool, count: int, machine: str | None, csv: bool
) -> None:
    """Report on a shift, a day or a week: what was watched, alarms, answers, edges and stops."""
    if csv and wants_json():
        raise click.UsageError("Give either --csv or --json.")
    from cutwatch.admin.reports.gathering import reports_on
    from cutwatch.admin.reports.spreadsheet import reports_as_csv
    from cutwatch.store.sql.database import Database, to_json

    plant = settings()
    calendar = plant.plant.calendar
    periods = chosen_periods(calendar, by, at, count, previous=previous)
    with Database(plant, create=False) as database:
        reports = reports_on(database, calendar, periods, machine)
    if csv:
        click.echo(reports_as_csv(reports), nl=False)
        return
    for each in reports:
        if wants_json():
            print_json(to_json(each))
        else:
            _print(each, machine)


def _print(report: "PeriodReport", machine: str | None) -> None:
    from cutwatch.admin.reports.wording import headlines, sections

    span = f"{report.start:%a %Y-%m-%d %H:%M} to {report.end:%a %Y-%m-%d %H:%M}"
    title = f"{machine or 'Plant'}, {report.period}: {span}, {report.time_zone}"
    tell(click.style(printable(title + ("" if report.finished else ", so far")), bold=True))
    for name, figure, remark in headlines(report.total):
        tell(f"  {name}: {figure}" + (f" ({remark})" if remark else ""))
    for section in sections(report):
        if section.rows:
            tell(f"\n{section.title}")
            print_table(section.header, section.rows)
    tell("")


COMMANDS = (report,)
