"""Plot a program's path, with each cut coloured by how it will be watched."""

from collections import defaultdict
from pathlib import Path

import numpy as np
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from cutwatch.cli.offline.plot import save
from cutwatch.cli.output import printable
from cutwatch.jobs.plots import BAND, INK, UNWATCHED
from cutwatch.nc.model import Plan, PlannedCut

# Line styles differ too, so that colour alone tells nothing.
STYLES = {
    None: ("cut", INK, "solid"),
    "own": ("own limits", BAND, "solid"),
    "borrowed": ("borrowed limits", "#1976d2", "dashed"),
    "scaled": ("scaled limits", "#7b1fa2", "dashdot"),
    "breakage": ("breakage and collision only", UNWATCHED, "dotted"),
}


def draw_plan(
    plan: Plan, cuts: list[tuple[PlannedCut, str | None]], title: str, path: Path
) -> None:
    figure = Figure(figsize=(10, 6), layout="constrained")
    axes = figure.subplots()
    plane = [2, 0] if plan.lathe else [0, 1]
    rapids = [np.array(move)[:, plane] for move in plan.rapids]
    axes.add_collection(LineCollection(rapids, colors="0.8", linewidths=0.6, label="rapid"))
    paths = defaultdict(list)
    for cut, watch in cuts:
        if cut.path:
            paths[watch].append(np.array(cut.path)[:, plane])
    for watch, lines in paths.items():
        name, colour, style = STYLES[watch]
        axes.add_collection(
            LineCollection(lines, colors=colour, linestyles=style, linewidths=2, label=name)
        )
    axes.autoscale_view()
    across, up = ("Z (mm)", "X (mm, radius)") if plan.lathe else ("X (mm)", "Y (mm)")
    axes.set(xlabel=across, ylabel=up)
    axes.set_aspect("equal", adjustable="datalim")
    pathless = sum(not cut.path for cut, _ in cuts)
    note = f" ({pathless} cut(s) have no known path)" if pathless else ""
    axes.set_title(printable(title) + note, loc="left", parse_math=False)
    axes.legend(fontsize="small", loc="upper left")
    save(figure, path)
