"""The command that reads an NC program ahead of its job."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from cutwatch.cli.common import NAME, common_options, settings, wants_json
from cutwatch.cli.output import print_json, print_table, printable, tell

if TYPE_CHECKING:
    from cutwatch.jobs.planning.coverage import CoveredCut
    from cutwatch.nc.model import PlannedCut

FIELDS = (
    "line",
    "block",
    "feature",
    "tool",
    "feed_mm_rev",
    "cutting_speed_m_min",
    "speed_rpm",
    "depth_mm",
    "length_mm",
    "duration_s",
    "cycle",
    "unknown",
)
HEADER = ("Line", "Feature", "Tool", "mm/rev", "m/min", "Depth", "Length", "Time (s)")


@click.command()
@click.argument("program", type=click.Path(path_type=Path))
@click.option(
    "--machine", metavar="ID", type=NAME, help="Show where this machine's limits will come from."
)
@click.option("--material", help="The workpiece's material; without it, nothing is borrowed.")
@click.option("--tool", help="The type of tool, where the program gives only a station's number.")
@click.option(
    "--plot",
    type=click.Path(dir_okay=False, path_type=Path),
    metavar="OUT",
    help="Draw the path, coloured by coverage, into this .png, .svg or .pdf.",
)
@common_options
def plan(
    program: Path, machine: str | None, material: str | None, tool: str | None, plot: Path | None
) -> None:
    """List the cuts that an NC program will make.

    With --machine, also how each will be watched, and the monitors are told of the program.
    """
    if not machine and (material or tool):
        raise click.UsageError("--material and --tool need --machine.")
    if plot:
        from cutwatch.cli.offline.plot import plot_paths

        plot_paths(plot, 1)
    from cutwatch.traces.programs import ProgramFile

    file = ProgramFile(program)
    planned = file.plan
    rows: list[tuple[PlannedCut, CoveredCut | None]]
    if machine:
        from cutwatch.api import Plant
        from cutwatch.jobs.planning.coverage_share import CoverageShare

        covered = Plant(settings()).prepare(file, machine, material, tool)
        rows = [(each.cut, each) for each in covered]
    else:
        rows = [(cut, None) for cut in planned.cuts if not cut.in_air]

    if wants_json():
        for cut, coverage in rows:
            print_json({name: getattr(cut, name) for name in FIELDS} | _coverage_fields(coverage))
    elif rows:
        print_table(
            (*HEADER, "Watch", "Limits") if machine else HEADER, (_row(*row) for row in rows)
        )
    else:
        tell("The program makes no cuts.")
    for note in planned.notes:
        click.echo(printable(f"{program.name}: line {note.line}: {note.text}"), err=True)
    if machine and rows:
        tell(f"\n{CoverageShare.of(covered).summary}")
    if plot:
        from cutwatch.cli.offline.plan_plot import draw_plan

        draw_plan(
            planned,
            [(cut, _watch(coverage) if coverage else None) for cut, coverage in rows],
            program.name,
            plot,
        )


def _watch(coverage: "CoveredCut") -> str:
    return "breakage" if coverage.reason else coverage.watch


def _coverage_fields(coverage: "CoveredCut | None") -> dict[str, Any]:
    names = ("watch", "source_machines", "margin", "reason")
    return {name: getattr(coverage, name) for name in names} if coverage else {}


def _row(cut: "PlannedCut", coverage: "CoveredCut | None") -> list[Any]:
    numbers = (
        cut.feed_mm_rev,
        cut.cutting_speed_m_min,
        cut.depth_mm,
        cut.length_mm,
        cut.duration_s,
    )
    feature = f"{cut.feature} ({cut.cycle})" if cut.cycle else cut.feature
    row = [cut.line, feature, cut.tool or "?", *("?" if n is None else f"{n:.4g}" for n in numbers)]
    if coverage:
        sources = (
            f"from {', '.join(coverage.source_machines)}, level within {coverage.margin or 0:.0%}"
        )
        row += [coverage.watch, coverage.reason or sources]
    return row


COMMANDS = (plan,)
