"""The commands that save a plant's database to a file, and bring it back."""

from pathlib import Path

import click

from cutwatch.cli.common import common_options, settings, wants_json
from cutwatch.cli.output import counter, print_json, tell


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@common_options
def backup(file: Path) -> None:
    """Save the whole database to a new FILE. The plant may keep running."""
    from cutwatch.admin.backup import back_up

    with counter(None, "Backing up") as advance:
        counts = back_up(settings(), file, advance)
    _report(file, counts, "Saved {} to {}. cutwatch.toml and secrets are not in it.")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--replace", is_flag=True, help="Discard all that the database holds.")
@common_options
def restore(file: Path, replace: bool) -> None:
    """Fill the database, SQLite or PostgreSQL, from a backup of either. Stop every role first."""
    from cutwatch.admin.backup import restore

    with counter(None, "Restoring") as advance:
        counts = restore(settings(), file, replace=replace, advance=advance)
    _report(file, counts, "Restored {} from {}.")


def _report(file: Path, counts: dict[str, int], sentence: str) -> None:
    if wants_json():
        print_json({"file": str(file), "rows": counts})
    else:
        main = ", ".join(f"{counts[name + 's']} {name}(s)" for name in ("machine", "cut", "alarm"))
        tell(sentence.format(f"{sum(counts.values())} rows ({main})", file))


COMMANDS = (backup, restore)
