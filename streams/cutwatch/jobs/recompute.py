"""The batch job: limits, gains and health from the archive, once or on a schedule."""

import logging
import threading
from collections.abc import Callable

from cutwatch.bus.sender import Sender
from cutwatch.errors import ServerError
from cutwatch.jobs.gains import update_gains
from cutwatch.jobs.health import review_health
from cutwatch.jobs.limits import Progress, Rebuilt, judge_late, rebuild_stale
from cutwatch.jobs.publish import publish_alarms, publish_limits
from cutwatch.store.cache import Cache
from cutwatch.store.database import Database

log = logging.getLogger(__name__)


def recompute(database: Database, progress: Progress = iter) -> Rebuilt:
    """One pass over what changed since the last. It needs no server but the database."""
    rebuilt = rebuild_stale(database, progress)
    if rebuilt.operations:
        update_gains(database)
    rebuilt.alarms += judge_late(database) + review_health(database)
    return rebuilt


def run_schedule(
    database: Database,
    cache: Cache,
    sender: Sender,
    every_s: float,
    stop: threading.Event,
    on_ready: Callable[[], None],
) -> None:
    """Recompute and publish until stopped, and once more then. Waits out a server's outage."""
    steps: list[Callable[[], object]] = [
        # First, so that an emptied cache is refilled before a long rebuild, not after it.
        lambda: publish_limits(database, cache),
        lambda: _log(recompute(database)),
        lambda: publish_limits(database, cache),
        lambda: publish_alarms(database, sender),
    ]
    ready, stopping = False, False
    reported: set[str] = set()
    while True:
        problems = set()
        for step in steps:
            try:
                step()
            except ServerError as error:
                problems.add(str(error))
        for problem in problems - reported:
            log.warning("%s; trying again every %g s", problem, every_s)
        reported = problems
        if not (ready or problems):
            ready = True
            on_ready()
        if stopping:
            return
        stopping = stop.wait(every_s)


def _log(rebuilt: Rebuilt) -> None:
    if rebuilt.operations or rebuilt.alarms:
        log.info(
            "rebuilt %d operation(s), raised %d event(s)",
            len(rebuilt.operations),
            len(rebuilt.alarms),
        )
