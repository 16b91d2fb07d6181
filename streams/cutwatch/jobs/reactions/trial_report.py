"""What each machine was told, or would have been, set against what people have said."""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from statistics import median
from typing import Any

import sqlalchemy as sa
from pydantic import computed_field

from cutwatch.errors import InputError
from cutwatch.model.reactions import Action
from cutwatch.store.sql.reactions import outcomes
from cutwatch.store.sql.reactions.outcomes import Outcome
from cutwatch.store.sql.tables import cuts, verdicts
from cutwatch.telemetry.clock import now

# A week has every shift in it.
USUAL_PERIOD = timedelta(days=7)


@dataclass(frozen=True)
class Calls:
    total: int
    called_true: int
    called_false: int
    not_called: int


@dataclass(frozen=True, kw_only=True)
class MachineTrial:
    """web/docs/descriptions/reactions.toml has the fields."""

    machine: str
    since: datetime
    before: datetime
    stops: Calls
    stops_made: int
    tool_changes: Calls
    rejects: Calls
    only_told: Calls
    missed: int
    failed: int
    not_live: int
    median_delay_s: float | None
    longest_delay_s: float | None
    outcomes: list[Outcome]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def conclusion(self) -> str:
        """What stands between the machine and the plant's trust, in words."""
        stops = self.stops
        doubts = {
            "stop(s) were called false": stops.called_false,
            "stop(s) await a call": stops.not_called,
            "action(s) did not arrive": self.failed,
            "bad cut(s) raised no alarm": self.missed,
            "alarm(s) came from replayed or simulated streams": self.not_live,
        }
        if told := [f"{count} {text}" for text, count in doubts.items() if count]:
            return "; ".join(told) + "."
        return "Every stop was called true." if stops.total else "Nothing called for a stop."


def trial_report(
    connection: sa.Connection,
    machines: Collection[str],
    *,
    only: str | None = None,
    since: datetime | None = None,
    before: datetime | None = None,
    choose: Callable[[list[str]], list[str]] = list,
) -> list[MachineTrial]:
    """Of `machines` and of every other that has reacted, or `only` of one. By default a week's.

    `choose` picks from their sorted names, as for one page.
    """
    before = before or now()
    since = since or before - USUAL_PERIOD
    if since >= before:
        raise InputError("the period ends before it begins")
    reacted = () if only else outcomes.machines_in(connection, since, before)
    names = choose([only] if only else sorted({*machines, *reacted}))
    by_machine: defaultdict[str, list[Outcome]] = defaultdict(list)
    for each in outcomes.select(connection, since, before, names):
        by_machine[each.machine].append(each)
    missed = _missed(connection, since, before)
    return [_trial(name, by_machine[name], missed.get(name, 0), since, before) for name in names]


def _trial(
    machine: str, own: list[Outcome], missed: int, since: datetime, before: datetime
) -> MachineTrial:
    def gravest(*actions: Action) -> Calls:
        return _calls([each for each in own if each.actions[:1] == actions])

    delays = [each.delay_s for each in own if Action.STOP_NOW in each.actions]
    return MachineTrial(
        machine=machine,
        since=since,
        before=before,
        stops=_calls([each for each in own if each.stop]),
        stops_made=sum(each.stop and bool(each.arrived) for each in own),
        tool_changes=gravest(Action.CHANGE_TOOL),
        rejects=gravest(Action.REJECT_PART),
        only_told=gravest(),
        missed=missed,
        failed=sum(each.result == "failed" for each in own),
        not_live=sum(not each.live for each in own),
        median_delay_s=median(delays) if delays else None,
        longest_delay_s=max(delays, default=None),
        outcomes=own[::-1],
    )


def _calls(chosen: Sequence[Outcome]) -> Calls:
    calls = [each.call for each in chosen]
    return Calls(len(calls), calls.count("true"), calls.count("false"), calls.count(None))


def _missed(connection: sa.Connection, since: datetime, before: datetime) -> dict[str, int]:
    """By machine: the cuts that a person called bad, and that had raised no alarm."""
    bad = sa.select(verdicts.c.subject).where(~verdicts.c.good)
    conditions: list[Any] = [cuts.c.id.in_(bad), cuts.c.verdict != "alarm", ~cuts.c.taught]
    conditions += [cuts.c.time >= since.astimezone(UTC), cuts.c.time < before.astimezone(UTC)]
    query = sa.select(cuts.c.machine, sa.func.count()).where(*conditions).group_by(cuts.c.machine)
    return dict(connection.execute(query).all())
