"""The identity of an NC program."""

import codecs
import hashlib
from pathlib import Path

from cutwatch.errors import InputError
from cutwatch.traces.files import about, read_bytes

LIMIT_MIB = 256


def program_digest(path: Path) -> str:
    """A SHA-256 of the program that ignores line endings, a BOM, trailing space and blank lines."""
    with about(path):
        content = read_bytes(path, LIMIT_MIB).removeprefix(codecs.BOM_UTF8)
        blocks = b"\n".join(filter(None, map(bytes.rstrip, content.splitlines())))
        if not blocks:
            raise InputError("the program is empty")
    return hashlib.sha256(blocks).hexdigest()
