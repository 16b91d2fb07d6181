"""The ledger as users read it."""

from datetime import datetime, timedelta

from cutwatch.errors import InputError, NotFoundError
from cutwatch.ledger.rules import LedgerLine, line_of
from cutwatch.store.sql.archive import machines
from cutwatch.store.sql.database import Database
from cutwatch.store.sql.ledger import ledger, ledger_heads
from cutwatch.telemetry.clock import now

DAY = timedelta(days=1)
MOST_LINES = 200_000


def lines(
    database: Database,
    *,
    machine: str | None = None,
    since: datetime | None = None,
    before: datetime | None = None,
    holes_only: bool = False,
) -> list[LedgerLine]:
    """By machine, then in order. With no `since`, those of a day."""
    if since and before and since >= before:
        raise InputError("since: it must be earlier than before")
    only = None if machine is None else [machine]
    since = since or (before or now()) - DAY
    with database.read() as connection:
        # An empty answer for a misspelt name would read as "no holes".
        if machine is not None and not (
            machine.isprintable()
            and (ledger_heads.heads(connection, only) or machines.find(connection, machine))
        ):
            raise NotFoundError(f"no machine is named {machine[:40]!r}")
        found = ledger.entries(
            connection,
            now(),
            machines=only,
            since=since,
            before=before,
            holes_only=holes_only,
            most=MOST_LINES,
        )
    return [line_of(entry) for entry in found]
