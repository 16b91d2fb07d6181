"""The console's pages. They only read; their buttons call the API."""

from collections import Counter
from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Query, Request
from fastapi.responses import Response

from cutwatch.alarms.floods import repeats
from cutwatch.jobs.alarm_feedback import broke_off
from cutwatch.jobs.reactions import states, timeline
from cutwatch.mes.backlog import STOPPED
from cutwatch.store.sql import tables
from cutwatch.store.sql.alarms import alarm_history, alarm_list, feedback, undoing
from cutwatch.store.sql.archive import cut_list, operations, versions
from cutwatch.store.sql.tools.tool_health import load_history
from cutwatch.tools.wear import LIMIT_RISE
from cutwatch.web.board import MachineSummary
from cutwatch.web.lists import ROWS
from cutwatch.web.render import render
from cutwatch.web.role_names import ROLE_GROUPS
from cutwatch.web.routes import alarms, cuts, deliveries, machines, reactions
from cutwatch.web.routes import operations as limits
from cutwatch.web.routes.shapes import Position, Typed
from cutwatch.web.services import Served

router = APIRouter()

RECENT = 12
TREND_CUTS = 120
BEHIND = "`cutwatch process` is behind. Alarms that it has yet to read are not listed here."


@router.get("/")
def plant(request: Request, services: Served, show: str = "", find: str = "") -> Response:
    every = list(services.board.summaries().values())
    counts = Counter(group for summary in every for group in _groups(summary))
    shown = [
        summary
        for summary in every
        if (not show or show in _groups(summary)) and find.casefold() in summary.name.casefold()
    ]
    with services.database.read() as connection:
        held = states.held(connection)
    return render(
        request,
        "plant",
        machines=shown,
        total=len(every),
        counts=counts,
        held=held,
        show=show,
        find=find,
    )


@router.get("/machine")
def machine(request: Request, services: Served, name: Typed) -> Response:
    detail, tools = machines.get_machine(services, name), machines.list_tools(services, name)
    waiting = alarm_list.AlarmFilter(machines=[name], states=alarm_list.OPEN, folded=False)
    with services.database.read() as connection:
        loads = {
            wear.operation: load_history(connection, wear.operation, TREND_CUTS)
            for tool in tools
            for wear in tool.wear
        }
    return render(
        request,
        "machine",
        machine=detail,
        alarms=alarms.list_alarms(services, waiting, limit=RECENT // 2, newest_first=True),
        cuts=cuts.list_cuts(services, cut_list.CutFilter(machine=name), limit=RECENT).cuts,
        signals_of=services.board.signals_of,
        tools=tools,
        loads=loads,
        worn_rise=LIMIT_RISE,
        reacting=next(iter(reactions.list_reaction_states(services, detail.name)), None),
    )


@router.get("/alarm")
def alarm(
    request: Request, services: Served, alarm_id: Annotated[str, Query(alias="id")]
) -> Response:
    shown = alarms.get_alarm(services, alarm_id)
    with services.database.read() as connection:
        archived = cut_list.find(connection, shown.cut) if shown.cut else None
        numbers = archived.cut.limit_versions if archived else ()
        folded = alarm_list.select(connection, tables.alarms.c.folded_into == alarm_id)
        news = [each for each in folded if not repeats(each.alarm, shown)]
        return render(
            request,
            "alarm",
            alarm=shown,
            signals_of=services.board.signals_of,
            history=alarm_history.history(connection, alarm_id),
            timelines=timeline.of_alarm(connection, alarm_id),
            archived=archived,
            broke_off=shown.cut and not archived and broke_off(connection, shown),
            undoable=not undoing.refusal(connection, alarm_id),
            news=alarms.with_feedback(connection, news[-RECENT:]),
            news_count=len(news),
            origins=_origins(connection, numbers or (shown.limit_version or 0,)),
            operation=_operation(connection, archived.cut.operation if archived else None),
        )


@router.get("/cut")
def cut(request: Request, services: Served, cut_id: Annotated[str, Query(alias="id")]) -> Response:
    shown = cuts.get_cut(services, cut_id)
    with services.database.read() as connection:
        return render(
            request,
            "cut",
            cut=shown,
            calls=feedback.all_of(connection, cut_id),
            alarms=alarms.list_alarms(services, alarm_list.AlarmFilter(cuts=[cut_id])).alarms,
            origins=_origins(connection, shown.limit_versions),
            operation=_operation(connection, shown.operation),
        )


@router.get("/part")
def part(request: Request, services: Served, name: Typed) -> Response:
    record = cuts.get_part(services, name)
    signals = {cut.machine: cut.context.signals for cut in record.cuts}
    return render(request, "part", part=record, signals_of=lambda name: signals.get(name, ()))


@router.get("/operations")
def operation_table(
    request: Request, services: Served, machine: Typed = "", cursor: str = ""
) -> Response:
    found = limits.list_operations(services, machine, cursor, 4 * ROWS)
    return render(request, "operations", found=found, machine=machine)


@router.get("/operation")
def operation(
    request: Request, services: Served, name: Annotated[str, Query(alias="id")]
) -> Response:
    shown = limits.get_operation(services, name)
    return render(
        request,
        "operation",
        operation=shown,
        machine=machines.get_machine(services, shown.machine),
        versions=limits.list_versions(services, name, ROWS),
        members=[
            each
            for role in ("held", "reference", "outlier", "candidate")
            for each in cuts.list_cuts(services, cut_list.CutFilter(operation=name, role=role)).cuts
        ],
    )


@router.get("/similarity")
def similarity(request: Request, services: Served, machine: Typed = "") -> Response:
    names = services.board.names()
    machine = machine or next(iter(names), "")
    others = machines.get_similarity(services, machine, ROWS) if machine else []
    return render(request, "similarity", machine=machine, names=names, others=others)


@router.get("/uploads")
def uploads(request: Request, services: Served) -> Response:
    return render(request, "uploads", names=services.board.names(), roles=ROLE_GROUPS)


@router.get("/deliveries")
def delivery_table(
    request: Request, services: Served, after: Position = 0, after_subscriber: str = ""
) -> Response:
    found = deliveries.list_deliveries(services, None, after, after_subscriber, ROWS + 1)
    behind = BEHIND if services.reports.archive_is_behind else None
    warning = behind if found.delivering else STOPPED
    return render(request, "deliveries", found=found, warning=warning, rows=ROWS, after=after)


def _groups(summary: MachineSummary) -> tuple[str, ...]:
    return (summary.activity, "alarm") if summary.alarms.first else (summary.activity,)


def _origins(connection: sa.Connection, numbers: tuple[int, ...]) -> list[versions.Version]:
    return versions.select(connection, tables.limit_versions.c.version.in_(numbers))


def _operation(connection: sa.Connection, name: str | None) -> operations.Operation | None:
    return versions.get_operation(connection, name) if name else None
