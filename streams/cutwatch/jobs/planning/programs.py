"""Make NC programs known to the monitors before their first cut."""

import logging
from collections.abc import Iterable

from cutwatch.errors import ServerError
from cutwatch.jobs.recompute.publish import publish_limits
from cutwatch.model.program import Program
from cutwatch.settings import Settings
from cutwatch.store.redis.cache import Cache
from cutwatch.store.sql.archive import programs
from cutwatch.store.sql.database import Database

log = logging.getLogger(__name__)


def announce(settings: Settings, redis: str | None, known: Iterable[Program]) -> bool:
    """Store the plans, and return once Redis has them; false if a server is down."""
    try:
        with Database(settings) as database:
            with database.write() as connection:
                for program in known:
                    programs.add(connection, program)
            if redis:
                publish_limits(database, Cache(redis, settings.servers.prefix))
    except ServerError as error:
        log.warning("monitors may lack the program's plan, and leave its cuts unwatched: %s", error)
        return False
    return True
