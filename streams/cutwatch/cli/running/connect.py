"""The command that finds a machine's settings by listening to it."""

import logging
import tomllib
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cutwatch.cli.common import Number, common_options, settings, wants_json
from cutwatch.cli.naming import parse_mapping, reads_traces
from cutwatch.cli.output import print_json, printable, tell
from cutwatch.cli.running.adapter import UNWATCHED
from cutwatch.errors import InputError

if TYPE_CHECKING:
    from cutwatch.settings import Settings

_OWN_OPTIONS = {"map": "--map", "protocol": "the URL", "url": "the URL", "path": "the folder"}


@click.command()
@click.argument("source", metavar="URL")
@click.option("--machine", metavar="ID", help="Its name. [default: the source's]")
@click.option(
    "--seconds",
    type=Number(1, 7200),
    help="Listen for this long. [default: until the part repeats, and 600 s at most]",
)
@click.option("--yes", "-y", is_flag=True, help="Write the settings without asking.")
@click.option(
    "--diameter/--radius", default=None, help="What X is. [default: as the signals tell, or radius]"
)
@click.option("--topic", help="For MQTT. [default: the only one that has samples]")
@click.option("--device", help="For an MTConnect agent that has several.")
@click.option("--username", help="For a source that needs a login.")
@click.option("--password-env", metavar="VARIABLE", help="The variable that holds the password.")
@click.option(
    "--password-file",
    type=click.Path(dir_okay=False, path_type=Path),
    help="The file that holds the password.",
)
@click.option(
    "--set",
    "assignments",
    multiple=True,
    metavar="SETTING=VALUE",
    help="Any other setting of the adapter, such as material=S355. Repeatable.",
)
@reads_traces
@common_options
def connect(
    source: str,
    machine: str | None,
    seconds: float | None,
    yes: bool,
    diameter: bool | None,
    maps: tuple[str, ...],
    time_unit: str | None,
    period_s: float | None,
    **options: Any,
) -> None:
    """Find out what a control offers while it makes a part, and write the machine's settings.

    URL starts with opc.tcp://, http:// (MTConnect) or mqtt://, or is a folder of traces or one
    sample file. It only reads from the control. Status 3 if the machine cannot be watched.
    """
    from cutwatch.adapters.discovery import entries
    from cutwatch.adapters.discovery.listening import listen
    from cutwatch.adapters.discovery.proposal import propose
    from cutwatch.adapters.discovery.source import Request, discovery_for
    from cutwatch.adapters.discovery.trial import problems_with
    from cutwatch.cli.running.connect_report import as_json, print_report
    from cutwatch.settings import FILE_NAME, MachineSettings
    from cutwatch.settings.editing import read_entry, write_entry
    from cutwatch.traces.sampling.timing import GivenTime

    # The report says what these would, and a trial's problems only if they last.
    for talkative in ("cutwatch.adapters", "cutwatch.traces"):
        logging.getLogger(talkative).setLevel(logging.ERROR)
    plant = settings()
    machine = machine and _name(plant, machine)
    address = source if "://" in source else str(Path(source).expanduser().absolute())
    earlier = read_entry(plant.home, machine) if machine else {}
    if (given := _given(**options)) and Path(address).is_file():
        raise InputError(f"{source}: a sample file has no adapter to set {', '.join(given)} for")
    adapter = entries.kept_settings(earlier, address, given)
    own = plant.of_machine(machine) if machine and "://" not in source else MachineSettings()
    time = GivenTime(time_unit or own.time_unit, period_s or own.period)
    discovery = discovery_for(Request(address, plant.home, adapter, parse_mapping(maps), time))
    heard = listen(discovery, seconds, lambda line: click.echo(line, err=True))
    proposal = propose(discovery, heard)

    if not machine:
        machine = _name(plant, discovery.name)
        if read_entry(plant.home, machine):
            taken = f"there is a machine {machine!r} already: give --machine {machine} to change it"
            proposal = replace(proposal, notes=(*proposal.notes, taken))
            machine = next(
                name for n in count(2) if (name := f"{machine}-{n}") not in plant.machines
            )
    if diameter is not None:
        proposal = replace(proposal, x_is_diameter=diameter)
    if not proposal.problems and proposal.pace_s:
        entry = entries.merged(earlier, proposal.entry, proposal.x_is_diameter)
        tried = entry if "adapter" in proposal.entry else entry | {"adapter": None}
        problems = tuple(problems_with(discovery, plant, machine, tried, proposal.pace_s))
        proposal = replace(proposal, entry=entry, problems=problems)
    proposal = replace(proposal, notes=(*discovery.notes, *proposal.notes))

    path, watchable = plant.home / FILE_NAME, not proposal.problems
    if not wants_json():
        print_report(machine, heard, proposal)
    if written := watchable and (yes or _agrees(path)):
        write_entry(plant.home, machine, proposal.entry)
    if wants_json():
        print_json(as_json(machine, heard, proposal) | {"written": str(path) if written else None})
    if written:
        step = (
            "start or restart `cutwatch up`" if "adapter" in proposal.entry else "`cutwatch learn`"
        )
        tell(printable(f"Wrote {machine} to {path}. Next: {step}."))
    else:
        tell("Nothing was written." + (" --yes writes it without asking." if watchable else ""))
    click.get_current_context().exit(0 if watchable else UNWATCHED)


def _name(plant: "Settings", text: str) -> str:
    from cutwatch.model.names import check_name

    name = check_name("machine", text)
    # Refuses a name that differs from an entry's only in its case.
    plant.of_machine(name)
    return name


def _given(
    assignments: tuple[str, ...], password_file: Path | None, **options: str | None
) -> dict[str, Any]:
    given: dict[str, Any] = {name: value for name, value in options.items() if value}
    if password_file:
        given["password_file"] = str(password_file.expanduser().absolute())
    for assignment in assignments:
        name, _, text = (part.strip() for part in assignment.partition("="))
        if name == "password":
            raise InputError(
                "no password is written in clear: use --password-env or --password-file"
            )
        if name in _OWN_OPTIONS:
            raise InputError(f"--set {name}: this is given by {_OWN_OPTIONS[name]}")
        if not text:
            raise InputError(f"--set {name}: write it as SETTING=VALUE")
        given[name] = _value(text)
    return given


def _value(text: str) -> object:
    """A list, a truth value or a number as TOML spells it. All else is text, as 1.4301 is."""
    if text in ("true", "false") or text.startswith("["):
        try:
            return tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            return text
    return int(text) if text.isascii() and text.isdigit() and str(int(text)) == text else text


def _agrees(path: Path) -> bool:
    if wants_json():
        return False
    try:
        return click.confirm(printable(f"Write this to {path}?"))
    except click.Abort:
        click.echo()
        return False


COMMANDS = (connect,)
