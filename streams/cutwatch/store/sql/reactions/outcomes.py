"""What each alarm led to at its machine, all told, and what people have said of it since."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from typing import Any, Literal

import sqlalchemy as sa

from cutwatch.model.reactions import STOPS, Action, ReactionCause, ReactionStep, StepKind
from cutwatch.store.sql.database import from_json, to_json
from cutwatch.store.sql.tables import alarms, reaction_steps, verdicts
from cutwatch.store.sql.tables import reaction_outcomes as stored

Result = Literal["told", "would_have", "pending", "failed", "set", "reset"]
Call = Literal["true", "false"]

# By whether the cut was called good.
_CALLS = {True: "false", False: "true", None: None}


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
    connection: sa.Connection, since: datetime, before: datetime, machines: Collection[str]
) -> list[Outcome]:
    """Of these machines' alarms that were first decided on in that time, oldest first."""
    # As `feedback.subject_of` has it.
    of_cut = (alarms.c.category == "cut") & alarms.c.cut.is_not(None)
    subject = sa.case((of_cut, alarms.c.cut), else_=alarms.c.id)
    query = sa.select(stored.c.record, verdicts.c.good).select_from(stored)
    query = query.outerjoin(alarms, alarms.c.id == stored.c.alarm)
    query = query.outerjoin(verdicts, verdicts.c.subject == subject)
    query = query.where(decided_in(since, before), stored.c.machine.in_(machines))
    rows = connection.execute(query.order_by(stored.c.decided, stored.c.alarm))
    return [from_json(Outcome, record | {"call": _CALLS[good]}) for record, good in rows]


def machines_in(connection: sa.Connection, since: datetime, before: datetime) -> Sequence[str]:
    # As an expression, or SQLite would go through all outcomes by their machines.
    query = sa.select(stored.c.machine.concat("")).where(decided_in(since, before))
    return connection.scalars(query.distinct()).all()


def decided_in(since: datetime, before: datetime) -> sa.ColumnElement[bool]:
    return (stored.c.decided >= since.astimezone(UTC)) & (stored.c.decided < before.astimezone(UTC))


def refresh(connection: sa.Connection, machine: str, changed: Collection[str]) -> None:
    """These alarms have new steps. That may change whether the machine's later ones are stops."""
    step, own = reaction_steps.c, stored.c.machine == machine
    decisions = sa.select(sa.func.min(step.time)).where(step.kind == StepKind.DECIDED)
    if not (since := connection.scalar(decisions.where(step.alarm.in_(changed)))):
        return
    later = set(connection.scalars(sa.select(stored.c.alarm).where(own, stored.c.decided >= since)))
    query = sa.select(step.record).where(step.alarm.in_({*changed, *later})).order_by(step.number)
    by_alarm: defaultdict[str, list[ReactionStep]] = defaultdict(list)
    for record in connection.scalars(query):
        taken = from_json(ReactionStep, record)
        by_alarm[taken.reaction.alarm].append(taken)
    histories = sorted(by_alarm.values(), key=lambda history: history[0].time)

    stops = sa.select(stored.c.record).where(own, stored.c.record["stop"].as_boolean())
    last = stops.where(stored.c.decided < since).order_by(stored.c.decided.desc()).limit(1)
    earlier = [from_json(Outcome, record) for record in connection.scalars(last)]
    found = _without_repeats([*earlier, *map(_outcome, histories)])[len(earlier) :]
    connection.execute(sa.delete(stored).where(stored.c.alarm.in_(by_alarm)))
    rows = [_row(each, history[0].time) for each, history in zip(found, histories, strict=True)]
    connection.execute(sa.insert(stored), rows)


def _row(outcome: Outcome, decided: datetime) -> dict[str, Any]:
    stop = "made" if outcome.arrived else "would_have" if outcome.result == "would_have" else None
    return {
        "alarm": outcome.alarm,
        "machine": outcome.machine,
        "decided": decided.astimezone(UTC),
        "stop": stop if outcome.stop else None,
        "arrived_s": outcome.arrived and outcome.arrived.timestamp(),
        "reset_s": outcome.reset and outcome.reset.timestamp(),
        "record": to_json(outcome),
    }


def _outcome(history: Sequence[ReactionStep]) -> Outcome:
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
        call=None,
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
