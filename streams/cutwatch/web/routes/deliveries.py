"""What subscribers have not taken yet."""

from fastapi import APIRouter

from cutwatch.mes.backlog import Backlog, Resent, Undelivered
from cutwatch.web.routes.shapes import Body, Limit, OptionalName, Position
from cutwatch.web.security.access import ENGINEER
from cutwatch.web.services import Served

router = APIRouter(tags=["deliveries"])


class Resend(Body):
    """With neither, everything is sent again."""

    subscriber: OptionalName = None
    event: OptionalName = None


@router.get("/deliveries")
def list_deliveries(
    services: Served,
    subscriber: str | None = None,
    after: Position = 0,
    after_subscriber: str = "",
    limit: Limit = 100,
) -> Undelivered:
    """Oldest first. To go on, pass the last one's `number` and `subscriber` as `after…`."""
    with services.database.read() as connection:
        backlog = Backlog(connection, services.settings)
        return backlog.undelivered(subscriber, (after, after_subscriber), limit)


@router.post("/deliveries/resend", dependencies=[ENGINEER])
def resend(services: Served, which: Resend) -> Resent:
    """Try these again at once, under the same ids. `message` says what will happen."""
    with services.database.write() as connection:
        return Backlog(connection, services.settings).resend(which.subscriber, which.event)
