"""From the name that a control reports to what stands for the program's content."""

import re
from pathlib import Path

from cutwatch.errors import InputError
from cutwatch.model.names import derive_id
from cutwatch.traces.files import about
from cutwatch.traces.programs import ProgramFile


def plain_name(reported: str) -> str:
    """Without its folders, and with Sinumerik's `_N_SHAFT_MPF` as `SHAFT.MPF`."""
    name = re.split(r"[/\\]", reported)[-1] or reported
    return re.sub(r"^_N_(.+)_([MS]PF)$", r"\1.\2", name)


def name_digest(name: str) -> str:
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
