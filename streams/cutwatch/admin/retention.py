"""Keep the archive bounded: all at once, or a little at a time beside the job's other work."""

import math
import time
from collections import Counter
from datetime import UTC, datetime, timedelta

from cutwatch.settings import Retention
from cutwatch.store.sql import pruning
from cutwatch.store.sql.database import Database
from cutwatch.telemetry import clock, metrics

# Retention is set in days, so a sweep an hour is enough.
EVERY_S = 3600.0
# A longer span reaches back past any archive, and soon past the calendar.
LONGEST_DAYS = 365_000


def sweep(database: Database, keep: Retention, now: datetime) -> pruning.Pruned:
    """Deletes one batch at each step of the iteration, which may be abandoned at any step."""

    def ago(days: float) -> datetime:
        return now.astimezone(UTC) - timedelta(min(days, LONGEST_DAYS))

    # Versions first, as that frees the cuts that only they rested on.
    yield from pruning.old_versions(database, ago(keep.versions_days), keep.versions_kept)
    foundations = pruning.Foundations()
    yield from pruning.old_samples(
        database, foundations, ago(keep.samples_days), ago(keep.cuts_days)
    )
    yield from pruning.old_cuts(database, foundations, ago(keep.cuts_days))
    yield from pruning.old_totals(database, ago(keep.cuts_days))
    yield from pruning.old_ledger(database, ago(keep.cuts_days))
    yield from pruning.old_events(database, ago(keep.events_days))
    yield from pruning.old_reactions(database, ago(keep.events_days))


class Sweeper:
    """Begins a sweep every hour."""

    def __init__(self, database: Database, keep: Retention) -> None:
        self._database, self._keep = database, keep
        self._sweep: pruning.Pruned | None = None
        self._due = -math.inf

    def work(self, budget_s: float = math.inf) -> Counter[str]:
        """Go on for about this long, and return how many rows went from each table."""
        removed: Counter[str] = Counter()
        started = time.monotonic()
        # A sweep that fails is not put back, so the next call begins another.
        batches, self._sweep = self._sweep, None
        if batches is None:
            if started < self._due:
                return removed
            batches = sweep(self._database, self._keep, clock.now())
        for table, count in batches:
            removed[table] += count
            metrics.PRUNED.labels(table).inc(count)
            if time.monotonic() - started >= budget_s:
                self._sweep = batches
                break
        else:
            self._due = time.monotonic() + EVERY_S
        return +removed
