"""The commands that work on files, with no server running."""

from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cutwatch.cli.common import Number, wants_json
from cutwatch.cli.naming import Named, names_traces
from cutwatch.cli.new_machines import telling_of_new
from cutwatch.cli.offline.reports import describe_verdicts, exit_by, label, printed
from cutwatch.cli.output import (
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
    from cutwatch.model.machine import Calibration


@click.command()
@names_traces
def calibrate(named: Named) -> None:
    """Fit each spindle and feed axis that a parameterisation run exercises.

    It is optional wherever ordinary parts have spindle ramps and rapid moves, as those calibrate a
    machine too. Only a calibrated machine can lend or borrow limits.
    """
    with telling_of_new(run.machine for run in named.runs):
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
@click.option(
    "--whole-life",
    is_flag=True,
    help="The traces run, in this order, from a new edge to one that was due for changing.",
)
def learn(named: Named, replace: bool, whole_life: bool) -> None:
    """Teach in: archive the cuts of good traces as references, and recompute their limits."""
    with telling_of_new(run.machine for run in named.runs):
        from cutwatch.jobs.learn import NO_LIFE

    learned = named.plant().learn(
        progress(named.runs, "Reading"),
        replace=replace,
        whole_life=whole_life,
        progress=lambda names: progress(names, "Building limits"),
    )
    for name, cut in learned.skipped:
        note = f"passed over the cut at {cut.start_s:.2f} s: {label(cut)}{cut.disturbance}"
        click.echo(printable(f"{name}: {note}"), err=True)
    for each in learned.unworn:
        click.echo(printable(f"{each.id} {each.context.tool or each.machine}: {NO_LIFE}"), err=True)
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
    paper = PaperOptions(**given) if method == "paper" else None
    reports = named.plant().check(named.runs, curves=plot is not None, paper=paper)
    verdicts: Counter[str] = Counter()
    for report in printed(named, reports):
        verdicts[report.verdict] += 1
        if plot:
            draw_report(report, next(paths))
    if len(named.runs) > 1 and not wants_json():
        tell(describe_verdicts(verdicts))
    exit_by(verdicts)


COMMANDS = (calibrate, learn, check)
