"""The `cutwatch` command. Each subcommand imports what it needs when it runs, so help is quick."""

import click

from cutwatch.cli.common import Commands, common_options
from cutwatch.cli.offline import backtest, cutter, files, inspect, plan, study
from cutwatch.cli.records import (
    alarms,
    backup,
    deliveries,
    doctor,
    editing,
    housekeeping,
    ledger,
    plant,
    reactions,
    report,
    tools,
)
from cutwatch.cli.running import adapter, connect, live, roles, serve


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="cutwatch")
@common_options
def main() -> None:
    """Watch CNC machines' spindle load, and raise an alarm when a cut goes wrong.

    Try `cutwatch demo`. Exit status: 0 fine; 1 `check` or `backtest` found an alarm; 2 bad input
    or usage; 3 they could not watch some file, or `doctor`, `connect` or `adapter --test` found a
    problem.
    """


for module in (
    alarms,
    backtest,
    backup,
    connect,
    deliveries,
    doctor,
    adapter,
    editing,
    files,
    housekeeping,
    inspect,
    ledger,
    live,
    plan,
    plant,
    reactions,
    report,
    roles,
    serve,
    study,
    cutter,
    tools,
):
    for command in module.COMMANDS:
        main.add_command(command)
