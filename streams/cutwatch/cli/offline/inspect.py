"""The command that shows what a file holds."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cutwatch.cli.common import common_options, wants_json
from cutwatch.cli.naming import parse_mapping, reads_traces
from cutwatch.cli.output import print_json, print_table, printable, tell

if TYPE_CHECKING:
    from cutwatch.traces.summary import SignalCurves, Summary

_LONGEST_CELL = 32
# A plot's line breaks at a step of so many usual ones.
_GAP_STEPS = 5
# A larger value would overflow the plot's axis.
_LARGEST_PLOTTED = 1e100
# A line of fewer values shows each as a dot.
_MOST_DOTS = 50


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="OUT",
    help="Draw up to 12 signals into this .png, .svg or .pdf.",
)
@click.option(
    "--signal",
    "wanted",
    multiple=True,
    metavar="NAME",
    help="Plot the signals with this name, or this part of a name. Repeatable.",
)
@reads_traces
@common_options
def inspect(
    file: Path,
    plot: Path | None,
    wanted: tuple[str, ...],
    maps: tuple[str, ...],
    time_unit: str | None,
    period_s: float | None,
) -> None:
    """Show what a trace holds: its signals, their roles, the period and the gaps."""
    from cutwatch.traces.summary import inspect_trace, read_curves

    if wanted and not plot:
        raise click.UsageError("--signal needs --plot.")
    if plot:
        from cutwatch.cli.offline.plot import plot_paths

        plot_paths(plot, 1)
    summary = inspect_trace(file, parse_mapping(maps), time_unit=time_unit, period_s=period_s)
    if plot:
        _draw(read_curves(file, summary, wanted), file.name, plot)
    if wants_json():
        print_json(asdict(summary))
    else:
        _print(summary)


def _print(summary: "Summary") -> None:
    from cutwatch.model.signals import LONGEST_PERIOD_S, SHORTEST_PERIOD_S

    period_s = summary.period_s
    timing = f" every {period_s * 1000:g} ms, {summary.gaps} gap(s)" if period_s else ", no period"
    tell(f"{summary.format}: {summary.rows} rows{timing}")
    for note in summary.notes:
        tell(printable(note))
    if period_s and not SHORTEST_PERIOD_S <= period_s <= LONGEST_PERIOD_S:
        tell(f"Watching needs {SHORTEST_PERIOD_S * 1000:g} to {LONGEST_PERIOD_S * 1000:g} ms.")
    tell("")
    columns: dict[str, list[str | None]] = {
        "No.": [_short(each.number) for each in summary.signals],
        "Signal": [each.name for each in summary.signals],
        "Role": [each.role for each in summary.signals],
        "Axis": [each.axis for each in summary.signals],
        "Unit": [each.unit for each in summary.signals],
        "First": [_short(each.first) for each in summary.signals],
        "Last": [_short(each.last) for each in summary.signals],
    }
    shown = {title: cells for title, cells in columns.items() if title == "Role" or any(cells)}
    print_table(list(shown), zip(*shown.values(), strict=True))


def _short(value: float | str | None) -> str:
    text = "" if value is None else str(value)
    return text if len(text) <= _LONGEST_CELL else text[: _LONGEST_CELL - 3] + "..."


def _draw(curves: "SignalCurves", title: str, path: Path) -> None:
    import numpy as np
    from matplotlib.figure import Figure

    from cutwatch.cli.offline.plot import save
    from cutwatch.jobs.plots import INK

    figure = Figure(figsize=(10, 0.8 + 1.2 * len(curves.values)), layout="constrained")
    figure.suptitle(printable(title), parse_math=False)
    panels = figure.subplots(len(curves.values), sharex=True, squeeze=False)[:, 0]
    steps = np.diff(curves.time)
    gaps = (
        np.flatnonzero(steps > _GAP_STEPS * np.median(steps)) if len(steps) else steps.astype(int)
    )
    for panel, (signal, values) in zip(panels, curves.values, strict=True):
        known = np.abs(values) < _LARGEST_PLOTTED
        # Lines join a slower signal's values, and stop at a gap.
        breaks = np.cumsum(known)[gaps]
        time, line = (np.insert(each[known], breaks, np.nan) for each in (curves.time, values))
        panel.plot(
            time, line, color=INK, linewidth=0.6, marker="." if len(line) < _MOST_DOTS else ""
        )
        label = signal.name + (f" ({signal.unit})" if signal.unit else "")
        panel.set_title(printable(label), loc="left", fontsize="small", parse_math=False)
        panel.spines[["top", "right"]].set_visible(False)
    clock = curves.time_signal
    label = "row" if clock is None else f"time ({clock.unit})" if clock.unit else clock.name
    panels[-1].set_xlabel(printable(label), parse_math=False)
    save(figure, path)


COMMANDS = (inspect,)
