"""Printing: JSON Lines for programs, tables and progress bars for people."""

import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, TypeVar

import click

from cutwatch.cli.common import wants_json

if TYPE_CHECKING:
    from cutwatch.model.alarm import Alarm

Item = TypeVar("Item")

COLOURS = {"ok": "green", "alarm": "red", "unmonitored": "yellow"}
SEVERITY_COLOURS = {"info": "blue", "warning": "yellow", "critical": "red"}


def print_json(record: object) -> None:
    click.echo(json.dumps(record, allow_nan=False))


def tell(text: str) -> None:
    """A line for people, kept off standard output when that carries JSON."""
    click.echo(text, err=wants_json())


def printable(text: object) -> str:
    """Text from a file or a message, with nothing in it that a terminal would obey."""
    return "".join(letter if letter.isprintable() else "?" for letter in str(text))


def print_table(
    header: Sequence[str], rows: Iterable[Sequence[Any]], optional: Sequence[str] = ()
) -> None:
    """An `optional` column is left out if all of its cells are empty."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False)
    cells = [["" if cell is None else printable(cell) for cell in row] for row in rows]
    unused = {n for n in map(header.index, optional) if not any(row[n] for row in cells)}
    for number, title in enumerate(header):
        if number not in unused:
            table.add_column(Text(printable(title)), overflow="fold")
    for row in cells:
        table.add_row(*(Text(cell) for number, cell in enumerate(row) if number not in unused))
    # A pipe has no width, and folding would split the names that a user greps for.
    Console(width=None if sys.stdout.isatty() else 1000).print(table)


def progress(items: Sequence[Item], doing: str) -> Iterable[Item]:
    """A bar on standard error, if that is a terminal."""
    if not sys.stderr.isatty() or len(items) < 2:
        return items
    from rich.console import Console
    from rich.progress import track

    return track(items, doing, console=Console(stderr=True), transient=True)


@contextmanager
def counter(total: int | None, doing: str) -> Iterator[Callable[[int], None]]:
    """As `progress`, for work that counts its own steps."""
    from rich.console import Console
    from rich.progress import Progress

    with Progress(
        console=Console(stderr=True), transient=True, disable=not sys.stderr.isatty()
    ) as bar:
        task = bar.add_task(doing, total=total)
        yield lambda count: bar.advance(task, count)


def print_alarm(alarm: "Alarm", signals: Sequence[str] = ()) -> None:
    """`signals` are its machine's, which tell whether a channel is worth naming."""
    from cutwatch.admin.places import describe_alarm_place, describe_cause

    if wants_json():
        from cutwatch.store.sql.database import to_json

        print_json(to_json(alarm))
        return
    about = [describe_alarm_place(alarm, signals), alarm.program, alarm.tool, alarm.part]
    if others := [name for name in alarm.source_machines if name != alarm.machine]:
        about.append(f"limits from {', '.join(others)}")
    about.append(describe_cause(alarm.cause))
    about += [mark for mark in ("late", "simulated") if getattr(alarm, mark)]
    details = "; ".join(filter(None, about))
    severity = click.style(f"{alarm.severity:8}", fg=SEVERITY_COLOURS[alarm.severity])
    text = f"{alarm.machine}  {alarm.kind}: {alarm.message}" + (f"  [{details}]" if details else "")
    click.echo(f"{alarm.time.astimezone():%Y-%m-%d %H:%M:%S}  {severity}  {printable(text)}")
