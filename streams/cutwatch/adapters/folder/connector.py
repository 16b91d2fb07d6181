"""A folder into which a control exports traces: each is published once, when it is complete."""

import asyncio
import hashlib
import os
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from fnmatch import fnmatch
from functools import partial
from pathlib import Path
from typing import Any, Self

from cutwatch.adapters.connector import Connector
from cutwatch.adapters.detached import detached
from cutwatch.adapters.folder.settings import FolderSettings
from cutwatch.adapters.folder.taken import Taken, TakenFiles
from cutwatch.adapters.publishing.link import Link
from cutwatch.adapters.publishing.work import CurrentWork, with_all_work
from cutwatch.errors import InputError
from cutwatch.model.recording import Stream, describe
from cutwatch.model.roles import channel_role
from cutwatch.model.signals import Trace
from cutwatch.settings.secrets import in_home
from cutwatch.traces import read_trace
from cutwatch.traces.files import about
from cutwatch.traces.reader import with_x_as_radius

LONGEST_POLL_S = 1.0
# A share that lists no folder within this time is taken for lost.
HUNG_S = 10.0
# How long a stop waits for the file under way to end its stream.
SIGN_OFF_S = 5.0
UNFINISHED = (".*", "~*", "*.tmp", "*.part", "*.partial", "*.filepart", "*.crdownload")
LITTER = ("thumbs.db", "desktop.ini")

# A file's size and time of change.
Version = tuple[int, int]


class FolderConnector(Connector[FolderSettings]):
    """The folder is polled, because a network share reports no changes."""

    def __init__(
        self, link: Link, source: FolderSettings, turn: asyncio.Lock | None = None
    ) -> None:
        super().__init__(link, source)
        self._turn = turn or asyncio.Lock()
        self._folder = in_home(link.settings.home, source.path)
        # Since when each file has been as it is, and the versions that need no more work.
        self._seen: dict[str, tuple[Version, float]] = {}
        self._done: dict[str, Version] = {}
        self._taken = TakenFiles(link.settings.home, link.machine)
        self._lost = self._taken.folder_is_lost

    @classmethod
    def for_machines(cls, machines: Sequence[tuple[Link, FolderSettings]]) -> list[Self]:
        """Folders take turns, so that memory holds one trace however many there are."""
        turn = asyncio.Lock()
        return [cls(link, source, turn) for link, source in machines]

    async def read(self) -> None:
        listing = await self._list()
        self.connected()
        while True:
            for name in self.settled(listing, time.monotonic()):
                await self._hand_over(name, listing[name])
            await asyncio.sleep(min(self.source.settle_s / 2, LONGEST_POLL_S))
            listing = await self._list()

    async def _hand_over(self, name: str, version: Version) -> None:
        notices = self.link.notices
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
        """Reports a lost folder itself: between files no stream is open, so the monitor cannot."""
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
            self.link.notices.publish("signal_restored", "watched again", severity="info")
        return found

    def _lose(self, cause: str) -> None:
        if not self._lost:
            self._note(lost=True)
            self.link.notices.publish("signal_lost", f"not watched: {self._folder}: {cause}")

    def _note(self, *, lost: bool) -> None:
        self._lost = lost
        # A trial publishes no event, so none must be remembered.
        if not self.link.is_trial:
            self._taken.note_folder(lost=lost)

    def _touch(self) -> None:
        with suppress(OSError):
            self.listing()

    def listing(self) -> dict[str, Version]:
        return files_in(self._folder, self.source.pattern)

    def settled(self, listing: dict[str, Version], now: float) -> list[str]:
        """The new files that have not changed for `settle_s`, oldest first."""
        self._done = {name: v for name, v in self._done.items() if listing.get(name) == v}
        self._seen = {
            name: seen if (seen := self._seen.get(name)) and seen[0] == version else (version, now)
            for name, version in listing.items()
            if name not in self._done
        }
        ready = [n for n, (_, since) in self._seen.items() if now - since >= self.source.settle_s]
        return sorted(ready, key=lambda name: (listing[name][1], name))

    def take(self, name: str, version: Version) -> int:
        """Publish what is new in a file, and return how many samples that was. Blocks."""
        path, taken = self._folder / name, self._taken
        key = os.fsencode(name)
        before = taken.latest(key)
        if before and (before.size, before.modified_ns) == version:
            return 0
        digest = _digest(path, version[0])
        # A writer that paused for longer than `settle_s` has had its first part taken.
        grew = before and before.size < version[0] and _digest(path, before.size) == before.digest
        if (rows := taken.rows_of(digest)) is not None:
            taken.add(key, Taken(*version, digest, rows))
            return 0
        trace = self._read(path)
        status = path.stat()
        if (status.st_size, status.st_mtime_ns) != version:
            return 0
        new = _from_row(trace, before.rows if before and grew else 0)
        if len(new):
            if not self.link.send_recording(self._stream(new, path)):
                return 0
            self.link.notices.tell(f"took {len(new)} samples from {path.name}")
        taken.add(key, Taken(*version, digest, len(trace)))
        return len(new)

    def _read(self, path: Path) -> Trace:
        own = self.link.settings.of_machine(self.link.machine)
        try:
            # Each file of an Edge recording is taken as it comes, and not again with the next.
            return read_trace(
                path,
                own.map | self.source.map,
                time_unit=own.time_unit,
                period_s=own.period,
                chain=False,
            )
        except InputError:
            raise
        except Exception as error:  # Not even a reader's own fault may hold up the files behind.
            raise InputError(f"{path}: {error!r}") from None

    def _stream(self, trace: Trace, path: Path) -> Stream:
        if self.link.settings.of_machine(self.link.machine).x_is_diameter:
            trace = with_x_as_radius(trace)
        warn = partial(self.link.notices.warn, "program")
        work = CurrentWork(self.source, self.link.settings.home, warn, patience_s=HUNG_S)
        # A recording has one digest for each channel: that of the first program that it names.
        named = (change for change in reversed(trace.changes) if change.program)
        work.update({channel_role(change.channel, "program"): change.program for change in named})
        by_channel = work.by_channel()
        with about(path):
            context = describe(trace, simulated=self.source.simulated, **by_channel.pop(1, {}))
            return Stream(self.link.machine, trace, with_all_work(context, by_channel), path.name)


def files_in(folder: Path, pattern: str) -> dict[str, Version]:
    """Those that match, hold something, and are not named as unfinished."""
    found = {}
    with os.scandir(folder) as entries:
        for entry in entries:
            name = entry.name.casefold()
            passed_over = any(fnmatch(name, each) for each in (*UNFINISHED, *LITTER))
            if fnmatch(name, pattern.casefold()) and not passed_over:
                try:
                    if entry.is_file() and (status := entry.stat()).st_size:
                        found[entry.name] = (status.st_size, status.st_mtime_ns)
                except FileNotFoundError:
                    continue
    return found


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


CONNECTOR = FolderConnector
