"""Reads a sample file, or the newest traces in a folder, with no mapping."""

import asyncio
import time
from collections.abc import Mapping
from pathlib import Path

from cutwatch.adapters.discovery.heard import MOST_VALUES, Heard
from cutwatch.adapters.discovery.recordings import Recording, joined, read_recording
from cutwatch.adapters.discovery.source import Discovery, Entry, Request, checked, map_of
from cutwatch.adapters.folder.connector import files_in
from cutwatch.adapters.folder.settings import FolderSettings
from cutwatch.errors import InputError
from cutwatch.settings import MachineSettings
from cutwatch.traces import read_trace
from cutwatch.traces.files import about

# So many of a folder's newest files are read, as one may hold a single cut.
MOST_FILES = 5
# A file that changed more recently than this may still be being written.
_SETTLED_S = 1.0


class FolderDiscovery(Discovery):
    is_live = False

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._path = Path(request.address).expanduser().absolute()
        self._is_folder = self._path.is_dir()
        self.name = self._path.name if self._is_folder else self._path.stem
        self._section = {**request.adapter, "protocol": "folder", "path": str(self._path)}
        self._pattern = checked(FolderSettings, self._section).pattern
        self._recordings: list[Recording] = []
        if not self._path.exists():
            raise InputError(
                f"{self._path}: there is no such file or folder; "
                "a control's address starts with opc.tcp://, http:// or mqtt://"
            )

    async def listen(self) -> None:
        if not self._is_folder:
            self._recordings = [self._read(self._path)]
            return
        while not (paths := self._newest()):
            self.is_listening = True
            await asyncio.sleep(_SETTLED_S / 2)
        errors = []
        for path in paths:
            try:
                if sum(each.count for each in self._recordings) < MOST_VALUES:
                    self._recordings.insert(0, self._read(path))
            except InputError as error:
                errors.append(error)
        if not self._recordings:
            raise errors[0]
        self.notes += [f"passed over {error}" for error in errors]
        self.notes.append("`up` judges every file in the folder, those that are there now too")

    def heard(self) -> Heard:
        if not self._recordings:
            raise InputError(f"{self._path}: no trace came into the folder")
        return joined(self._recordings)

    def entry(self, heard: Heard, roles: Mapping[str, int], pace_s: float) -> Entry:
        """The map is the machine's own, so that `learn` and `check` read its files too."""
        newest, given = self._recordings[-1], self.request.time
        timed = {} if newest.time is None else {"time": newest.time}
        entry = map_of(heard, {**timed, **roles})
        entry |= {k: v for k, v in (("period", given.period_s), ("time_unit", given.unit)) if v}
        return entry | ({"adapter": self._section} if self._is_folder else {})

    def try_entry(self, entry: Entry) -> None:
        own, path = checked(MachineSettings, entry), self._recordings[-1].path
        read_trace(path, own.map, time_unit=own.time_unit, period_s=own.period)

    def _newest(self) -> list[Path]:
        with about(self._path):
            changed = {
                name: ns / 1e9 for name, (_, ns) in files_in(self._path, self._pattern).items()
            }
        # A share's clock may be ahead of this host's.
        settled = [name for name, at in changed.items() if abs(time.time() - at) > _SETTLED_S]
        settled.sort(key=lambda name: (changed[name], name), reverse=True)
        return [self._path / name for name in settled[:MOST_FILES]]

    def _read(self, path: Path) -> Recording:
        return read_recording(path, self.request.mapping, self.request.time)


DISCOVERY = FolderDiscovery
