"""How `check` and `backtest` print what they found in each file, and their exit status."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any

import click

from cutwatch.cli.common import wants_json
from cutwatch.cli.naming import Named
from cutwatch.cli.output import COLOURS, print_json, printable

if TYPE_CHECKING:
    from cutwatch.jobs.check import Report
    from cutwatch.model.cut import Cut

Fields = Callable[["Report"], dict[str, Any]]

FOUND_ALARM = 1
NOT_WATCHED = 3
CUT_FIELDS = (
    "id",
    "start_s",
    "end_s",
    "verdict",
    "reason",
    "caveat",
    "coverage",
    "watch",
    "source_machines",
)
ALARM_FIELDS = (
    *("id", "time_s", "kind", "severity", "cause", "message"),
    *("channel", "tool", "signal", "value", "limit", "limit_version", "late"),
)


def printed(
    named: Named, reports: Iterable["Report"], more: Fields = lambda report: {}
) -> Iterator["Report"]:
    """Print each file's report, and hand on each recording's. `more` adds to a JSON line."""
    reports = iter(reports)
    parts = Counter(named.firsts)
    chains: dict[int, Report] = {}
    for run, first in zip(named.given, named.firsts, strict=True):
        if first in chains:
            _print_part(chains[first], run.name, more)
            continue
        report = next(reports)
        if parts[first] > 1:
            chains[first] = report
        _print_report(report, report.stream.name, more)
        yield report


def describe_verdicts(verdicts: Counter[str]) -> str:
    return ", ".join(f"{verdicts[verdict]} {verdict}" for verdict in COLOURS)


def exit_by(verdicts: Counter[str]) -> None:
    status = FOUND_ALARM if verdicts["alarm"] else NOT_WATCHED if verdicts["unmonitored"] else 0
    click.get_current_context().exit(status)


def _print_part(report: "Report", name: str, more: Fields) -> None:
    """A further file of a chain. A script gets a line for every file that it named."""
    if wants_json():
        _print_report(report, name, more)
    else:
        click.echo(printable(f"{'':11}  {name}: judged with {report.stream.name}"))


def _print_report(report: "Report", file: str, more: Fields) -> None:
    from cutwatch.admin.places import describe_alarm_place, describe_cause

    if wants_json():
        print_json({"file": file, **_plain(report), **more(report)})
        return
    verdict = click.style(f"{report.verdict:11}", fg=COLOURS[report.verdict])
    click.echo(f"{verdict}  {printable(file)}")
    notes = []
    for alarm in report.alarms:
        place = describe_alarm_place(alarm, report.stream.context.signals)
        text = "; ".join(filter(None, (alarm.message, describe_cause(alarm.cause))))
        text += "; judged late" * alarm.late
        notes.append((alarm.time_s or 0.0, _tag(place, alarm.tool) + text))
    for cut in report.cuts:
        if cut.coverage != "watched":
            notes.append((cut.start_s, f"{label(cut)}{cut.reason}"))
        elif cut.watch == "breakage":
            text = f"{cut.machine} has no limits for this cut: only breakage shows"
            notes.append((cut.start_s, label(cut) + text))
    for time_s, text in sorted(notes):
        click.echo(f"{time_s:9.3f} s  {printable(text)}")
    for caveat in {cut.caveat for cut in report.cuts if cut.caveat}:
        click.echo(f"{'':11}  {caveat}")
    if not report.cuts:
        click.echo(f"{'':11}  no cut was found")


def label(cut: "Cut") -> str:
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
