"""The command that runs old recordings as production, and sums up what would have happened."""

import signal
from collections import Counter
from contextlib import closing
from typing import TYPE_CHECKING, Any

import click

from cutwatch.cli.common import wants_json
from cutwatch.cli.naming import Named, names_traces
from cutwatch.cli.offline.reports import describe_verdicts, exit_by, printed
from cutwatch.cli.output import counter, print_table, tell

if TYPE_CHECKING:
    from cutwatch.jobs.backtest_summary import BacktestSummary
    from cutwatch.jobs.check import Report
    from cutwatch.model.alarm import Alarm

EVENT_FIELDS = ("id", "kind", "category", "severity", "message", "channel", "tool", "signal")
REACTION_FIELDS = ("alarm", "cause", "actions", "grounds", "channel", "tool")
# The rows of each table. `--json` has everything.
MOST_LISTED, MOST_RANKED = 50, 10


@click.command()
@names_traces
def backtest(named: Named) -> None:
    """Run traces in order as production, on a scratch copy of the plant. Stores nothing.

    It teaches itself, calibrates and follows tool life, as the live plant would, and says what
    each alarm would have made an armed machine do. Exits with 1 if there is an alarm, else with 3
    if some trace could not be watched.
    """
    from cutwatch.jobs.backtest_summary import BacktestSummary

    # A stop must unwind, or the scratch copy would be left behind.
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    click.get_current_context().call_on_close(lambda: signal.signal(signal.SIGTERM, before))
    summary = BacktestSummary()
    with closing(named.plant().backtest(named.runs)) as reports:
        if wants_json():
            for report in printed(named, reports, _events):
                summary.add(report)
        else:
            with counter(len(named.runs), "Running") as advance:
                for report in reports:
                    summary.add(report)
                    advance(1)
            _print_summary(summary)
    exit_by(summary.verdicts)


def _events(report: "Report") -> dict[str, Any]:
    events = [{name: getattr(each, name) for name in EVENT_FIELDS} for each in report.events]
    reactions = [
        {name: getattr(each.reaction, name) for name in REACTION_FIELDS}
        | {"time_s": each.time_s, "stop": each.is_stop}
        for each in report.reactions
    ]
    return {"events": events, "reactions": reactions}


def _print_summary(summary: "BacktestSummary") -> None:
    from cutwatch.admin.places import describe_place
    from cutwatch.reactions.wording import CAUSES

    _print_alarms("Alarms", summary.alarms, summary)
    _print_alarms("Other events", summary.events, summary)
    _print_section(
        "Operations that alarm most",
        ("Machine", "Place", "Tool", "Operation", "At, s", "Alarms", "Cuts", "Likely causes"),
        [
            (
                *(cut.machine, describe_place(cut.context), cut.context.tool, cut.operation),
                *(f"{cut.start_s:.1f}", tally.alarms, tally.cuts, _ranked(tally.causes)),
            )
            for tally in summary.most_alarming()
            for cut in [tally.example]
        ],
        MOST_RANKED,
    )
    _print_section(
        "Cuts that were not watched",
        ("Cuts", "Why", "Tools"),
        [(x.cuts, x.example.reason, _ranked(x.tools)) for x in summary.most_unwatched()],
        MOST_RANKED,
    )
    files, cuts, alarms = summary.verdicts.total(), summary.coverage.total(), len(summary.alarms)
    hours = summary.seconds / 3600
    length = f"{hours:.1f} h" if hours >= 1 else f"{summary.seconds / 60:.1f} min"
    tell(f"{files} recording(s), {length}: {describe_verdicts(summary.verdicts)}")
    if not cuts:
        tell("No cut was found.")
        return
    shares = (f"{n} {name} ({n / cuts:.1%})" for name, n in summary.coverage.most_common())
    tell(f"{cuts} cut(s): {', '.join(shares)}")
    tell(f"{alarms} alarm(s), or {10_000 * alarms / cuts:.1f} in 10,000 cuts")
    causes = _ranked(Counter({CAUSES[cause]: count for cause, count in summary.stops.items()}))
    tell(
        f"Armed, the machine would have stopped {summary.stops.total()} time(s)"
        + (causes and f": {causes}")
    )


def _print_alarms(
    title: str, alarms: list[tuple[str, "Alarm"]], summary: "BacktestSummary"
) -> None:
    from cutwatch.reactions.wording import describe_actions

    rows = [
        (
            *(file, each.machine, None if each.time_s is None else f"{each.time_s:.2f}", each.tool),
            *(each.severity, each.kind + ", judged late" * each.late, each.message),
            describe_actions(summary.actions[each.id]) if each.id in summary.actions else None,
        )
        for file, each in alarms
    ]
    header = ("File", "Machine", "At, s", "Tool", "Severity", "Kind", "Message", "Would do")
    _print_section(title, header, rows, MOST_LISTED)


def _print_section(
    title: str, header: tuple[str, ...], rows: list[tuple[Any, ...]], most: int
) -> None:
    if rows:
        tell(title + (f" (the first {most} of {len(rows)})" if len(rows) > most else ""))
        print_table(header, rows[:most], optional=header)
        tell("")


def _ranked(counts: Counter[str]) -> str:
    return ", ".join(f"{name} ({count})" for name, count in counts.most_common(MOST_RANKED))


COMMANDS = (backtest,)
