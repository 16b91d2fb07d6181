"""A folder into which a control exports traces: each is published once, when it is complete."""

import asyncio
import hashlib
import os
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Any

from cutwatch.adapters.connector import connected, keep_connected
from cutwatch.adapters.detached import detached
from cutwatch.adapters.folder.taken import Ledger, Taken
from cutwatch.adapters.publishing.link import Link
from cutwatch.adapters.publishing.work import Naming
from cutwatch.errors import InputError
from cutwatch.model.recording import Stream, describe
from cutwatch.model.signals import Trace
from cutwatch.settings import Settings
from cutwatch.settings.adapters import Folder, in_home
from cutwatch.traces import read_trace
from cutwatch.traces.files import about

LONGEST_POLL_S = 1.0
HUNG_S = 10.0
SIGN_OFF_S = 5.0
UNFINISHED = (".*", "~*", "*.tmp", "*.part", "*.partial", "*.filepart", "*.crdownload")
LITTER = ("thumbs.db", "desktop.ini")

# A file's size and time of change.
Version = tuple[int, int]
# Blocks until Kafka has the whole stream; false if it was stopped first.
Publish = Callable[[Stream], bool]


class Watched:
    """The folder is polled, because a network share reports no changes."""

    def __init__(
        self,
        link: Link,
        source: Folder,
        settings: Settings,
        turn: asyncio.Lock,
        publish: Publish,
        *,
        trial: bool = False,
    ) -> None:
        """Folders share a `turn`, so that memory holds one trace however many there are.

        In a `trial` no event is published, so none is remembered.
        """
        self._link, self._source, self._settings = link, source, settings
        self._turn, self._publish = turn, publish
        self._folder = in_home(settings.home, source.path)
        # Since when each file has been as it is, and the versions that need no more work.
        self._seen: dict[str, tuple[Version, float]] = {}
        self._done: dict[str, Version] = {}
        self._ledger = Ledger(settings.home, link.machine)
        self._trial = trial
        self._lost = self._ledger.folder_is_lost

    async def run(self) -> None:
        await keep_connected([self._link], str(self._folder), self._session)

    async def _session(self) -> None:
        listing = await self._list()
        connected(self._link, str(self._folder))
        while True:
            for name in self.settled(listing, time.monotonic()):
                await self._hand_over(name, listing[name])
            await asyncio.sleep(min(self._source.settle_s / 2, LONGEST_POLL_S))
            listing = await self._list()

    async def _hand_over(self, name: str, version: Version) -> None:
        notices = self._link.notices
        try:
            await self._take_in_turn(name, version)
        except InputError as error:
            notices.report("bad_file", f"not watched: {error}", name, version)
        except OSError as error:
            # Its writer may still hold it locked, so it is tried again.
            notices.alert("source_unusable", f"not watched yet: {error}")
            self._seen.pop(name)
            return
        self._done[name] = version

    async def _take_in_turn(self, name: str, version: Version) -> None:
        async with self._turn:
            taking = asyncio.wrap_future(detached(lambda: self.take(name, version)))
            try:
                # A long file keeps the turn. A share that hangs must not, or it stops all others.
                while not await _ends(taking, HUNG_S):
                    if not await _ends(asyncio.wrap_future(detached(self._touch)), HUNG_S):
                        self._lose("it does not answer")
                        break
            except asyncio.CancelledError:
                await _ends(taking, SIGN_OFF_S)
                raise
        await taking

    async def _list(self) -> dict[str, Version]:
        """No stream is open between files, so it is not the monitor that can notice a loss."""
        listing = asyncio.wrap_future(detached(self.listing))
        try:
            # A share whose server has gone may hang instead of failing.
            if not await _ends(listing, HUNG_S):
                self._lose("it does not answer")
            found = await listing
        except OSError as error:
            self._lose(error.strerror or str(error))
            raise
        if self._lost:
            self._note(lost=False)
            self._link.notices.publish("signal_restored", "watched again", severity="info")
        return found

    def _lose(self, cause: str) -> None:
        if not self._lost:
            self._note(lost=True)
            self._link.notices.publish("signal_lost", f"not watched: {self._folder}: {cause}")

    def _note(self, *, lost: bool) -> None:
        self._lost = lost
        if not self._trial:
            self._ledger.note_folder(lost=lost)

    def _touch(self) -> None:
        with suppress(OSError):
            self.listing()

    def listing(self) -> dict[str, Version]:
        found = {}
        with os.scandir(self._folder) as entries:
            for entry in entries:
                name = entry.name.casefold()
                passed_over = any(fnmatch(name, each) for each in (*UNFINISHED, *LITTER))
                if fnmatch(name, self._source.pattern.casefold()) and not passed_over:
                    try:
                        if entry.is_file() and (status := entry.stat()).st_size:
                            found[entry.name] = (status.st_size, status.st_mtime_ns)
                    except FileNotFoundError:
                        continue
        return found

    def settled(self, listing: dict[str, Version], now: float) -> list[str]:
        """The new files that have not changed for `settle_s`, oldest first."""
        self._done = {name: v for name, v in self._done.items() if listing.get(name) == v}
        self._seen = {
            name: seen if (seen := self._seen.get(name)) and seen[0] == version else (version, now)
            for name, version in listing.items()
            if name not in self._done
        }
        ready = [n for n, (_, since) in self._seen.items() if now - since >= self._source.settle_s]
        return sorted(ready, key=lambda name: (listing[name][1], name))

    def take(self, name: str, version: Version) -> int:
        """Publish what is new in a file, and return how many samples that was. Blocks."""
        path, ledger = self._folder / name, self._ledger
        key = os.fsencode(name)
        before = ledger.latest(key)
        if before and (before.size, before.modified_ns) == version:
            return 0
        digest = _digest(path, version[0])
        # A writer that paused for longer than `settle_s` has had its first part taken.
        grew = before and before.size < version[0] and _digest(path, before.size) == before.digest
        if (rows := ledger.rows_of(digest)) is not None:
            ledger.add(key, Taken(*version, digest, rows))
            return 0
        trace = self._read(path)
        status = path.stat()
        if (status.st_size, status.st_mtime_ns) != version:
            return 0
        new = _from_row(trace, before.rows if before and grew else 0)
        if len(new):
            if not self._publish(self._stream(new, path)):
                return 0
            self._link.notices.tell(f"took {len(new)} samples from {path.name}")
        ledger.add(key, Taken(*version, digest, len(trace)))
        return len(new)

    def _read(self, path: Path) -> Trace:
        own = self._settings.machines[self._link.machine]
        try:
            # Each file of an Edge recording is taken as it comes, and not again with the next.
            return read_trace(
                path, own.map | self._source.map, time_unit=own.time_unit, chain=False
            )
        except InputError:
            raise
        except Exception as error:  # Not even a reader's own fault may hold up the files behind.
            raise InputError(f"{path}: {error!r}") from None

    def _stream(self, trace: Trace, path: Path) -> Stream:
        if self._settings.of_machine(self._link.machine).x_is_diameter:
            trace = trace.with_x_as_radius()
        notices = self._link.notices
        warn = partial(notices.warn, "program")
        naming = Naming(self._source, self._settings.home, warn, patience_s=HUNG_S)
        # A recording's stream has one digest, so it is that of the first program that it names.
        naming.update({"program": next((c.program for c in trace.changes if c.program), None)})
        fields = {field: value for field, value in naming.fields.items() if field != "block"}
        with about(path):
            return Stream(self._link.machine, trace, describe(trace, **fields), path.name)


async def _ends(work: asyncio.Future[Any], within_s: float) -> bool:
    return bool((await asyncio.wait([work], timeout=within_s))[0])


def _digest(path: Path, size: int) -> str:
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while size > 0 and (chunk := file.read(min(size, 1 << 20))):
            digest.update(chunk)
            size -= len(chunk)
    return digest.hexdigest()


def _from_row(trace: Trace, row: int) -> Trace:
    return replace(
        trace,
        time=trace.time[row:],
        sequence=trace.sequence[row:],
        signals={role: values[row:] for role, values in trace.signals.items()},
        changes=tuple(replace(each, row=max(each.row - row, 0)) for each in trace.changes),
    )
