"""What each alarm led to at its machine, all told, and what people have said of it since."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Literal

import sqlalchemy as sa

from cutwatch.model.reactions import STOPS, Action, ReactionCause, ReactionStep, StepKind
from cutwatch.store.sql.reactions import steps
from cutwatch.store.sql.reactions.steps import column
from cutwatch.store.sql.tables import alarms, verdicts

Result = Literal["told", "would_have", "pending", "failed", "set", "reset"]
Call = Literal["true", "false"]


@dataclass(frozen=True, kw_only=True)
class Outcome:
    """Of one alarm, with its escalation. web/docs/descriptions/reactions.toml has the fields."""

    alarm: str
    machine: str
    time: datetime
    cause: ReactionCause
    channel: int | None
    tool: str | None
    part: str | None
    actions: tuple[Action, ...]
    result: Result
    delay_s: float
    arrived: datetime | None
    reset: datetime | None
    live: bool
    call: Call | None
    stop: bool


def select(
    connection: sa.Connection, since: datetime, before: datetime, machine: str | None = None
) -> list[Outcome]:
    """Of the alarms that were decided on in that time, oldest first."""
    conditions: list[Any] = [
        column.kind == StepKind.DECIDED,
        column.time >= since.astimezone(UTC),
        column.time < before.astimezone(UTC),
        *([column.machine == machine] if machine else []),
    ]
    decided = sa.select(column.alarm).where(*conditions).correlate(None)
    by_alarm: defaultdict[str, list[ReactionStep]] = defaultdict(list)
    for step in steps.select(connection, column.alarm.in_(decided)):
        by_alarm[step.reaction.alarm].append(step)
    calls = _calls(connection, decided)
    # An alarm that escalated in this time belongs to the one in which it was raised.
    own = (each for each in by_alarm.values() if each[0].time >= since)
    return _without_repeats(_outcome(each, calls.get(each[0].reaction.alarm)) for each in own)


def _calls(connection: sa.Connection, ids: sa.Select[str]) -> dict[str, Call]:
    """The subject is `feedback.subject_of` the alarm."""
    of_cut = (alarms.c.category == "cut") & alarms.c.cut.is_not(None)
    subject = sa.case((of_cut, alarms.c.cut), else_=alarms.c.id)
    query = sa.select(alarms.c.id, verdicts.c.good).join(verdicts, verdicts.c.subject == subject)
    rows = connection.execute(query.where(alarms.c.id.in_(ids)))
    return {alarm: "false" if good else "true" for alarm, good in rows}


def _outcome(history: Sequence[ReactionStep], call: Call | None) -> Outcome:
    # A stop that could not be written in time has become another, so the latest form counts.
    reactions = {step.reaction.id: step.reaction for step in history}.values()
    actions = tuple(each for each in Action if any(each in x.actions for x in reactions))
    gravest = next(each for each in reactions if not actions or actions[0] in each.actions)
    own = {step.kind: step for step in history if step.reaction.id == gravest.id}
    arrived, reset = own.get(StepKind.READ_BACK), own.get(StepKind.RESET)
    result: Result = "failed" if StepKind.FAILED in own else "pending"
    if not gravest.acts:
        result = "would_have" if actions else "told"
    elif arrived:
        result = "reset" if reset else "set"
    elif reset:
        result = "failed"
    return Outcome(
        alarm=gravest.alarm,
        machine=history[0].machine,
        time=gravest.shown,
        cause=gravest.cause,
        channel=gravest.channel,
        tool=gravest.tool,
        part=gravest.part,
        actions=actions,
        result=result,
        delay_s=own.get(StepKind.WRITTEN, next(iter(own.values()))).delay_s,
        arrived=arrived.time if arrived else None,
        reset=reset.time if reset else None,
        live=not (gravest.simulated or gravest.recorded),
        call=call,
        stop=not STOPS.isdisjoint(actions),
    )


def _without_repeats(outcomes: Iterable[Outcome]) -> list[Outcome]:
    """A machine that is stopped already, or would have been in this part, stops no second time."""
    found, last = [], dict[str, Outcome]()
    for each in outcomes:
        earlier = last.get(each.machine)
        repeats = earlier is not None and _is_still_stopped(earlier, each)
        if each.stop and not repeats:
            last[each.machine] = each
        found.append(replace(each, stop=False) if repeats else each)
    return found


def _is_still_stopped(earlier: Outcome, later: Outcome) -> bool:
    if earlier.result == "would_have":
        return later.part is not None and later.part == earlier.part
    came = later.arrived or later.time
    return bool(earlier.arrived) and (earlier.reset is None or earlier.reset > came)
