"""A reaction from its sample to the machine's answer, with the delay of each step.

`react` records what it wrote. What the machine made of that is read from the archived cuts.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from typing import Any, Literal

import numpy as np
import sqlalchemy as sa

from cutwatch.limits.naming.sisters import sought_as
from cutwatch.model.context import Context
from cutwatch.model.cut import Cut
from cutwatch.model.machine import Sisters
from cutwatch.model.reactions import Action, Reaction, ReactionStep, StepKind
from cutwatch.model.recording import Recording
from cutwatch.model.roles import AXES, channel_role
from cutwatch.reactions.wording import describe_step
from cutwatch.store.sql import tables
from cutwatch.store.sql.alarms import alarm_list
from cutwatch.store.sql.archive import cuts, machines, samples
from cutwatch.store.sql.database import from_json
from cutwatch.store.sql.reactions import steps

# Slides stand if none moves so far in this time, which is longer than any dwell or exact stop.
STILL_MM, STILL_S = 0.01, 1.0
# A feed that still runs after this long has not obeyed.
LONGEST_BRAKING_S = 10.0
# The changed tool is sought among so many cuts after the reset: more than a part has.
NEXT_CUTS = 100

Stage = StepKind | Literal["shown", "detected", "stood_still", "resumed"]


@dataclass(frozen=True)
class Milestone:
    kind: Stage
    time: datetime
    delay_s: float
    message: str


@dataclass(frozen=True, kw_only=True)
class Timeline(Reaction):
    held: bool
    steps: list[Milestone]


def timelines(connection: sa.Connection, *conditions: Any, limit: int = 100) -> list[Timeline]:
    """Newest first. The conditions are on the `decided` steps."""
    return [_timeline(each, []) for each in steps.histories(connection, *conditions, limit=limit)]


def of_alarm(connection: sa.Connection, alarm: str) -> list[Timeline]:
    """Oldest first, and with what the machine then did."""
    histories = reversed(steps.histories(connection, steps.column.alarm == alarm))
    return [_timeline(each, list(_answers(connection, each))) for each in histories]


def _timeline(history: Sequence[ReactionStep], answers: list[Milestone]) -> Timeline:
    reaction = history[-1].reaction
    taken = [_at(reaction, step.kind, step.time, describe_step(step)) for step in history]
    # `react` and the adapter have two clocks, so its own steps keep their order whatever they say.
    for answer in answers:
        later = (at for at, step in enumerate(taken) if step.time > answer.time and at)
        taken.insert(next(later, len(taken)), answer)
    first = [
        _at(reaction, "shown", reaction.shown, "the sample that showed it was sent"),
        _at(reaction, "detected", reaction.detected, "the alarm was raised"),
    ]
    held = reaction.acts and all(step.kind is not StepKind.RESET for step in history)
    return Timeline(**vars(reaction), held=held, steps=first + taken)


def _at(reaction: Reaction, kind: Stage, time: datetime, message: str) -> Milestone:
    return Milestone(kind, time, (time - reaction.shown).total_seconds(), message)


def _answers(connection: sa.Connection, history: Sequence[ReactionStep]) -> Iterator[Milestone]:
    reaction, times = history[-1].reaction, {step.kind: step.time for step in history}
    if StepKind.WRITTEN not in times:
        return
    if Action.STOP_NOW in reaction.actions and (after_s := _braking_s(connection, reaction)):
        time = reaction.shown + timedelta(seconds=after_s)
        yield _at(reaction, "stood_still", time, "the slides stood still")
    if StepKind.RESET in times and (cut := _next_cut(connection, reaction, times[StepKind.RESET])):
        tool = cut.context.tool
        sister = Action.CHANGE_TOOL in reaction.actions and tool != reaction.tool
        message = "cutting again" + f" with {tool}" * bool(tool)
        yield _at(
            reaction, "resumed", _began(cut), message + f", a sister of {reaction.tool}" * sister
        )


def _braking_s(connection: sa.Connection, reaction: Reaction) -> float | None:
    standing = alarm_list.find(connection, reaction.alarm)
    alarm = standing.alarm if standing else None
    if not alarm or alarm.sequence is None or alarm.escalated != reaction.escalated:
        return None
    for cut in cuts.newest(connection, 1, tables.cuts.c.id == alarm.cut):
        # The cut lasts for as long as the machine stands, which may be all night.
        last = alarm.sequence + round((LONGEST_BRAKING_S + STILL_S) / cut.context.period_s)
        [recording] = samples.recordings(connection, [cut], until=last)
        return still_after_s(recording, alarm.sequence)
    return None


def still_after_s(recording: Recording, sequence: int) -> float | None:
    """How long after that sample the channel's slides came to rest, if its samples show that."""
    context, rows = recording.cut.context, recording.rows
    roles = {channel_role(context.channel, axis) for axis in AXES} & set(rows.dtype.names or ())
    rows, span = rows[rows["sequence"] >= sequence], round(STILL_S / context.period_s)
    if not roles or len(rows) <= span:
        return None
    # Travel from end to end, as the range of a position's noise can be more than `STILL_MM`.
    travel = np.max([np.abs(rows[role][span:] - rows[role][:-span]) for role in roles], axis=0)
    still = np.flatnonzero(travel < STILL_MM)
    after_s = (
        float(rows["sequence"][still[0]] - sequence) * context.period_s if len(still) else None
    )
    return after_s if after_s is not None and after_s <= LONGEST_BRAKING_S else None


def _next_cut(connection: sa.Connection, reaction: Reaction, reset: datetime) -> Cut | None:
    """The first to begin after the reset: of the tool or a sister, if a change was asked for."""
    column, machine = tables.cuts.c, machines.find(connection, reaction.machine)
    if not (machine and (reaction.stops or Action.CHANGE_TOOL in reaction.actions)):
        return None
    after = sa.select(column.record).filter_by(machine=machine.name, taught=False)
    after = after.where(column.time > reset.astimezone(UTC)).order_by(column.time).limit(NEXT_CUTS)
    for cut in (from_json(Cut, record) for record in connection.scalars(after).all()):
        if _began(cut) > reset and reaction.channel in (None, cut.context.channel):
            changed = reaction.tool if Action.CHANGE_TOOL in reaction.actions else None
            if not changed or _is_of_type(cut.context, changed, machine.sisters):
                return cut
    return None


def _began(cut: Cut) -> datetime:
    return cut.time - timedelta(seconds=cut.end_s - cut.start_s)


def _is_of_type(context: Context, tool: str, sisters: Sisters) -> bool:
    def names(of: Context) -> set[str | None]:
        return {each.tool for each in sought_as(of, sisters)}

    return not names(context).isdisjoint(names(replace(context, tool=tool)))
