"""The batch job: limits, gains and health from the archive, once or on a schedule."""

import logging
import threading
from collections.abc import Callable, Iterator

from cutwatch.admin.retention import Sweeper
from cutwatch.bus.sender import Sender
from cutwatch.errors import ServerError
from cutwatch.jobs.recompute.drives import calibrate_from_production
from cutwatch.jobs.recompute.gains import PacedGains
from cutwatch.jobs.recompute.health import review_health
from cutwatch.jobs.recompute.late import judge_late
from cutwatch.jobs.recompute.limits import Progress, Rebuilt, rebuild_stale
from cutwatch.jobs.recompute.publish import publish_alarms, publish_limits
from cutwatch.settings import Retention
from cutwatch.store.redis.cache import Cache
from cutwatch.store.sql.database import Database
from cutwatch.telemetry.health import HEALTH

log = logging.getLogger(__name__)

# The longest that one step should take, and the share of the pause that retention may add to it.
STEP_S = 120.0
SWEEP_SHARE = 0.25


def recompute(
    database: Database, progress: Progress = iter, gains: PacedGains | None = None
) -> Rebuilt:
    """One pass over what changed since the last. It needs no server but the database."""
    calibrate_from_production(database)
    rebuilt = rebuild_stale(database, progress)
    gains = gains or PacedGains(database)
    gains.is_outdated |= rebuilt.levelled
    gains.work()
    # A late verdict is final, so it waits for the gains that its lenders' limits need.
    rebuilt.alarms += [] if gains.is_outdated else judge_late(database)
    rebuilt.alarms += review_health(database)
    return rebuilt


def run_schedule(
    database: Database,
    cache: Cache,
    sender: Sender,
    every_s: float,
    stop: threading.Event,
    on_ready: Callable[[], None],
    keep: Retention,
) -> None:
    """Recompute and publish until stopped, and once more then. Waits out a server's outage."""
    # The last job may have ended with a fit still owing.
    sweeper, gains = Sweeper(database, keep), PacedGains(database, is_outdated=True)
    ready, stopping = False, False
    steps: list[Callable[[], object]] = [
        # First, so that an emptied cache is refilled before a long rebuild, not after it.
        lambda: publish_limits(database, cache),
        lambda: _log(recompute(database, _beating, gains)),
        lambda: publish_limits(database, cache, trusting=True),
        lambda: publish_alarms(database, sender),
        lambda: sweeper.work(every_s * SWEEP_SHARE),
    ]
    reported: set[str] = set()
    while True:
        problems = set()
        for step in steps:
            HEALTH.beat(STEP_S)
            try:
                step()
            except ServerError as error:
                problems.add(str(error))
        for problem in problems - reported:
            log.warning("%s; trying again every %g s", problem, every_s)
        reported = problems
        HEALTH.report("pass", "its last pass failed" if problems else None)
        HEALTH.beat(every_s + STEP_S)
        if not (ready or problems):
            ready = True
            on_ready()
        if stopping:
            return
        stopping = stop.wait(every_s)


def _beating(operations: list[str]) -> Iterator[str]:
    for operation in operations:
        HEALTH.beat(STEP_S)
        yield operation


def _log(rebuilt: Rebuilt) -> None:
    if rebuilt.operations or rebuilt.alarms:
        log.info(
            "rebuilt %d operation(s), raised %d event(s)",
            len(rebuilt.operations),
            len(rebuilt.alarms),
        )
