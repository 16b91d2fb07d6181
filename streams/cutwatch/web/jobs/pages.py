"""The pages of jobs, tool life and housekeeping. They only read; their buttons call the API."""

import sqlalchemy as sa
from fastapi import APIRouter, Request
from fastapi.responses import Response

from cutwatch.jobs.editing.operations import signals_of
from cutwatch.limits.reference_set import Role
from cutwatch.model.choices import Choices
from cutwatch.model.machine import Machine
from cutwatch.store.sql.archive import cut_list, machines
from cutwatch.store.sql.archive.jobs import COUNTED_CUTS
from cutwatch.store.sql.archive.operations import Operation
from cutwatch.telemetry.clock import now
from cutwatch.web.jobs.time_line import lay_out
from cutwatch.web.render import render
from cutwatch.web.routes import jobs
from cutwatch.web.routes.shapes import Typed
from cutwatch.web.services import Served

router = APIRouter()

RECENT_CHANGES, MOST_DUE = 12, 50


@router.get("/jobs")
def job_table(
    request: Request, services: Served, machine: Typed = "", cursor: str = ""
) -> Response:
    return render(
        request, "jobs/list", found=jobs.list_jobs(services, machine, cursor), machine=machine
    )


@router.get("/job")
def job(
    request: Request,
    services: Served,
    machine: Typed,
    program: Typed = "",
    part: Typed = "",
    operation: str = "",
) -> Response:
    shown = jobs.get_job(services, machine, program, part)
    opened = next((x.operation for x in shown.operations if x.operation.id == operation), None)
    with services.database.read() as connection:
        known = machines.find(connection, machine) or Machine(name=machine)
        example = _example_of(connection, opened) if opened else None
    return render(
        request,
        "jobs/job",
        job=shown,
        line=lay_out(shown.cycle) if shown.cycle else None,
        numbers={each.operation.id: n for n, each in enumerate(shown.operations, 1)},
        here={"machine": machine, "program": program, "part": part},
        opened=opened,
        choices=(opened and opened.choices) or Choices(),
        signals=signals_of(opened, known) if opened else [],
        example=example,
        rework_until=known.rework_until if known.reworks_at(now()) else None,
        changes=jobs.list_changes(services, machine, limit=RECENT_CHANGES),
        counted=COUNTED_CUTS,
    )


@router.get("/tools")
def tool_life(
    request: Request, services: Served, machine: Typed = "", cursor: str = ""
) -> Response:
    return render(
        request,
        "jobs/tools",
        due=jobs.list_due_tools(services, machine, MOST_DUE),
        found=jobs.list_tool_life(services, machine, cursor),
        machine=machine,
    )


@router.get("/housekeeping")
def housekeeping(request: Request, services: Served, machine: Typed = "") -> Response:
    if machine:
        services.summary(machine)
    changes = jobs.list_changes(services, machine)
    return render(request, "jobs/housekeeping", machine=machine, changes=changes)


def _example_of(connection: sa.Connection, operation: Operation) -> cut_list.Archived | None:
    """A reference if it has any, so that the chart stays while a person works on it."""
    for role in (Role.REFERENCE, None):
        only = cut_list.CutFilter(operation=operation.id, role=role)
        if found := cut_list.page(connection, only, limit=1).cuts:
            return found[0]
    return None
