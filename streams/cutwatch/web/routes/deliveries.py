"""What subscribers have not taken yet."""

from dataclasses import dataclass

from fastapi import APIRouter

from cutwatch.store import deliveries
from cutwatch.store.deliveries import Delivery
from cutwatch.web.access import ENGINEER
from cutwatch.web.routes.shapes import Body, Limit, OptionalName, Position
from cutwatch.web.services import Served

router = APIRouter(tags=["deliveries"])


@dataclass(frozen=True)
class Undelivered:
    # How many each subscriber has not taken.
    backlog: dict[str, int]
    deliveries: list[Delivery]


@dataclass(frozen=True)
class Resent:
    count: int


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
        found = deliveries.undelivered(
            connection, subscriber=subscriber, after=(after, after_subscriber), limit=limit
        )
        return Undelivered(deliveries.backlog(connection), found)


@router.post("/deliveries/resend", dependencies=[ENGINEER])
def resend(services: Served, which: Resend) -> Resent:
    """Try these again at once, under the same ids."""
    with services.database.write() as connection:
        count = deliveries.resend(connection, subscriber=which.subscriber, event_id=which.event)
    return Resent(count)
