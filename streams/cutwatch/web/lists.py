"""The pages that list alarms and cuts, and the search that they share."""

from dataclasses import asdict, dataclass, replace
from datetime import datetime
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Depends, Query, Request
from fastapi.responses import Response
from pydantic import BeforeValidator

from cutwatch.errors import InputError
from cutwatch.model.names import tidy_name
from cutwatch.model.roles import channels_in
from cutwatch.model.shifts import Period
from cutwatch.store.sql.alarms import alarm_list
from cutwatch.store.sql.archive import part_names
from cutwatch.telemetry.clock import now
from cutwatch.web.render import render
from cutwatch.web.routes import alarms, cuts
from cutwatch.web.routes.searches import Piece
from cutwatch.web.routes.shapes import ClockTime, Position
from cutwatch.web.services import Served, Services

router = APIRouter()

ROWS = 50

# A form sends its empty fields too.
Entered = Annotated[ClockTime | None, BeforeValidator(lambda text: text or None), Query()]


@dataclass(frozen=True)
class Search:
    """What was typed. A time with no zone was on the plant's clocks."""

    machine: str
    part: str
    since: datetime | None
    before: datetime | None

    def filters(self, services: Services) -> dict[str, Any]:
        """As the API takes them. A whole name finds only its own, so that A1 is not also A10."""
        with services.database.read() as connection:
            part = "part" if part_names.is_known(connection, self.part) else "part_contains"
        whole = self.machine and self.machine in services.board.names()
        machine = "machine" if whole else "machine_contains"
        return {machine: self.machine, part: self.part, "since": self.since, "before": self.before}


def _search(
    services: Served,
    machine: Piece = "",
    part: Piece = "",
    since: Entered = None,
    before: Entered = None,
) -> Search:
    calendar = services.settings.plant.calendar
    since, before = (time and calendar.moment_of(time) for time in (since, before))
    if since and before and since >= before:
        raise InputError("the time span ends before it begins")
    return Search(tidy_name(machine or ""), tidy_name(part or ""), since, before)


Searched = Annotated[Search, Depends(_search)]


@router.get("/alarms")
def alarm_table(
    request: Request,
    services: Served,
    search: Searched,
    show: Literal["open", "all"] = "open",
    folded_into: str | None = None,
    cursor: Position | None = None,
) -> Response:
    filters: dict[str, Any] = search.filters(services) | {"folded_into": folded_into}
    filters |= {"machine": [search.machine]} if "machine" in filters else {}
    waiting = show == "open" and not folded_into
    filters |= {"state": list(alarm_list.OPEN)} if waiting else {}
    only = replace(alarms.chosen_alarms(services, **filters), folded=False if waiting else None)
    return render(
        request,
        "alarms",
        found=alarms.list_alarms(services, only, cursor, ROWS, newest_first=True),
        chosen=asdict(search) | {"show": show, "folded_into": folded_into},
        filters=filters,
        spans=_spans(services),
        signals_of=services.board.signals_of,
    )


@router.get("/cuts")
def cut_table(
    request: Request,
    services: Served,
    search: Searched,
    channel: Literal["", "1", "2", "3", "4"] = "",
    operation: str = "",
    verdict: Literal["", "ok", "alarm", "unmonitored"] = "",
    cursor: str | None = None,
) -> Response:
    number = int(channel) if channel else None
    narrowed: dict[str, Any] = {"channel": number, "operation": operation, "verdict": verdict}
    filters = search.filters(services) | narrowed
    found = cuts.list_cuts(services, cuts.chosen_cuts(services, **filters), cursor, ROWS)
    channels = {each for cut in found.cuts for each in channels_in(cut.context.signals)}
    return render(
        request,
        "cuts",
        found=found,
        chosen=asdict(search) | narrowed,
        filters=filters,
        spans=_spans(services),
        channels=sorted(channels | ({number} if number else set())),
    )


def _spans(services: Services) -> dict[str, Period]:
    calendar = services.settings.plant.calendar
    shift = calendar.period_at(now())
    return {
        "This shift": shift,
        "Last shift": calendar.before(shift),
        "Today": calendar.period_of(shift.day, "day"),
        "This week": calendar.period_of(shift.day, "week"),
    }
