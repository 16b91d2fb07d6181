"""Reports on shifts, days and weeks: as records, as CSV and as a page."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request
from fastapi.responses import Response

from cutwatch.admin.reports import wording
from cutwatch.admin.reports.gathering import reports_on
from cutwatch.admin.reports.periods import MOST_PERIODS, chosen_periods
from cutwatch.admin.reports.records import PeriodReport
from cutwatch.admin.reports.spreadsheet import reports_as_csv
from cutwatch.model.shifts import Unit
from cutwatch.web.lists import ROWS
from cutwatch.web.render import render
from cutwatch.web.routes.exports import TYPES, attachment
from cutwatch.web.routes.shapes import Typed
from cutwatch.web.services import Served

router = APIRouter(tags=["reports"])
pages = APIRouter()


def chosen_reports(
    services: Served,
    by: Unit = "shift",
    at: str | None = None,
    previous: bool = False,
    count: Annotated[int, Query(ge=1, le=MOST_PERIODS)] = 1,
    machine: Typed = "",
) -> list[PeriodReport]:
    calendar = services.settings.plant.calendar
    periods = chosen_periods(calendar, by, at, count, previous=previous)
    return reports_on(services.database, calendar, periods, machine)


Chosen = Annotated[list[PeriodReport], Depends(chosen_reports)]


@router.get("/reports")
def list_reports(reports: Chosen) -> list[PeriodReport]:
    """One for each period, oldest first, in the plant's time zone."""
    return reports


@router.get("/exports/reports.csv", response_class=Response)
def export_reports(reports: Chosen) -> Response:
    """The same as CSV. The column `table` says which part of a report a row is."""
    name = f"report-{reports[-1].start:%Y-%m-%d}.csv"
    return Response(reports_as_csv(reports), media_type=TYPES["csv"], headers=attachment(name))


@pages.get("/reports")
def report_page(
    request: Request, services: Served, by: Unit = "shift", at: str = "", machine: Typed = ""
) -> Response:
    calendar = services.settings.plant.calendar
    [period] = chosen_periods(calendar, by, at)
    [report] = reports_on(services.database, calendar, [period], machine)
    return render(
        request,
        "reports",
        report=report,
        headlines=wording.headlines(report.total),
        sections=wording.sections(report, ROWS),
        period=period,
        earlier=calendar.before(period),
        shifts=calendar.shifts_of(period.day) if by == "shift" else [],
        at=at,
        machine=machine,
        names=services.board.names(),
    )
