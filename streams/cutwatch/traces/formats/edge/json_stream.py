"""Objects from a JSON file that may be too large to hold. ijson does the parsing."""

import codecs
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import ijson
import numpy as np

from cutwatch.errors import InputError
from cutwatch.traces.files import MIB
from cutwatch.traces.sampling.clock import Indices

DEEPEST = 32
LARGEST_ITEM_MIB = 256
LONGEST_VALUE_MIB = 1

_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_DEPTH_STEP = np.array([(byte in b"[{") - (byte in b"]}") for byte in range(256)])


def items(path: Path, prefix: str) -> Iterator[Any]:
    """Each object at an ijson prefix such as `Payload.item`. Raises InputError."""
    with path.open("rb") as file:
        if file.read(3) != codecs.BOM_UTF8:
            file.seek(0)
        guard = _LimitedFile(file)
        try:
            for item in ijson.items(guard, prefix, use_float=True):
                guard.in_item = 0
                yield item
        except (ijson.JSONError, UnicodeDecodeError) as error:
            if guard.ended:
                raise InputError(
                    f"line {guard.line}: the JSON stops early, so the file is truncated"
                ) from None
            cause = str(error).removeprefix("b'").replace("\\n", "\n").partition("\n")[0]
            raise InputError(f"{guard.place}: this is not valid JSON ({cause[:100]})") from None


class _LimitedFile:
    """Enforces the limits as ijson reads. ijson has none, and is quadratic in depth and length."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._depth = self._quotes = self._in_value = self.in_item = 0
        self._escape = b""
        self._first_line = self.line = 1
        self.ended = False

    @property
    def place(self) -> str:
        first, last = self._first_line, self.line
        return f"lines {first} to {last}" if first < last else f"line {last}"

    def read(self, size: int) -> bytes:
        chunk = self._file.read(size)
        self.ended = bool(size and not chunk)
        self._first_line, self.line = self.line, self.line + chunk.count(b"\n")
        self.in_item += len(chunk)
        depths = self._depths(chunk)
        self._in_value = 0 if len(depths) else self._in_value + len(chunk)
        if len(depths) and depths.max() > DEEPEST:
            raise InputError(f"{self.place}: the JSON nests deeper than the limit of {DEEPEST}")
        if self._in_value > LONGEST_VALUE_MIB * MIB:
            raise InputError(f"{self.place}: a value is over the limit of {LONGEST_VALUE_MIB} MiB")
        if self.in_item > LARGEST_ITEM_MIB * MIB:
            raise InputError(f"{self.place}: an item is over the limit of {LARGEST_ITEM_MIB} MiB")
        return chunk

    def _depths(self, chunk: bytes) -> Indices:
        """The depth after each bracket that is not inside a string."""
        text = self._escape + chunk
        if b"\\" in text:
            text = text.replace(b"\\\\", b"").replace(b'\\"', b"")
        self._escape = b"\\" if text.endswith(b"\\") else b""
        marks = np.frombuffer(text.translate(None, _NOT_STRUCTURE), np.uint8)
        is_quote = marks == ord('"')
        outside = (self._quotes + np.cumsum(is_quote)) % 2 == 0
        self._quotes += int(is_quote.sum())
        depths: Indices = self._depth + np.cumsum(_DEPTH_STEP[marks[outside & ~is_quote]])
        self._depth = int(depths[-1]) if len(depths) else self._depth
        return depths
