"""An NC program's file: its identity, and its plan."""

import codecs
import hashlib
from functools import cached_property
from pathlib import Path

from cutwatch.errors import InputError
from cutwatch.nc import Plan, read_program
from cutwatch.traces.files import about, read_bytes

LIMIT_MIB = 256
PLAN_LIMIT_MIB = 32
SUBPROGRAM_SUFFIXES = (".mpf", ".ngc", ".nc", ".cnc", ".sub", ".tap", ".txt", "")


def program_digest(path: Path) -> str:
    """A SHA-256 of the program that ignores line endings, a BOM, trailing space and blank lines."""
    with about(path):
        content = read_bytes(path, LIMIT_MIB).removeprefix(codecs.BOM_UTF8)
        blocks = b"\n".join(filter(None, map(bytes.rstrip, content.splitlines())))
        if not blocks:
            raise InputError("the program is empty")
    return hashlib.sha256(blocks).hexdigest()


def load_plan(path: Path) -> Plan:
    """The cuts that the program will make. Subprograms come only from the files beside it."""
    with about(path):
        return read_program(program_text(path), path.name, _Neighbours(path).text)


def program_text(path: Path) -> str:
    return read_bytes(path, PLAN_LIMIT_MIB).decode("utf-8-sig", errors="replace")


class _Neighbours:
    """Finds a name in the folder's listing, so that no name in a program becomes a path."""

    def __init__(self, program: Path) -> None:
        self._program = program

    @cached_property
    def _files(self) -> dict[str, Path]:
        folder = self._program.parent.resolve()
        return {
            file.name.casefold(): file
            for file in sorted(folder.iterdir())
            if file.name != self._program.name and file.is_file()
            if file.resolve().parent == folder
        }

    def text(self, name: str) -> str | None:
        for suffix in (".spf", self._program.suffix, *SUBPROGRAM_SUFFIXES):
            if file := self._files.get((name + suffix).casefold()):
                with about(Path(file.name)):
                    return program_text(file)
        return None
