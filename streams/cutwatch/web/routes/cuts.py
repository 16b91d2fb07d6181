"""Archived cuts, and the parts that they made."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Query
from pydantic import computed_field

from cutwatch.admin.places import Place, place_of, reason_code
from cutwatch.errors import InputError
from cutwatch.jobs.cut_feedback import admit, call_cut
from cutwatch.jobs.review import Redrawn, redraw
from cutwatch.limits.proof.wording import faults_named
from cutwatch.limits.reference_set import Role
from cutwatch.model.cut import Coverage, Cut, Verdict
from cutwatch.store.sql.alarms import alarm_list, feedback
from cutwatch.store.sql.alarms.feedback import Feedback
from cutwatch.store.sql.archive import cut_list, parts
from cutwatch.store.sql.archive.cut_list import Archived
from cutwatch.web.routes.alarms import StandingAlarm, with_feedback
from cutwatch.web.routes.searches import Piece, machines_containing, parts_containing
from cutwatch.web.routes.shapes import Channel, FeedbackResult, Limit, Remark, Time, Typed, settle
from cutwatch.web.security.access import Engineer, Operator
from cutwatch.web.services import Served

router = APIRouter(tags=["cuts"])


@dataclass(frozen=True, kw_only=True)
class PlacedCut(Cut, Place):
    reason_code: str | None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def coverage(self) -> Coverage:
        """Whether a fault would show in it and, if not, whether more good parts will mend that."""
        return super().coverage


@dataclass(frozen=True, kw_only=True)
class ArchivedCut(PlacedCut):
    role: Role | None
    call: Feedback | None
    taught: bool
    file: str | None
    admitted_by: str | None
    # While it is held: what limits that hold it would pass, in words.
    would_pass: str | None


@dataclass(frozen=True)
class ArchivedCutPage:
    cuts: list[ArchivedCut]
    cursor: str | None


@dataclass(frozen=True, kw_only=True)
class Part(parts.PartRecord):
    cuts: list[ArchivedCut]  # type: ignore[assignment]
    alarms: list[StandingAlarm]  # type: ignore[assignment]


class CutVerdict(Remark):
    cut: Literal["good", "bad"]


def chosen_cuts(
    services: Served,
    machine: Typed | None = None,
    machine_contains: Piece = None,
    channel: Channel | None = None,
    operation: str | None = None,
    part: Typed | None = None,
    part_contains: Piece = None,
    verdict: Verdict | None = None,
    role: Role | None = None,
    since: Time | None = None,
    before: Time | None = None,
    taught: Annotated[
        bool | None, Query(description="Taught cuts are left out, unless an operation is named.")
    ] = None,
) -> cut_list.CutFilter:
    if role and not operation:
        raise InputError("role: a cut has its role in an operation, so name that too")
    return cut_list.CutFilter(
        machine=machine,
        machines=machines_containing(services, machine_contains),
        parts=parts_containing(services, part_contains),
        channel=channel,
        operation=operation,
        part=part,
        verdict=verdict,
        role=role,
        since=since,
        before=before,
        taught=taught,
    )


Chosen = Annotated[cut_list.CutFilter, Depends(chosen_cuts)]


@router.get("/cuts")
def list_cuts(
    services: Served, only: Chosen, cursor: str | None = None, limit: Limit = 100
) -> ArchivedCutPage:
    """Newest first. `cursor` is null on the last page."""
    with services.database.read() as connection:
        page = cut_list.page(connection, only, cursor=cursor, limit=limit)
    return ArchivedCutPage([_flat(each) for each in page.cuts], page.cursor)


@router.get("/cuts/{cut_id}")
def get_cut(services: Served, cut_id: str) -> ArchivedCut:
    """One archived cut."""
    with services.database.read() as connection:
        return _flat(cut_list.get(connection, cut_id))


@router.get("/cuts/{cut_id}/curve")
def get_curve(services: Served, cut_id: str, limits: Literal["then", "now"] = "then") -> Redrawn:
    """The cut against the limits that judged it, or against those that hold now."""
    return redraw(services.database, cut_id, current=limits == "now")


@router.get("/cuts/{cut_id}/calls")
def list_calls(services: Served, cut_id: str) -> list[Feedback]:
    """All operator feedback on the cut, oldest first."""
    with services.database.read() as connection:
        return feedback.all_of(connection, cut_list.get(connection, cut_id).cut.id)


@router.post("/cuts/{cut_id}/verdict")
def judge_cut(
    services: Served, caller: Operator, cut_id: str, verdict: CutVerdict
) -> FeedbackResult:
    """A bad cut stops being a reference. A good one becomes one, unless that costs the proof."""
    with services.database.write() as connection:
        outcome = call_cut(
            connection, cut_id, verdict.as_feedback(caller, good=verdict.cut == "good")
        )
    return settle(services, outcome)


@router.post("/cuts/{cut_id}/admit")
def admit_cut(
    services: Served, caller: Engineer, cut_id: str, remark: Remark | None = None
) -> FeedbackResult:
    """Make a held cut a reference. What the limits can then no longer show is unmonitored."""
    with services.database.write() as connection:
        outcome = admit(connection, cut_id, caller.name(remark.who if remark else None))
    return settle(services, outcome)


@router.get("/parts/{part:path}")
def get_part(services: Served, part: Typed) -> Part:
    """Was every archived cut of this part watched, and was each ok?"""
    with services.database.read() as connection:
        record = parts.record_of(connection, part)
        standing = alarm_list.by_id(connection, [alarm.id for alarm in record.alarms])
        alarms = with_feedback(connection, list(standing.values()))
    return replace(Part(**vars(record)), cuts=[_flat(each) for each in record.cuts], alarms=alarms)


def placed(cut: Cut) -> PlacedCut:
    return PlacedCut(**vars(cut), **vars(place_of(cut)), reason_code=reason_code(cut))


def _flat(each: Archived) -> ArchivedCut:
    return ArchivedCut(
        **vars(placed(each.cut)),
        role=each.role,
        call=each.call,
        taught=each.taught,
        file=each.file,
        admitted_by=each.admitted_by,
        would_pass=faults_named(each.would_pass) or None,
    )
