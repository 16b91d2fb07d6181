"""Draw what a method saw in a trace: the load inside its limits, and any alarm."""

from dataclasses import replace
from textwrap import fill

import numpy as np
from matplotlib.axes import Axes

from cutwatch.jobs.check import Curves, Report
from cutwatch.model.recording import Stream
from cutwatch.model.roles import SIGNALS, unit_of

INK, BAND, ALARM, UNWATCHED = "#1f3b57", "#2e9d5b", "#c62828", "#e0a800"
LONGEST_LEGEND, LEGEND_COLUMNS = 8, 60


def watched_loads(report: Report) -> list[tuple[int, str]]:
    """Each channel with each load that it cut or alarmed on; if it did neither, with its first."""
    found = {(cut.context.channel, cut.context.load_role) for cut in report.cuts}
    found |= {(each.channel, each.signal) for each in report.alarms if each.channel and each.signal}
    unused = report.channel_curves.keys() - {channel for channel, _ in found}
    found |= {(channel, report.stream.context.of_channel(channel).load_role) for channel in unused}
    return sorted(found, key=lambda pair: (pair[0], SIGNALS.index(pair[1])))


def draw_check(axes: Axes, report: Report, watched: tuple[int, str] | None = None) -> None:
    """One of `watched_loads`, by default the first. The report must have been made with curves."""
    channel, load = watched = watched or watched_loads(report)[0]
    if curves := report.channel_curves.get(channel):
        _draw_curves(axes, _while_on(curves, report.stream, channel, load))
    for cut in report.cuts:
        if cut.verdict == "unmonitored" and (cut.context.channel, cut.context.load_role) == watched:
            axes.axvspan(cut.start_s, cut.end_s, color=UNWATCHED, alpha=0.15, label="not watched")
    for alarm in report.alarms:
        if (alarm.channel, alarm.signal) != watched:
            continue
        time_s = alarm.time_s or 0.0
        label = fill(f"{time_s:.3f} s: {alarm.message}", LEGEND_COLUMNS)
        axes.plot(time_s, alarm.value or 0.0, "o", color=ALARM, label=label)
        if first := report.warnings.get(alarm.id):
            axes.plot(first.time_s or 0.0, first.value or 0.0, "o", color=ALARM, fillstyle="none")
    handles, labels = axes.get_legend_handles_labels()
    legend = dict(list(dict(zip(labels, handles, strict=True)).items())[:LONGEST_LEGEND])
    axes.legend(legend.values(), legend.keys(), fontsize="small")
    axes.set(xlabel="time (s)", ylabel=f"load ({unit_of(load)})")
    axes.spines[["top", "right"]].set_visible(False)


def _while_on(curves: Curves, stream: Stream, channel: int, load: str) -> Curves:
    """Blank wherever the channel worked on another spindle, whose load has another scale."""
    on_it = np.zeros(len(stream.trace), bool)
    for rows, context in stream.sections():
        on_it[rows] = context.of_channel(channel).load_role == load
    if on_it.all():
        return curves
    shown = np.isin(curves.time, stream.trace.time[on_it])
    return replace(curves, time=np.where(shown, curves.time, np.nan))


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
            label="envelope",
        )
    if curves.expected is not None and np.isfinite(curves.expected).any():
        axes.plot(
            curves.time, curves.expected, "--", color=BAND, linewidth=1.0, label="reference curve"
        )
