"""The commands that train, try and choose the classifiers of a milling cutter's state."""

from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

import click

from cutwatch.cli.common import NAME, common_options, settings, wants_json
from cutwatch.cli.naming import READING_OPTIONS, parse_mapping
from cutwatch.cli.new_machines import telling_of_new
from cutwatch.cli.output import counter, print_json, print_table, printable, progress, tell
from cutwatch.cutter.methods import METHODS, NETWORKS

if TYPE_CHECKING:
    from cutwatch.cutter.recording import Example
    from cutwatch.cutter.training.evaluation import Score

name_option = click.option("--name", required=True, help="The model's name.")
version_option = click.option(
    "--version", type=click.IntRange(1, 10**9), help="Its version. [default: the newest]"
)


def reads_list(command: Callable[..., None]) -> Callable[..., None]:
    listing = click.option(
        "--list",
        "run_list",
        required=True,
        type=click.Path(path_type=Path),
        help="A CSV file with the columns file, state (good, worn, very_worn, broken; not needed "
        "to classify) and, if known, tool, spindle_speed, feed, depth.",
    )
    for option in (common_options, *reversed(READING_OPTIONS), listing):
        command = option(command)
    return command


@click.group()
@common_options
def cutter() -> None:
    """Tell from motor currents whether a milling cutter is good, worn or broken."""


def _examples(
    run_list: Path, maps: tuple[str, ...], time_unit: str | None, period_s: float | None
) -> list["Example"]:
    from cutwatch.jobs.cutter import read_examples
    from cutwatch.traces.runs.cutter_files import read_cutter_list

    rows = read_cutter_list(run_list, labelled=True)
    return read_examples(progress(rows, "Reading"), parse_mapping(maps), time_unit, period_s)


@cutter.command()
@reads_list
@name_option
@click.option("--method", type=click.Choice(METHODS), help="[default: orders]")
@click.option("--network", type=click.Choice(NETWORKS), help="The paper's. [default: mlp-8-8]")
def train(
    run_list: Path,
    maps: tuple[str, ...],
    time_unit: str | None,
    period_s: float | None,
    name: str,
    method: str | None,
    network: str | None,
) -> None:
    """Train a classifier, and store it as the name's next version."""
    if network and method == "orders":
        raise click.UsageError("--network belongs to --method paper.")
    from cutwatch.cutter.training import evaluation
    from cutwatch.jobs.cutter import store_model
    from cutwatch.model.names import check_name
    from cutwatch.store.sql.database import Database, to_json
    from cutwatch.traces.files import about

    check_name("model", name)
    plant, examples = settings(), _examples(run_list, maps, time_unit, period_s)
    with about(run_list):
        model = evaluation.train(
            examples, network or (NETWORKS[0] if method == "paper" else "orders")
        )
    with Database(plant) as database:
        version = store_model(database, name, model, examples)
    if wants_json():
        print_json(to_json(version))
    signals = ", ".join(version.summary["signals"])
    tell(printable(f"Stored {version}, from {signals} of {len(examples)} runs."))
    tell("It judges live only the machines that `cutwatch cutter use` gives its name to.")


@cutter.command()
@reads_list
@name_option
@version_option
def classify(
    run_list: Path,
    maps: tuple[str, ...],
    time_unit: str | None,
    period_s: float | None,
    name: str,
    version: int | None,
) -> None:
    """Give each recording's state, or `unknown` with the reason."""
    from cutwatch.cutter.model import classify
    from cutwatch.store.sql.database import Database
    from cutwatch.store.sql.tools import cutter_models
    from cutwatch.traces.runs.cutter_files import read_cutter_list, read_take

    rows, mapping = read_cutter_list(run_list, labelled=False), parse_mapping(maps)
    with Database(settings(), create=False) as database, database.read() as connection:
        model = cutter_models.load(connection, cutter_models.find(connection, name, version))
    verdicts = [
        (row.run.name, classify(model, take.recording))
        for row in progress(rows, "Classifying")
        for take in [
            read_take(
                row.run.file, row.cutting, mapping, time_unit, period_s=row.run.period_s or period_s
            )
        ]
    ]
    if wants_json():
        for file, verdict in verdicts:
            print_json({"file": file} | asdict(verdict))
        return
    print_table(
        ("File", "State", "Confidence", "Windows", "Reason"),
        (
            (file, v.state, None if v.reason else f"{v.confidence:.0%}", v.windows, v.reason)
            for file, v in verdicts
        ),
    )


@cutter.command()
@reads_list
@click.option("--method", type=click.Choice(METHODS), help="Only this one. [default: both]")
@click.option(
    "--network",
    "networks",
    multiple=True,
    type=click.Choice((*NETWORKS, "all")),
    help="The paper's. Repeatable. [default: mlp-8-8]",
)
@click.option(
    "--hold-out",
    type=click.Choice(("run", "tool", "cutting")),
    default="run",
    show_default=True,
    help="What is kept whole: each run, each cutter, or each set of cutting data.",
)
@click.option("--folds", type=click.IntRange(2), default=6, show_default=True)
def evaluate(
    run_list: Path,
    maps: tuple[str, ...],
    time_unit: str | None,
    period_s: float | None,
    method: str | None,
    networks: tuple[str, ...],
    hold_out: str,
    folds: int,
) -> None:
    """Cross-validate the methods side by side. It stores nothing, and `unknown` is wrong."""
    from cutwatch.cutter.training.evaluation import cross_validate, folds_of
    from cutwatch.traces.files import about

    names = [] if method == "paper" else ["orders"]
    if method != "orders":
        names += NETWORKS if "all" in networks else networks or NETWORKS[:1]
    examples = _examples(run_list, maps, time_unit, period_s)
    with about(run_list):
        splits = folds_of(examples, hold_out, folds)
        with counter(len(names) * len(splits), "Training") as advance:
            scores = [cross_validate(examples, name, splits, advance) for name in names]
    if wants_json():
        for score in scores:
            print_json(_as_json(score) | {"hold_out": hold_out, "folds": len(splits)})
    else:
        tell(f"{len(examples)} runs in {len(splits)} folds, held out by {hold_out}.\n")
        _print_scores(scores)


def _as_json(score: "Score") -> dict[str, object]:
    paper = score.method in NETWORKS
    return {
        "method": "paper" if paper else score.method,
        "network": score.method if paper else None,
        "runs": len(score.examples),
        "right": score.right,
        "accuracy": score.right / len(score.examples),
        "confusion": score.confusion(),
        "verdicts": [
            {"file": run.name, "truth": run.state, "state": v.state, "confidence": v.confidence}
            for run, v in zip(score.examples, score.verdicts, strict=True)
        ],
    }


def _print_scores(scores: list["Score"]) -> None:
    rows = []
    for score in scores:
        name = f"paper, {score.method}" if score.method in NETWORKS else score.method
        count = len(score.examples)
        lead = [name, f"{score.right} of {count} ({score.right / count:.1%})"]
        for state, said in score.confusion().items():
            rows.append((*lead, state, *said.values()))
            lead = ["", ""]
    print_table(("Method", "Right", "Truth", *(f"Said {state}" for state in said)), rows)
    for run, verdict in zip(scores[0].examples, scores[0].verdicts, strict=True):
        if run.state != verdict.state:
            why = verdict.reason or f"{verdict.confidence:.0%}"
            said_text = f"{scores[0].method} said {verdict.state} ({why})"
            tell(printable(f"{run.name} is {run.state}; {said_text}"))


@cutter.command()
@common_options
def models() -> None:
    """List every version of every model, and the machines that use it."""
    from cutwatch.store.sql.database import Database, to_json
    from cutwatch.store.sql.tools import cutter_models

    with Database(settings(), create=False) as database, database.read() as connection:
        found = cutter_models.versions(connection)
        used = {
            machine: cutter_models.for_machine(connection, machine)
            for machine in cutter_models.choices(connection)
        }
    rows = []
    for each in found:
        machines = [name for name in used if used[name] == each]
        if wants_json():
            print_json(to_json(each) | {"machines": machines})
        rows.append(
            (
                each.name,
                each.version,
                f"{each.created.astimezone():%Y-%m-%d %H:%M}",
                each.summary["method"],
                ", ".join(f"{count} {state}" for state, count in each.summary["runs"].items()),
                f"{', '.join(each.summary['signals'])} at {each.summary['rate_hz']:g} Hz",
                ", ".join(machines),
            )
        )
    if not wants_json():
        print_table(("Model", "Version", "Trained", "Method", "Runs", "Signals", "Used by"), rows)


@cutter.command()
@click.option("--machine", metavar="ID", type=NAME, required=True)
@click.option("--name", help="The model's name. Without it, the machine's cutters are not judged.")
@version_option
@common_options
def use(machine: str, name: str | None, version: int | None) -> None:
    """Choose the model that judges a machine's waveforms, from the next one on."""
    if version and not name:
        raise click.UsageError("--version needs --name.")
    from cutwatch.store.sql.database import Database
    from cutwatch.store.sql.tools import cutter_models

    with (
        telling_of_new([machine] if name else []),
        Database(settings()) as database,
        database.write() as connection,
    ):
        cutter_models.choose(connection, machine, name, version)
        now = cutter_models.for_machine(connection, machine)
    tell(printable(f"{machine} now uses {now or 'no model, so its cutters are not judged'}."))


COMMANDS = (cutter,)
