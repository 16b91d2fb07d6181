"""What a backtest comes to: its alarms, its coverage, and the operations that alarm most."""

from collections import Counter
from dataclasses import dataclass, field

from cutwatch.jobs.check import Report
from cutwatch.model.alarm import Alarm
from cutwatch.model.cut import Cut
from cutwatch.model.reactions import Action, ReactionCause
from cutwatch.model.reasons import Why


@dataclass
class OperationTally:
    # One of its cuts, which says what the operation is.
    example: Cut
    cuts: int = 0
    alarms: int = 0
    causes: Counter[str] = field(default_factory=Counter)


@dataclass
class Unwatched:
    example: Cut
    cuts: int = 0
    tools: Counter[str] = field(default_factory=Counter)


@dataclass
class BacktestSummary:
    seconds: float = 0.0
    verdicts: Counter[str] = field(default_factory=Counter)
    coverage: Counter[str] = field(default_factory=Counter)
    # Each with the name of its recording.
    alarms: list[tuple[str, Alarm]] = field(default_factory=list)
    events: list[tuple[str, Alarm]] = field(default_factory=list)
    # By machine, tool and operation. A cut that its own machine's limits did not judge has none.
    operations: dict[tuple[str, str | None, str | None], OperationTally] = field(
        default_factory=dict
    )
    unwatched: dict[Why, Unwatched] = field(default_factory=dict)
    # By alarm: what it would have made its machine do. Its escalation adds to that.
    actions: dict[str, set[Action]] = field(default_factory=dict)
    stops: Counter[ReactionCause] = field(default_factory=Counter)

    def add(self, report: Report) -> None:
        stream = report.stream
        self.seconds += len(stream.trace) * stream.trace.period_s
        self.verdicts[report.verdict] += 1
        self.alarms += [(stream.name, alarm) for alarm in report.alarms]
        self.events += [(stream.name, event) for event in report.events]
        for each in report.reactions:
            self.actions.setdefault(each.reaction.alarm, set()).update(each.reaction.actions)
        self.stops.update(each.reaction.cause for each in report.reactions if each.is_stop)
        alarms = {alarm.cut: alarm for alarm in report.alarms}
        for cut in report.cuts:
            self.coverage[cut.coverage] += 1
            key = cut.machine, cut.context.tool, cut.operation
            tally = self.operations.setdefault(key, OperationTally(cut))
            tally.cuts += 1
            if alarm := alarms.get(cut.id):
                tally.alarms += 1
                tally.causes[alarm.cause or "unknown"] += 1
            if cut.coverage != "watched" and cut.why_not_ok:
                unwatched = self.unwatched.setdefault(cut.why_not_ok.code, Unwatched(cut))
                unwatched.cuts += 1
                unwatched.tools.update(filter(None, [cut.context.tool]))

    def most_alarming(self) -> list[OperationTally]:
        alarming = (tally for tally in self.operations.values() if tally.alarms)
        return sorted(alarming, key=lambda tally: (-tally.alarms, tally.cuts))

    def most_unwatched(self) -> list[Unwatched]:
        return sorted(self.unwatched.values(), key=lambda each: -each.cuts)
