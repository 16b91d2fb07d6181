"""The command that finds out why a plant is not watching."""

from collections import Counter
from dataclasses import asdict

import click

from cutwatch.cli.common import Number, common_options, settings, wants_json
from cutwatch.cli.output import print_json, printable, tell
from cutwatch.cli.running.adapter import UNWATCHED

COLOURS = {"ok": "green", "warning": "yellow", "problem": "red"}


@click.command()
@click.option(
    "--listen",
    type=Number(1.5, 600),
    default=3.0,
    show_default=True,
    metavar="SECONDS",
    help="How long to listen to the machines.",
)
@common_options
def doctor(listen: float) -> None:
    """Check servers, topics, clocks and each machine's signal, and say what to do.

    Status 3 if it finds a problem; warnings alone give 0.
    """
    from cutwatch.admin.doctor.plant import Doctor
    from cutwatch.telemetry.logs import redact

    levels: Counter[str] = Counter()
    for finding in Doctor(settings(), listen).findings():
        levels[finding.level] += 1
        message = redact(finding.message)
        if wants_json():
            print_json(asdict(finding) | {"message": message})
            continue
        level = click.style(f"{finding.level:8}", fg=COLOURS[finding.level])
        click.echo(f"{level} {printable(finding.subject)}: {printable(message)}")
        if finding.advice:
            click.echo(f"{'':8} {finding.advice}")
    tell(f"{levels['problem']} problem(s), {levels['warning']} warning(s).")
    click.get_current_context().exit(UNWATCHED if levels["problem"] else 0)


COMMANDS = (doctor,)
