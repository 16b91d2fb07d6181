"""Alarms: list them, follow their events, answer them."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import timedelta
from typing import Annotated, Any, Literal, Self

import sqlalchemy as sa
from fastapi import APIRouter, Depends, Query
from pydantic import AwareDatetime, Field, model_validator

from cutwatch.alarms.life_cycle import LONGEST_SHELF, AlarmEvent, Standing, State, Status
from cutwatch.errors import InputError, NotFoundError
from cutwatch.jobs import review
from cutwatch.jobs.alarm_feedback import call_alarm
from cutwatch.model.alarm import Alarm, Category
from cutwatch.model.findings import Severity
from cutwatch.model.kinds import check_kinds
from cutwatch.store.sql.alarms import (
    alarm_actions,
    alarm_events,
    alarm_history,
    alarm_list,
    feedback,
    undoing,
)
from cutwatch.store.sql.alarms.feedback import Feedback
from cutwatch.store.sql.archive import cut_list
from cutwatch.telemetry.clock import now
from cutwatch.web.routes.searches import Piece, machines_containing, parts_containing
from cutwatch.web.routes.shapes import (
    LARGEST_PAGE,
    FeedbackResult,
    Limit,
    Name,
    Position,
    Remark,
    Time,
    Typed,
    settle,
)
from cutwatch.web.security.access import Caller, Operator
from cutwatch.web.services import Served, Services

router = APIRouter(tags=["alarms"])


@dataclass(frozen=True, kw_only=True)
class StandingAlarm(Alarm):
    status: Status
    call: Feedback | None


@dataclass(frozen=True)
class AlarmPage:
    alarms: list[StandingAlarm]
    cursor: int | None
    more: bool


@dataclass(frozen=True)
class EventPage:
    events: list[AlarmEvent]
    cursor: int
    more: bool


class Shelf(Remark):
    until: AwareDatetime | None = None
    minutes: float | None = Field(None, gt=0, le=LONGEST_SHELF.total_seconds() / 60)

    @model_validator(mode="after")
    def _one_end(self) -> Self:
        if (self.until is None) == (self.minutes is None):
            raise ValueError("give either until or minutes")
        return self


class Several(Remark):
    alarms: list[Name] = Field(min_length=1, max_length=LARGEST_PAGE, description="Their ids.")


class AlarmVerdict(Remark):
    alarm: Literal["true", "false"] | bool = Field(description="Whether something was wrong.")


def chosen_alarms(
    services: Served,
    machine: Annotated[list[Typed] | None, Query()] = None,
    category: Annotated[list[Category] | None, Query()] = None,
    kind: Annotated[list[str] | None, Query()] = None,
    severity: Annotated[list[Severity] | None, Query()] = None,
    state: Annotated[list[State] | None, Query()] = None,
    folded: Annotated[bool | None, Query(description="false gives a flood as one alarm.")] = None,
    folded_into: str | None = None,
    machine_contains: Piece = None,
    part: Typed | None = None,
    part_contains: Piece = None,
    since: Time | None = None,
    before: Time | None = None,
) -> alarm_list.AlarmFilter:
    try:
        check_kinds(kind or (), category or ())
    except InputError as error:
        raise InputError(f"query.kind: {error}") from None
    named = [name for name in machine or () if name]
    return alarm_list.AlarmFilter(
        machines=named + machines_containing(services, machine_contains),
        part=part,
        parts=parts_containing(services, part_contains),
        categories=category or (),
        kinds=kind or (),
        severities=severity or (),
        states=state or (),
        folded=folded,
        folded_into=folded_into,
        since=since,
        before=before,
    )


Chosen = Annotated[alarm_list.AlarmFilter, Depends(chosen_alarms)]


@router.get("/alarms")
def list_alarms(
    services: Served,
    only: Chosen,
    cursor: Position | None = None,
    limit: Limit = 100,
    newest_first: bool = False,
) -> AlarmPage:
    """In order of arrival. The last `cursor` later gives what has come or escalated since."""
    with services.database.read() as connection:
        page = alarm_list.page(
            connection, only, cursor=cursor, limit=limit, newest_first=newest_first
        )
        return AlarmPage(with_feedback(connection, page.alarms), page.cursor, page.more)


@router.get("/events")
def list_events(services: Served, cursor: Position = 0, limit: Limit = 100) -> EventPage:
    """Every step in every alarm's life, under the ids that subscribers get."""
    with services.database.read() as connection:
        found = alarm_events.since(connection, cursor, limit + 1)
    shown = found[:limit]
    last = shown[-1][0] if shown else cursor
    return EventPage([event for _, event in shown], last, len(found) > limit)


@router.get("/alarms/{alarm_id}")
def get_alarm(services: Served, alarm_id: str) -> StandingAlarm:
    """One alarm as it stands, with the latest operator feedback on it."""
    with services.database.read() as connection:
        return with_feedback(connection, [alarm_list.get(connection, alarm_id)])[0]


@router.get("/alarms/{alarm_id}/history")
def get_history(services: Served, alarm_id: str) -> list[AlarmEvent]:
    """Who did what, when and why, with all operator feedback on it or on its cut."""
    with services.database.read() as connection:
        return alarm_history.history(connection, alarm_id)


@router.get("/alarms/{alarm_id}/curve")
def get_alarm_curve(services: Served, alarm_id: str) -> review.Redrawn:
    """Its cut against the limits that judged it; if that has not ended, as far as it came."""
    with services.database.read() as connection:
        alarm = alarm_list.get(connection, alarm_id).alarm
        if not alarm.cut:
            raise NotFoundError("this arose outside a cut, so it has no curve")
        archived = cut_list.find(connection, alarm.cut)
    if archived:
        return review.redraw(services.database, alarm.cut, current=False)
    report = services.reports.latest.get(alarm.machine)
    snapshot = report.checkpoint.snapshot if report and report.checkpoint else None
    return review.redraw_unfinished(services.database, alarm, snapshot)


@router.post("/alarms/{alarm_id}/acknowledge")
def acknowledge(
    services: Served, caller: Operator, alarm_id: str, remark: Remark | None = None
) -> StandingAlarm:
    """A person has seen it. Every answer also holds for its repeats, and can be sent again."""
    return _act(services, alarm_actions.acknowledge, caller, remark, alarm_id)


@router.post("/alarms/{alarm_id}/clear")
def clear(
    services: Served, caller: Operator, alarm_id: str, remark: Remark | None = None
) -> StandingAlarm:
    """Its cause is dealt with. That also acknowledges it."""
    return _act(services, alarm_actions.clear, caller, remark, alarm_id)


@router.post("/alarms/clear")
def clear_several(services: Served, caller: Operator, several: Several) -> list[StandingAlarm]:
    """Clear all of these alarms or, on an error, none."""
    who, why, time = caller.name(several.who), several.why, now()
    with services.database.write() as connection:
        for alarm_id in several.alarms:
            alarm_actions.clear(connection, alarm_id, who=who, why=why, now=time)
        shown = with_feedback(
            connection, [alarm_list.get(connection, id_) for id_ in several.alarms]
        )
    services.board.expire()
    return shown


@router.post("/alarms/{alarm_id}/shelve")
def shelve(services: Served, caller: Operator, alarm_id: str, shelf: Shelf) -> StandingAlarm:
    """Set it aside, with the warnings that repeat it. It is raised again when the time is up."""
    until = shelf.until or now() + timedelta(minutes=shelf.minutes or 0)
    return _act(services, alarm_actions.shelve, caller, shelf, alarm_id, until)


@router.post("/alarms/{alarm_id}/unshelve")
def unshelve(
    services: Served, caller: Operator, alarm_id: str, remark: Remark | None = None
) -> StandingAlarm:
    """End its shelf early. It is then acknowledged."""
    return _act(services, alarm_actions.unshelve, caller, remark, alarm_id)


@router.post("/alarms/{alarm_id}/undo")
def undo(
    services: Served, caller: Operator, alarm_id: str, remark: Remark | None = None
) -> StandingAlarm:
    """Take back its last answer: an acknowledgement, a shelf, an unshelving or a clearing."""
    return _act(services, undoing.undo, caller, remark, alarm_id)


@router.post("/alarms/{alarm_id}/verdict")
def judge_alarm(
    services: Served, caller: Operator, alarm_id: str, verdict: AlarmVerdict
) -> FeedbackResult:
    """The answer's `message` says what became of the references and limits."""
    call = verdict.as_feedback(caller, good=verdict.alarm in ("false", False))
    with services.database.write() as connection:
        outcome = call_alarm(connection, alarm_id, call)
    return settle(services, outcome)


def with_feedback(connection: sa.Connection, found: list[Standing]) -> list[StandingAlarm]:
    subjects = [feedback.subject_of(each.alarm) for each in found]
    given = feedback.of(connection, subjects)
    return [
        StandingAlarm(**vars(each.alarm), status=each.status, call=given.get(subject))
        for each, subject in zip(found, subjects, strict=True)
    ]


def _act(
    services: Services,
    action: Callable[..., Standing],
    caller: Caller,
    remark: Remark | None,
    *arguments: Any,
) -> StandingAlarm:
    who, why = caller.name(remark.who if remark else None), remark.why if remark else None
    with services.database.write() as connection:
        standing = action(connection, *arguments, who=who, why=why, now=now())
        [shown] = with_feedback(connection, [standing])
    services.board.expire()
    return shown
