"""An NC program's files: their identity, and their plan."""

import codecs
import hashlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from cutwatch.errors import InputError
from cutwatch.nc import Plan, read_program
from cutwatch.nc.code import bare_code, called_files, is_empty
from cutwatch.nc.parsing.dialect import Dialect, detect
from cutwatch.nc.parsing.source import normalised
from cutwatch.nc.reader import EMPTY, is_program
from cutwatch.traces.files import MIB, about, decode, read_bytes

# Between these sizes a program is known by its digest, and is too slow to plan.
LIMIT_MIB = 256
PLAN_LIMIT_MIB = 32
SUBPROGRAM_SUFFIXES = (".mpf", ".ngc", ".nc", ".cnc", ".sub", ".tap", ".txt", "")
# Enough to tell the language by. Searching more would hold up an adapter's other threads.
OPENING_CHARACTERS = 200_000

Stamp = tuple[int, int]


def program_digest(path: Path) -> str:
    """A SHA-256 of the program and its subprograms: see `ProgramFile.digest`."""
    return ProgramFile(path).digest


def load_plan(path: Path) -> Plan:
    """The cuts that the program will make. Subprograms come only from the files beside it."""
    return ProgramFile(path).plan


def stamp_of(path: Path) -> Stamp:
    status = path.stat()
    return status.st_mtime_ns, status.st_size


class ProgramFile:
    """A program with its subprograms, each read once. What cannot be read raises InputError.

    A name in a program is only looked up in a listing, so it never becomes a path. `beside` takes
    the place of the folder's listing, and `name` that of the file's name.
    """

    def __init__(
        self, path: Path, name: str | None = None, beside: Mapping[str, Path] | None = None
    ) -> None:
        self.path, self.name = path, name or path.name
        # The file names, case folded, under which subprograms were looked for.
        self.sought: set[str] = set()
        self._beside = beside
        self._asked_for: list[str] = []
        self._contents: dict[Path, bytes] = {}
        self._stamps: dict[Path, Stamp] = {}

    @cached_property
    def main_digest(self) -> str:
        """Ignores line endings, a BOM, trailing space and blank lines."""
        with about(self.path):
            if is_empty(self._text(self.path)):
                raise InputError(EMPTY)
            return self._digest_of(self.path)

    @cached_property
    def digest(self) -> str:
        """The main file's, joined with those of its subprograms if it has any."""
        main = self.main_digest
        called = [f"{name} {self._digest_of(path)}" for name, path in self._subprograms.items()]
        return _sha256([main, *called]) if called else main

    @cached_property
    def code_digest(self) -> str:
        """Ignores comments, spacing and block numbers too."""
        if not self.is_program:
            # In a language that is not known, nothing can be told to be a comment.
            return _sha256([self.digest])
        files = {"": self.path, **self._subprograms}
        return _sha256(bare_code({n: self._text(p) for n, p in files.items()}, self._dialect))

    @cached_property
    def is_program(self) -> bool:
        """Whether it is in a language that can be planned."""
        with about(self.path):
            return is_program(self._text(self.path), self._dialect)

    @cached_property
    def plan(self) -> Plan:
        def load(name: str) -> str | None:
            self._asked_for.append(name)
            return self._text_to_plan(path) if (path := self._find(name)) else None

        with about(self.path):
            return read_program(self._text_to_plan(self.path), self.name, load)

    def is_current(self) -> bool:
        """False once a file that was read has changed, or the folder that was listed."""
        try:
            return all(stamp_of(path) == stamp for path, stamp in self._stamps.items())
        except OSError:
            return False

    @cached_property
    def _dialect(self) -> Dialect:
        return detect(normalised(self._text(self.path)[:OPENING_CHARACTERS]), self.name)

    @cached_property
    def _subprograms(self) -> dict[str, Path]:
        """Every file that the program may call, directly or not, by the name it is called."""
        found: dict[str, Path] = {}
        unread = [self.path]
        with about(self.path):
            while unread:
                called = called_files(self._text(unread.pop()), self._dialect)
                names = [next(filter(self._find, each), None) for each in called.names]
                for name in [*filter(None, names), *(self._run_names if called.computed else ())]:
                    if name.casefold() not in found and (path := self._find(name)):
                        found[name.casefold()] = path
                        unread.append(path)
        return dict(sorted(found.items()))

    @cached_property
    def _run_names(self) -> list[str]:
        """The names of the subprograms that the plan asked for, computed ones included."""
        with suppress(InputError):
            _ = self.plan
        return self._asked_for

    def _find(self, name: str) -> Path | None:
        for suffix in (".spf", Path(self.name).suffix, *SUBPROGRAM_SUFFIXES):
            self.sought.add(file_name := (name + suffix).casefold())
            if (path := self._listing.get(file_name)) and self._is_beside(path):
                with about(Path(path.name) if self._beside is None else path):
                    self._content(path)
                return path
        return None

    def _is_beside(self, path: Path) -> bool:
        """A link may not lead out of the folder."""
        return path.is_file() and (bool(self._beside) or path.resolve().parent == path.parent)

    @cached_property
    def _listing(self) -> dict[str, Path]:
        if self._beside is not None:
            return {name.casefold(): path for name, path in self._beside.items()}
        folder = self.path.parent.resolve()
        self._stamps[folder] = stamp_of(folder)
        names = sorted(file.name for file in folder.iterdir() if file.name != self.path.name)
        return {name.casefold(): folder / name for name in names}

    def _content(self, path: Path) -> bytes:
        if path not in self._contents:
            self._stamps[path] = stamp_of(path)
            self._contents[path] = read_bytes(path, LIMIT_MIB)
        return self._contents[path]

    def _text(self, path: Path) -> str:
        return decode(self._content(path))

    def _text_to_plan(self, path: Path) -> str:
        if len(self._content(path)) > PLAN_LIMIT_MIB * MIB:
            which = "the file" if path == self.path else path.name
            raise InputError(f"{which} is larger than the limit of {PLAN_LIMIT_MIB:,} MiB")
        return self._text(path)

    def _digest_of(self, path: Path) -> str:
        """Of the bytes, so that stored digests do not depend on how text is decoded."""
        lines = self._content(path).removeprefix(codecs.BOM_UTF8).splitlines()
        return hashlib.sha256(b"\n".join(filter(None, map(bytes.rstrip, lines)))).hexdigest()


def _sha256(lines: Iterable[str]) -> str:
    return hashlib.sha256("\n".join(lines).encode()).hexdigest()
