"""All that a request may need, made once."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated

from fastapi import Depends, Request

from cutwatch.errors import NotFoundError, ServerError
from cutwatch.jobs.recompute.limits import rebuild_stale
from cutwatch.jobs.recompute.publish import tell_monitors
from cutwatch.settings import Settings
from cutwatch.store.sql.database import Database
from cutwatch.web.board import Board, MachineSummary
from cutwatch.web.live import Live
from cutwatch.web.reactions.statuses import PlcStatuses
from cutwatch.web.readers import keep_reading
from cutwatch.web.reports import Reports
from cutwatch.web.security.access import Attempts

# Uploads and previews at once. More would take the threads that alarms are answered on.
HEAVY_JOBS = 2


class Services:
    def __init__(self, settings: Settings, database: Database) -> None:
        self.settings = settings
        self.database = database
        self.reports = Reports()
        self.board = Board(database, self.reports)
        self.live = Live(self.reports)
        self.plcs = PlcStatuses()
        self.attempts = Attempts()
        self._heavy = threading.BoundedSemaphore(HEAVY_JOBS)

    @contextmanager
    def following(self) -> Iterator[None]:
        """Follow the plant's Kafka for the length of the block."""
        stop = threading.Event()
        threads = [
            threading.Thread(target=keep_reading, args=(self.settings, reader, stop))
            for reader in (
                self.reports.read,
                self.reports.follow_archive,
                self.live.read,
                self.plcs.read,
            )
        ]
        for thread in threads:
            thread.start()
        try:
            yield
        finally:
            stop.set()
            for thread in threads:
                thread.join()

    @contextmanager
    def heavy_job(self) -> Iterator[None]:
        if not self._heavy.acquire(blocking=False):
            raise ServerError(f"{HEAVY_JOBS} uploads or previews are running; try again shortly")
        try:
            yield
        finally:
            self._heavy.release()

    def summary(self, machine: str) -> MachineSummary:
        if not (found := self.board.summary(machine)):
            raise NotFoundError(f"the plant has no machine {machine[:40]!r}")
        return found

    def forget(self, machine: str, renamed: str | None = None) -> None:
        """The settings are read only at the start, and uploads go by a machine's entry there."""
        entries = dict(self.settings.machines)
        if (entry := entries.pop(machine, None)) and renamed:
            entries[renamed] = entry
        self.settings = self.settings.model_copy(update={"machines": entries})
        self.reports.latest.pop(machine, None)
        self.board.expire()

    def rebuild(self) -> None:
        """Build the limits that a change has outdated now, so that the answer can show them."""
        rebuild_stale(self.database)
        self.publish()

    def publish(self) -> None:
        """Tell the monitors now, where `recompute` would at its next turn."""
        self.board.expire()
        tell_monitors(self.settings, self.database)


async def _services(request: Request) -> Services:
    services: Services = request.app.state.services
    return services


Served = Annotated[Services, Depends(_services)]
