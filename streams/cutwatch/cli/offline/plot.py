"""Plot a checked trace into a file: each load as recorded, above what the method saw."""

from pathlib import Path
from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from cutwatch.cli.output import printable
from cutwatch.errors import InputError
from cutwatch.jobs.plots import ALARM, INK, draw_check, watched_loads
from cutwatch.model.roles import SIGNALS, unit_of

if TYPE_CHECKING:
    from cutwatch.jobs.check import Report

SUFFIXES = (".png", ".svg", ".pdf")
WIDTH_INCHES, RAW_INCHES, JUDGED_INCHES = 10.0, 1.9, 3.6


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
    """A panel for each load as recorded, then one for each channel and the load it cut with."""
    trace, watched = report.stream.trace, watched_loads(report)
    loads = sorted({load for _, load in watched if load in trace.signals}, key=SIGNALS.index)
    heights = [RAW_INCHES] * len(loads) + [JUDGED_INCHES] * len(watched)
    figure = Figure(figsize=(WIDTH_INCHES, sum(heights)), layout="constrained")
    panels = figure.subplots(len(heights), sharex=True, height_ratios=heights, squeeze=False)[:, 0]
    title = f"{report.stream.name} on {report.stream.machine}: {report.verdict}"
    figure.suptitle(printable(title), parse_math=False)
    for raw, load in zip(panels, loads, strict=False):
        raw.plot(trace.time, trace.signals[load], color=INK, linewidth=0.6)
        raw.set_ylabel(f"{load.replace('_', ' ')} ({unit_of(load)})")
        raw.spines[["top", "right"]].set_visible(False)
        for alarm in report.alarms:
            if alarm.signal == load:
                raw.axvline(alarm.time_s or 0.0, color=ALARM, linewidth=0.8)
    for judged, (channel, load) in zip(panels[len(loads) :], watched, strict=True):
        draw_check(judged, report, (channel, load))
        judged.label_outer()
        if len(watched) > 1:
            judged.set_title(f"channel {channel}, {load.replace('_', ' ')}", loc="left")
    save(figure, path)


def save(figure: Figure, path: Path) -> None:
    try:
        figure.savefig(path, dpi=110)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
