"""The options by which `learn`, `check`, `replay` and their like name their traces."""

import functools
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cutwatch.cli.common import NAME, common_options, settings
from cutwatch.errors import InputError

if TYPE_CHECKING:
    from cutwatch.api import Plant
    from cutwatch.traces import Run


def _period(_context: click.Context, _option: click.Parameter, text: str | None) -> float | None:
    if text is None:
        return None
    from cutwatch.model.periods import parse_period

    try:
        return parse_period(text)
    except InputError as error:
        raise InputError(f"--period: {error}") from None


READING_OPTIONS = (
    click.option(
        "--map",
        "maps",
        multiple=True,
        metavar="ROLE=COLUMN",
        help="The column that holds a signal: its name, a part that only it has, or its number, "
        "counted from 1. Repeatable.",
    ),
    click.option(
        "--time-unit", type=click.Choice(["s", "ms", "us"]), help="The unit of the time column."
    ),
    click.option(
        "--period",
        "period_s",
        callback=_period,
        metavar="TIME",
        help="The time between two rows, for a file with no time: 0.004 (s), 4ms or 250Hz.",
    ),
)
OPTIONS = (
    click.argument("files", nargs=-1, type=click.Path()),
    click.option("--machine", metavar="ID", type=NAME, help="The machine that made the traces."),
    click.option("--program", type=click.Path(path_type=Path), help="The NC program that it ran."),
    click.option("--tool", help="The type of tool, spelled alike on all machines."),
    click.option("--material", help="The workpiece's material."),
    click.option(
        "--list",
        "run_list",
        type=click.Path(path_type=Path),
        help="A CSV file with the columns file, machine and, if known, program, tool, material.",
    ),
    *READING_OPTIONS,
)


@dataclass(frozen=True)
class Named:
    given: list["Run"]
    mapping: dict[str, str]
    time_unit: str | None
    period_s: float | None = None

    @functools.cached_property
    def firsts(self) -> list[int]:
        from cutwatch.traces.runs.chains import first_parts

        return first_parts(self.given)

    @functools.cached_property
    def runs(self) -> list["Run"]:
        """Each recording once, however many files of its chain were given."""
        return [self.given[first] for first in dict.fromkeys(self.firsts)]

    def plant(self) -> "Plant":
        from cutwatch.api import Plant

        return Plant(
            settings(), mapping=self.mapping, time_unit=self.time_unit, period_s=self.period_s
        )


def reads_traces(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options that say how a file is read: `maps`, `time_unit` and `period_s`."""
    for option in reversed(READING_OPTIONS):
        command = option(command)
    return command


def names_traces(command: Callable[..., None]) -> Callable[..., None]:
    """Add the options, and hand the command a `Named` in their place."""

    @functools.wraps(command)
    def wrapper(
        files: tuple[str, ...],
        run_list: Path | None,
        maps: tuple[str, ...],
        time_unit: str | None,
        period_s: float | None,
        **rest: Any,
    ) -> None:
        shared = {
            name: rest.pop(name) or None for name in ("machine", "program", "tool", "material")
        }
        runs = _runs(files, run_list, shared)
        command(Named(runs, parse_mapping(maps), time_unit, period_s), **rest)

    decorated: Callable[..., None] = common_options(wrapper)
    for option in reversed(OPTIONS):
        decorated = option(decorated)
    return decorated


def _runs(files: tuple[str, ...], run_list: Path | None, shared: dict[str, Any]) -> list["Run"]:
    if run_list and (files or any(shared.values())):
        raise click.UsageError(
            "--list takes the place of files, --machine, --program, --tool and --material."
        )
    if files and not shared["machine"]:
        raise click.UsageError("Say which machine made the traces: --machine ID.")
    if not (run_list or files):
        raise click.UsageError("Name the traces: FILE... --machine ID, or --list runs.csv.")
    from cutwatch.traces import Run, read_run_list

    return read_run_list(run_list) if run_list else [Run(Path(f), name=f, **shared) for f in files]


def parse_mapping(maps: tuple[str, ...]) -> dict[str, str]:
    mapping: dict[str, str] = {}
    for entry in maps:
        role, _, column = entry.partition("=")
        if not column.strip():
            raise InputError(f"--map {entry}: write it as ROLE=COLUMN")
        if mapping.setdefault(role.strip().lower(), column) != column:
            raise InputError(f"--map {entry}: {role} is mapped twice")
    return mapping
