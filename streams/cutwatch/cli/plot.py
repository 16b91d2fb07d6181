"""Draw a checked trace: the signal, its process load inside the limits, and any alarm."""

from pathlib import Path
from textwrap import fill
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from cutwatch.cli.output import printable
from cutwatch.errors import InputError
from cutwatch.method.layout import LEVEL, WINDOWS_S
from cutwatch.method.verdict import UNITS

if TYPE_CHECKING:
    from cutwatch.jobs.check import Report

SUFFIXES = (".png", ".svg", ".pdf")
USUAL_WINDOW = 1
INK, BAND, ALARM, UNWATCHED = "#1f3b57", "#2e9d5b", "#c62828", "#e0a800"


def plot_paths(path: Path, count: int) -> list[Path]:
    """Where each trace's plot goes. Raises InputError now for a path that would fail later."""
    if path.suffix.lower() not in SUFFIXES:
        raise InputError(f"{path}: a plot's name must end in {', '.join(SUFFIXES)}")
    if not path.parent.is_dir():
        raise InputError(f"{path}: there is no folder {path.parent}")
    digits = len(str(count))
    return [
        path.with_stem(f"{path.stem}-{n:0{digits}}") if n > 1 else path for n in range(1, count + 1)
    ]


def draw_report(report: "Report", path: Path) -> None:
    trace, role = report.stream.trace, report.stream.context.load_role
    figure = Figure(figsize=(10, 5.5), layout="constrained")
    raw, process = figure.subplots(2, sharex=True, height_ratios=(1, 2))
    title = f"{report.stream.name} on {report.stream.machine}: {report.verdict}"
    raw.set_title(printable(title), loc="left", parse_math=False)
    raw.plot(trace.time, trace.signals[role], color=INK, linewidth=0.6)
    raw.set_ylabel(f"{role.replace('_', ' ')} ({UNITS[role]})")
    _draw_limits(process, report)
    process.set(xlabel="time (s)", ylabel=f"process load ({UNITS[role]})")

    for cut in report.cuts:
        if cut.verdict == "unmonitored":
            process.axvspan(
                cut.start_s, cut.end_s, color=UNWATCHED, alpha=0.15, label="not watched"
            )
    for alarm in report.alarms:
        time_s, value = alarm.time_s or 0.0, alarm.value or 0.0
        raw.axvline(time_s, color=ALARM, linewidth=0.8)
        label = fill(f"{time_s:.3f} s: {alarm.message}", 60)
        process.plot(time_s, value, "o", color=ALARM, label=label)
    handles, labels = process.get_legend_handles_labels()
    legend = dict(list(zip(labels, handles, strict=True))[:8])
    process.legend(legend.values(), legend.keys(), fontsize="small")
    for axes in (raw, process):
        axes.spines[["top", "right"]].set_visible(False)
    try:
        figure.savefig(path, dpi=110)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None


def _draw_limits(axes: Axes, report: "Report") -> None:
    """Of the five checks, show the one that raised the first alarm."""
    window = USUAL_WINDOW
    if first := next((alarm for alarm in report.alarms if alarm.cut), None):
        window = (
            LEVEL
            if first.window_s is None
            else int(np.searchsorted(WINDOWS_S, first.window_s, "right")) - 1
        )
    ticks = report.log["load"] != 0
    time, log = report.stream.trace.time[ticks], report.log[ticks]
    axes.plot(
        time,
        log["load"],
        color=INK,
        linewidth=0.5,
        alpha=0.35,
        label="without friction and inertia",
    )
    checked = log["high"][:, window] != log["low"][:, window]
    if checked.any():
        value, low, high = (
            np.where(checked, log[name][:, window], np.nan) for name in ("value", "low", "high")
        )
        name = (
            "the cut's level" if window == LEVEL else f"mean over {WINDOWS_S[window] * 1000:.0f} ms"
        )
        axes.plot(time, value, color=INK, linewidth=1.0, label=name)
        axes.fill_between(time, low, high, color=BAND, alpha=0.22, linewidth=0, label="limits")
