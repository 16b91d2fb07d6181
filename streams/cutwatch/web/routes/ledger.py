"""When each machine was watched."""

from fastapi import APIRouter

from cutwatch.admin.ledger_lines import lines
from cutwatch.ledger.rules import LedgerLine
from cutwatch.web.routes.shapes import Time, Typed
from cutwatch.web.services import Served

router = APIRouter(tags=["ledger"])


@router.get("/ledger")
def get_ledger(
    services: Served,
    machine: Typed | None = None,
    since: Time | None = None,
    before: Time | None = None,
    holes: bool = False,
) -> list[LedgerLine]:
    """Stretches that were judged, idle or not watched, by machine and time. By default, a day's."""
    return lines(services.database, machine=machine, since=since, before=before, holes_only=holes)
