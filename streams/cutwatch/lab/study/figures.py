"""A study's figures, as PNG data addresses."""

import base64
import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cutwatch.jobs.plots import ALARM, BAND, INK, draw_check
from cutwatch.lab.study.examples import ClusterMap, ShownRun
from cutwatch.lab.study.runs import GOOD


def limits_figure(example: ShownRun, origin: str) -> str:
    """A row for each method, and a column for each run."""
    rows = len(example.checks[0][1])
    figure = Figure(figsize=(12, 3.4 * rows), layout="constrained")
    grid = figure.subplots(rows, len(example.checks), sharex=True, sharey=True, squeeze=False)
    for column, (run, reports) in zip(grid.T, example.checks, strict=True):
        for axes, (setting, report) in zip(column, reports.items(), strict=True):
            draw_check(axes, report)
            title = f"{setting.name}. Run labelled {run.label}: {report.verdict}"
            axes.set_title(title, loc="left", fontsize="medium", parse_math=False)
            axes.label_outer()
    _fit_to_load(grid[0, 0], example)
    return _address(figure, origin)


def map_figure(mapped: ClusterMap, origin: str) -> str:
    figure = Figure(figsize=(8, 5), layout="constrained")
    axes = figure.subplots()
    count = len(mapped.points) - len(mapped.runs)
    axes.scatter(
        mapped.points[:count, 0], mapped.points[:count, 1], s=18, color=INK, label="reference"
    )
    several_machines = len({run.stream.machine for run, _ in mapped.runs}) > 1
    for (x, y), (run, verdict) in zip(mapped.points[count:], mapped.runs, strict=True):
        good = run.label == GOOD
        axes.scatter(
            x,
            y,
            s=55,
            marker="o" if good else "^",
            color=ALARM if verdict == "alarm" else BAND,
            alpha=0.8,
            label=f"{'good' if good else 'faulty'} run: {verdict}",
        )
        if several_machines:
            axes.annotate(
                run.stream.machine, (x, y), (6, 3), textcoords="offset points", parse_math=False
            )
    handles, labels = axes.get_legend_handles_labels()
    legend = dict(zip(labels, handles, strict=True))
    figure.legend(legend.values(), legend.keys(), loc="outside right upper", frameon=False)
    axes.set_aspect("equal", "datalim")
    axes.set(xlabel="MDS 1", ylabel="MDS 2")
    axes.spines[["top", "right"]].set_visible(False)
    return _address(figure, origin)


def _fit_to_load(axes: Axes, example: ShownRun) -> None:
    """The paper's limits spike at every step in the load, which would flatten all the rest."""
    reports = [report for _, by_setting in example.checks for report in by_setting.values()]
    loads = np.concatenate([report.curves.load for report in reports if report.curves])
    low, high = np.nanmin(loads), np.nanmax(loads)
    if high > low:
        # With room above for the legend.
        axes.set_ylim(low - 0.1 * (high - low), high + 0.8 * (high - low))


def _address(figure: Figure, origin: str) -> str:
    # In the picture itself, so that a copy of it still says whether it is simulated.
    figure.supxlabel(
        f"Data: {origin}", x=0.99, ha="right", fontsize="small", color="gray", parse_math=False
    )
    png = io.BytesIO()
    figure.savefig(png, format="png", dpi=110)
    return f"data:image/png;base64,{base64.b64encode(png.getvalue()).decode()}"
