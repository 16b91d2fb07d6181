"""Plot a checked trace into a file: the signal as recorded, above what the method saw."""

from pathlib import Path
from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from cutwatch.cli.output import printable
from cutwatch.errors import InputError
from cutwatch.jobs.plots import ALARM, INK, draw_check
from cutwatch.model.roles import unit_of

if TYPE_CHECKING:
    from cutwatch.jobs.check import Report

SUFFIXES = (".png", ".svg", ".pdf")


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
    raw.set_ylabel(f"{role.replace('_', ' ')} ({unit_of(role)})")
    raw.spines[["top", "right"]].set_visible(False)
    for alarm in report.alarms:
        raw.axvline(alarm.time_s or 0.0, color=ALARM, linewidth=0.8)
    draw_check(process, report)
    save(figure, path)


def save(figure: Figure, path: Path) -> None:
    try:
        figure.savefig(path, dpi=110)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
