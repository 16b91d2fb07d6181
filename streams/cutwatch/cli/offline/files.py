"""The commands that work on files, with no server running."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cutwatch.cli.common import Number, wants_json
from cutwatch.cli.naming import Named, names_traces
from cutwatch.cli.output import (
    COLOURS,
    print_alarm,
    print_json,
    print_table,
    printable,
    progress,
    tell,
)
from cutwatch.cli.records.plant import print_operations
from cutwatch.lab.paper.options import RANGES, PaperOptions

if TYPE_CHECKING:
    from cutwatch.jobs.check import Report
    from cutwatch.model.cut import Cut
    from cutwatch.model.machine import Calibration

FOUND_ALARM = 1
NOT_WATCHED = 3
CUT_FIELDS = ("id", "start_s", "end_s", "verdict", "reason", "coverage", "watch", "source_machines")
ALARM_FIELDS = (
    *("id", "time_s", "kind", "severity", "cause", "message"),
    *("channel", "tool", "signal", "value", "limit", "limit_version"),
)


@click.command()
@names_traces
def calibrate(named: Named) -> None:
    """Fit the friction, inertia and noise of each spindle that a parameterisation run turns.

    Only a calibrated machine can lend or borrow limits.
    """
    fitted = named.plant().calibrate_drives(progress(named.runs, "Reading"))
    if wants_json():
        for machine, fits in fitted.items():
            drives = [{"inertia": fit.inertia, **asdict(fit)} for fit in fits]
            print_json({"machine": machine, **drives[0], "drives": drives})
        return
    rows = ((machine, *_calibration_row(fit)) for machine, fits in fitted.items() for fit in fits)
    print_table(("Machine", "Drive", "Explained", "Residual", "Noise", "Friction", "Inertia"), rows)


def _calibration_row(fit: "Calibration") -> tuple[str, ...]:
    from cutwatch.model.roles import drive_of, unit_of

    unit = unit_of(fit.load_role)
    return (
        drive_of(fit.load_role),
        f"{fit.explained:.2%}",
        f"{fit.residual:.3g} {unit}",
        f"{fit.noise[0]:.3g} {unit}",
        f"{fit.friction_forward[-1]:.3g} {unit} at {fit.top_rpm:.0f} rpm",
        f"{1000 * fit.inertia:.3g} {unit} for 1000 rpm/s",
    )


@click.command()
@names_traces
@click.option("--replace", is_flag=True, help="Drop the earlier references of these operations.")
def learn(named: Named, replace: bool) -> None:
    """Teach in: archive the cuts of good traces as references, and recompute their limits."""
    learned = named.plant().learn(
        progress(named.runs, "Reading"),
        replace=replace,
        progress=lambda names: progress(names, "Building limits"),
    )
    for name, cut in learned.skipped:
        note = f"passed over the cut at {cut.start_s:.2f} s: {_label(cut)}{cut.disturbance}"
        click.echo(printable(f"{name}: {note}"), err=True)
    print_operations(learned.operations)
    if not wants_json():
        for alarm in learned.alarms:
            print_alarm(alarm)


@click.command()
@names_traces
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="OUT",
    help="Draw loads, limits and alarms into this .png, .svg or .pdf; numbered for many traces.",
)
@click.option(
    "--method",
    type=click.Choice(["default", "paper"]),
    default="default",
    help="`paper` is the limit-transfer paper's method, as a baseline. The next four are its own.",
)
@click.option(
    "--safety",
    type=Number(*RANGES["safety"]),
    metavar="C",
    help=f"Standard deviations from envelope to limit. [default: {PaperOptions.safety:g}]",
)
@click.option(
    "--tolerance-ms",
    type=Number(*RANGES["tolerance_ms"]),
    metavar="Q",
    help=f"The envelopes' reach either way. [default: {PaperOptions.tolerance_ms:g}]",
)
@click.option(
    "--no-isolation",
    "isolation",
    flag_value=False,
    default=None,
    help="Leave friction and inertia in the load.",
)
@click.option(
    "--running-mean",
    type=click.IntRange(*RANGES["running_mean"]),
    metavar="N",
    help="Smooth the watched signal over N samples.",
)
def check(named: Named, plot: Path | None, method: str, **paper_options: Any) -> None:
    """Judge traces exactly as the live monitor would. Stores nothing.

    Exits with 1 if there is an alarm, else with 3 if some trace could not be watched.
    """
    given = {name: value for name, value in paper_options.items() if value is not None}
    if given and method != "paper":
        raise click.UsageError(
            "--safety, --tolerance-ms, --no-isolation and --running-mean need --method paper."
        )
    if plot:
        from cutwatch.cli.offline.plot import draw_report, plot_paths

        paths = iter(plot_paths(plot, len(named.runs)))
    verdicts: Counter[str] = Counter()
    paper = PaperOptions(**given) if method == "paper" else None
    reports = iter(named.plant().check(named.runs, curves=plot is not None, paper=paper))
    parts = Counter(named.firsts)
    chains: dict[int, Report] = {}
    for run, first in zip(named.given, named.firsts, strict=True):
        if first in chains:
            _print_part(chains[first], run.name)
            continue
        report = next(reports)
        if parts[first] > 1:
            chains[first] = report
        verdicts[report.verdict] += 1
        _print_report(report, report.stream.name)
        if plot:
            draw_report(report, next(paths))
    if len(named.runs) > 1 and not wants_json():
        tell(", ".join(f"{verdicts[verdict]} {verdict}" for verdict in COLOURS))
    status = FOUND_ALARM if verdicts["alarm"] else NOT_WATCHED if verdicts["unmonitored"] else 0
    click.get_current_context().exit(status)


def _print_part(report: "Report", name: str) -> None:
    """A further file of a chain. A script gets a line for every file that it named."""
    if wants_json():
        _print_report(report, name)
    else:
        click.echo(printable(f"{'':11}  {name}: judged with {report.stream.name}"))


def _print_report(report: "Report", file: str) -> None:
    from cutwatch.admin.places import describe_alarm_place, describe_cause

    if wants_json():
        print_json({"file": file, **_plain(report)})
        return
    verdict = click.style(f"{report.verdict:11}", fg=COLOURS[report.verdict])
    click.echo(f"{verdict}  {printable(file)}")
    notes = []
    for alarm in report.alarms:
        place = describe_alarm_place(alarm, report.stream.context.signals)
        text = "; ".join(filter(None, (alarm.message, describe_cause(alarm.cause))))
        notes.append((alarm.time_s or 0.0, _tag(place, alarm.tool) + text))
    for cut in report.cuts:
        if cut.coverage != "watched":
            notes.append((cut.start_s, f"{_label(cut)}{cut.reason}"))
        elif cut.watch == "breakage":
            text = f"{cut.machine} has no limits for this cut: only breakage shows"
            notes.append((cut.start_s, _label(cut) + text))
    for time_s, text in sorted(notes):
        click.echo(f"{time_s:9.3f} s  {printable(text)}")
    if not report.cuts:
        click.echo(f"{'':11}  no cut was found")


def _label(cut: "Cut") -> str:
    from cutwatch.admin.places import describe_place, place_of

    return _tag(describe_place(cut.context), place_of(cut).tool)


def _tag(place: str, tool: str | None) -> str:
    """Before a note, on a machine with several channels or spindles."""
    return f"[{'; '.join(filter(None, (place, tool)))}] " if place else ""


def _plain(report: "Report") -> dict[str, Any]:
    from cutwatch.admin.places import place_of, reason_code
    from cutwatch.store.sql.database import to_json

    cuts = [
        {name: getattr(cut, name) for name in CUT_FIELDS}
        | {**vars(place_of(cut)), "reason_code": reason_code(cut)}
        for cut in report.cuts
    ]
    alarms = [
        {name: getattr(alarm, name) for name in ALARM_FIELDS}
        | {"raised_s": report.raised_s(alarm), "findings": list(map(to_json, alarm.findings))}
        for alarm in report.alarms
    ]
    machine = report.stream.machine
    return {"machine": machine, "verdict": report.verdict, "cuts": cuts, "alarms": alarms}


COMMANDS = (calibrate, learn, check)
