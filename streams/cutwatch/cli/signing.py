"""The options by which a person signs what they do."""

import getpass
from typing import TYPE_CHECKING

import click

from cutwatch.cli.common import Command, common_options

if TYPE_CHECKING:
    from cutwatch.model.changes import Author


def signed(command: Command) -> Command:
    """Add `--who` and `--why`, and the common options."""
    who = click.option("--who", metavar="NAME", help="Who does this. [default: your login name]")
    why = click.option("--why", metavar="TEXT", help="The reason, for the record.")
    return who(why(common_options(command)))


def author(who: str | None, why: str | None) -> "Author":
    from cutwatch.model.changes import Author
    from cutwatch.telemetry.clock import now

    try:
        return Author(who=getpass.getuser() if who is None else who, why=why, time=now())
    except (KeyError, OSError):
        raise click.UsageError("This user has no login name: give --who.") from None
