"""The command that reruns the limit-transfer paper's experiment."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cutwatch.cli.common import common_options, wants_json
from cutwatch.cli.naming import READING_OPTIONS, Named, parse_mapping
from cutwatch.cli.output import print_json, print_table, printable, progress, tell
from cutwatch.errors import InputError

if TYPE_CHECKING:
    from cutwatch.lab.study.experiment import Study

USUAL_SEED = 1
map_option, time_unit_option, period_option = READING_OPTIONS


@click.command()
@click.option(
    "--list",
    "run_list",
    type=click.Path(path_type=Path),
    help="Your own runs: a list as for `check`, with a column `label` that holds calibration, "
    "reference, ok or a fault's name.",
)
@map_option
@time_unit_option
@period_option
@click.option(
    "--seed",
    type=click.IntRange(min=0),
    metavar="N",
    help=f"Which fleet to simulate. [default: {USUAL_SEED}]",
)
@click.option(
    "--out",
    type=click.Path(dir_okay=False, path_type=Path),
    default="study.html",
    show_default=True,
    help="The report to write.",
)
@common_options
def study(
    run_list: Path | None,
    maps: tuple[str, ...],
    time_unit: str | None,
    period_s: float | None,
    seed: int | None,
    out: Path,
) -> None:
    """Rerun the limit-transfer paper's experiment, and write a report.

    Compares the default method, the paper's, and DTW with DBSCAN, on simulated lathes or on your
    own runs. Leaves your plant as it is.
    """
    if run_list and seed is not None:
        raise click.UsageError("--seed chooses a simulated fleet, so it cannot go with --list.")
    if not run_list and (maps or time_unit or period_s):
        raise click.UsageError("--map, --period and --time-unit need --list.")
    if not out.parent.is_dir():
        raise InputError(f"{out}: there is no folder {out.parent}")
    from cutwatch.lab.study.experiment import run_study
    from cutwatch.lab.study.report import render
    from cutwatch.lab.study.runs import listed_runs, simulated_runs

    if run_list:
        reader = Named([], parse_mapping(maps), time_unit, period_s).plant()
        runs = listed_runs(run_list, lambda listed: reader.streams(progress(listed, "Reading")))
    else:
        runs = simulated_runs(USUAL_SEED if seed is None else seed)
    result = run_study(runs, lambda sets: progress(sets, "Learning and judging"))
    (_print_lines if wants_json() else _print_table)(result)
    try:
        out.write_text(render(result), "utf-8")
    except OSError as error:
        raise InputError(f"{out}: {error.strerror}") from None
    tell(printable(f"The report is in {out}"))


def _print_lines(result: "Study") -> None:
    from cutwatch.lab.study.scores import summary

    for setting, row in summary(result.outcomes).items():
        paper = setting.method == "paper"
        print_json(
            {
                "method": setting.method,
                "safety": setting.options.safety if paper else None,
                "tolerance_ms": setting.options.tolerance_ms if paper else None,
                "isolation": setting.options.isolation,
                "data": result.runs.origin,
                **{scenario: asdict(score) for scenario, score in row.items()},
            }
        )


def _print_table(result: "Study") -> None:
    from cutwatch.lab.study.scores import SCENARIOS, summary

    tell(printable(f"Faults found / false alarms on {result.runs.origin}") + "\n")
    rows = [
        (setting.name, *(f"{each.found_text} / {each.false_alarms_text}" for each in row.values()))
        for setting, row in summary(result.outcomes).items()
    ]
    print_table(("Method", *SCENARIOS.values()), rows)
    tell("")


COMMANDS = (study,)
