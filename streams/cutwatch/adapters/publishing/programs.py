"""From the name of a program, as a control reports it, to the digest of its content."""

import re
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import partial
from pathlib import Path
from typing import NamedTuple

from cutwatch.adapters.detached import detached
from cutwatch.errors import InputError
from cutwatch.model.names import derive_id
from cutwatch.traces.files import about
from cutwatch.traces.programs import ProgramFile

# How long a change of program waits for its file. Every machine of the process waits with it.
PATIENCE_S = 0.5
_SLOW = "the programs' folder has not answered yet"


def plain_name(reported: str) -> str:
    """Without its folders, and with Sinumerik's `_N_SHAFT_MPF` as `SHAFT.MPF`."""
    name = re.split(r"[/\\]", reported)[-1] or reported
    return re.sub(r"^_N_(.+)_([MS]PF)$", r"\1.\2", name)


def name_digest(name: str) -> str:
    """For a program whose content is not known."""
    return derive_id("program", name.casefold())


class Programs:
    """A name is looked up in the folder's listing, so that a source's text never becomes a path."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._known: dict[str, ProgramFile] = {}

    def digest(self, name: str) -> str:
        """Of the file and its subprograms as they are now. Raises InputError."""
        file = self._known.pop(name, None)
        if not (file and file.is_current()):
            file = ProgramFile(self._find(name))
        digest = file.digest
        self._known[name] = file
        return digest

    def _find(self, name: str) -> Path:
        with about(self._folder):
            files = sorted(self._folder.iterdir())
            found = [file for file in files if file.name.casefold() == name.casefold()]
            found = found or [file for file in files if file.stem.casefold() == name.casefold()]
            if len(found) != 1:
                raise InputError(f"{len(found) or 'no'} files are named {name!r}")
        return found[0]


class _Lookup(NamedTuple):
    name: str
    due: float
    digest: Future[str]


class RunningProgram:
    """One channel's program. Its file is read in the background, as a share may hang."""

    def __init__(self, folder: Path | None, warn: Callable[[str], None], patience_s: float) -> None:
        self._programs = Programs(folder) if folder else None
        self._warn, self._patience_s = warn, patience_s
        self._name: str | None = None
        self._digest: str | None = None
        self._lookup: _Lookup | None = None
        # Each program as it was last read. Without this, a share's outage would cost the limits.
        self._digests: dict[str, str] = {}

    @property
    def is_looking(self) -> bool:
        return self._lookup is not None

    def change(self, reported: str | None) -> None:
        """Waits for a new program's file, for up to the patience."""
        name = reported and (plain_name(reported).strip() or reported)
        if name != self._name:
            self._name = name
            self._digest = name and (self._digests.get(name) or name_digest(name))
            self.refresh()
            self._collect(patient=True)

    def refresh(self) -> None:
        """Start reading the file again. Never waits."""
        self._collect(patient=False)
        if self._lookup:
            if time.monotonic() > self._lookup.due + self._patience_s:
                self._do_without(_SLOW)
        elif self._name and self._programs:
            digest = detached(partial(self._programs.digest, self._name))
            self._lookup = _Lookup(self._name, time.monotonic() + self._patience_s, digest)

    def fields(self) -> dict[str, str | None]:
        """As a context has them, with the digest that has been found by now."""
        self._collect(patient=False)
        return {"program": self._name, "program_digest": self._digest}

    def _collect(self, *, patient: bool) -> None:
        while lookup := self._lookup:
            left_s = lookup.due - time.monotonic() if patient else 0.0
            if not wait([lookup.digest], max(left_s, 0.0)).done:
                if patient:
                    self._do_without(_SLOW)
                return
            self._lookup = None
            if lookup.name != self._name:
                self.refresh()
                continue
            try:
                self._digest = self._digests[lookup.name] = lookup.digest.result()
            except InputError as error:
                self._do_without(str(error))

    def _do_without(self, cause: str) -> None:
        how = "taken to be as it was" if self._name in self._digests else "known by its name alone"
        self._warn(f"{cause}, so the program is {how}")
