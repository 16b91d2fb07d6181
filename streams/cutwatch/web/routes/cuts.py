"""Archived cuts, and the parts that they made."""

from dataclasses import dataclass, replace
from typing import Annotated, Literal

from fastapi import APIRouter, Depends

from cutwatch.errors import InputError
from cutwatch.jobs.review import Redrawn, redraw
from cutwatch.jobs.verdicts import call_cut
from cutwatch.method.records import Cut, Verdict
from cutwatch.store import cut_list, parts
from cutwatch.store.cut_list import Archived
from cutwatch.store.verdicts import Call
from cutwatch.web.access import Operator
from cutwatch.web.routes.shapes import Judgement, Limit, Remark, Time, settle
from cutwatch.web.services import Served

router = APIRouter(tags=["cuts"])


@dataclass(frozen=True, kw_only=True)
class ArchivedCut(Cut):
    role: str | None
    call: Call | None


@dataclass(frozen=True)
class CutPage:
    cuts: list[ArchivedCut]
    cursor: str | None


@dataclass(frozen=True, kw_only=True)
class Part(parts.PartRecord):
    cuts: list[ArchivedCut]  # type: ignore[assignment]


class CutVerdict(Remark):
    cut: Literal["good", "bad"]


def chosen_cuts(
    machine: str | None = None,
    operation: str | None = None,
    part: str | None = None,
    verdict: Verdict | None = None,
    role: Literal["candidate", "reference", "outlier"] | None = None,
    since: Time | None = None,
    before: Time | None = None,
) -> cut_list.Filter:
    if role and not operation:
        raise InputError("role: a cut has its role in an operation, so name that too")
    return cut_list.Filter(
        machine=machine,
        operation=operation,
        part=part,
        verdict=verdict,
        role=role,
        since=since,
        before=before,
    )


Chosen = Annotated[cut_list.Filter, Depends(chosen_cuts)]


@router.get("/cuts")
def list_cuts(
    services: Served, only: Chosen, cursor: str | None = None, limit: Limit = 100
) -> CutPage:
    """Newest first. `cursor` is null on the last page."""
    with services.database.read() as connection:
        page = cut_list.page(connection, only, cursor=cursor, limit=limit)
    return CutPage([_flat(each) for each in page.cuts], page.cursor)


@router.get("/cuts/{cut_id}")
def get_cut(services: Served, cut_id: str) -> ArchivedCut:
    with services.database.read() as connection:
        return _flat(cut_list.get(connection, cut_id))


@router.get("/cuts/{cut_id}/curve")
def get_curve(services: Served, cut_id: str, limits: Literal["then", "now"] = "then") -> Redrawn:
    """The cut against the limits that judged it, or against those that hold now."""
    return redraw(services.database, cut_id, current=limits == "now")


@router.post("/cuts/{cut_id}/verdict")
def judge_cut(services: Served, caller: Operator, cut_id: str, verdict: CutVerdict) -> Judgement:
    """A good cut becomes a reference; a bad one stops being one."""
    with services.database.write() as connection:
        outcome = call_cut(connection, cut_id, verdict.call(caller, good=verdict.cut == "good"))
    return settle(services, outcome)


@router.get("/parts/{part:path}")
def get_part(services: Served, part: str) -> Part:
    """Was every archived cut of this part watched, and was each ok?"""
    with services.database.read() as connection:
        record = parts.record_of(connection, part)
    return replace(Part(**vars(record)), cuts=[_flat(each) for each in record.cuts])


def _flat(each: Archived) -> ArchivedCut:
    return ArchivedCut(**vars(each.cut), role=each.role, call=each.call)
