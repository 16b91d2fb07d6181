"""Draw what a method saw in a trace: the load inside its limits, and any alarm."""

from textwrap import fill

import numpy as np
from matplotlib.axes import Axes

from cutwatch.jobs.check import Curves, Report
from cutwatch.model.roles import unit_of

INK, BAND, ALARM, UNWATCHED = "#1f3b57", "#2e9d5b", "#c62828", "#e0a800"
LONGEST_LEGEND = 8


def draw_check(axes: Axes, report: Report) -> None:
    """The report must have been made with curves."""
    assert report.curves
    _draw_curves(axes, report.curves)
    for cut in report.cuts:
        if cut.verdict == "unmonitored":
            axes.axvspan(cut.start_s, cut.end_s, color=UNWATCHED, alpha=0.15, label="not watched")
    for alarm in report.alarms:
        time_s = alarm.time_s or 0.0
        label = fill(f"{time_s:.3f} s: {alarm.message}", 60)
        axes.plot(time_s, alarm.value or 0.0, "o", color=ALARM, label=label)
    for warning in report.warnings.values():
        axes.plot(warning.time_s or 0.0, warning.value or 0.0, "o", color=ALARM, fillstyle="none")
    handles, labels = axes.get_legend_handles_labels()
    legend = dict(list(dict(zip(labels, handles, strict=True)).items())[:LONGEST_LEGEND])
    axes.legend(legend.values(), legend.keys(), fontsize="small")
    axes.set(xlabel="time (s)", ylabel=f"load ({unit_of(report.stream.context.load_role)})")
    axes.spines[["top", "right"]].set_visible(False)


def _draw_curves(axes: Axes, curves: Curves) -> None:
    axes.plot(
        curves.time, curves.load, color=INK, linewidth=0.5, alpha=0.35, label=curves.load_name
    )
    if np.isfinite(curves.high).any():
        axes.plot(curves.time, curves.value, color=INK, linewidth=1.0, label=curves.value_name)
        axes.fill_between(
            curves.time,
            curves.low,
            curves.high,
            color=BAND,
            alpha=0.22,
            linewidth=0,
            label="limits",
        )
    if curves.expected is not None and np.isfinite(curves.expected).any():
        axes.plot(curves.time, curves.expected, "--", color=BAND, linewidth=1.0, label="expected")
