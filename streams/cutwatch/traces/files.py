"""Reading a user's file, with one clear message for each way in which that fails."""

import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import webencodings

from cutwatch.errors import InputError

MIB = 2**20
UNREADABLE = "\N{REPLACEMENT CHARACTER}"
_CHUNK_BYTES = 2**16


@contextmanager
def about(path: Path) -> Iterator[None]:
    """Put the file's name on the errors of the code inside, which need not know it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
    except FileNotFoundError:
        raise InputError(f"{path}: there is no such file") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror or error}") from None


def read_bytes(path: Path, limit_mib: int, count: int = -1) -> bytes:
    """The first `count` bytes, or all, of a regular file that is within the size limit."""
    status = path.stat()
    if stat.S_ISDIR(status.st_mode):
        raise InputError("this is a folder, not a file")
    if not stat.S_ISREG(status.st_mode):
        raise InputError("this is a pipe or a device; save its content to a file first")
    if status.st_size > limit_mib * MIB:
        raise InputError(f"the file is larger than the limit of {limit_mib:,} MiB")
    with path.open("rb") as file:
        return file.read(count)


def decode(content: bytes, encoding: str = "utf-8") -> str:
    """The one way from a user's bytes to text. `encoding` is for a format that lays down its own.

    A byte-order mark overrules it. Nothing is guessed: a byte that does not fit becomes UNREADABLE,
    which a reader refuses where it matters, as in a unit or a machine's name.
    """
    text: str = webencodings.decode(content, encoding)[0]
    return text


def open_text(path: Path) -> TextIO:
    """As `decode`, for a UTF-8 file that may be too large to hold."""
    return path.open(encoding="utf-8-sig", errors="replace")


def xml_chunks(path: Path) -> Iterator[bytes]:
    """A file in pieces from its first tag on. Lines above it are blanked, to keep line numbers."""
    with path.open("rb") as file:
        above, mark, rest = file.read(_CHUNK_BYTES).partition(b"<")
        yield (b"" if rest.startswith(b"?xml") else b"\n" * above.count(b"\n")) + mark + rest
        while chunk := file.read(_CHUNK_BYTES):
            yield chunk
