"""The one way in which `cutwatch.toml` is changed: under a lock, and all or nothing."""

import os
import shutil
from codecs import BOM_UTF8
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from cutwatch.settings import FILE_NAME


def read_text(path: Path) -> str:
    return path.read_bytes().decode("utf-8-sig") if path.exists() else ""


def edit_file(home: Path, change: Callable[[str], str]) -> bool:
    """Whether the text changed. `change` may be called twice. Raises OSError."""
    path = (home / FILE_NAME).resolve()
    # A folder that is read-only takes no lock, and is no hindrance if there is nothing to change.
    if change(before := read_text(path)) == before:
        return False
    with FileLock(home / f".{FILE_NAME}.lock"):
        _replace_text(path, change(read_text(path)))
    return True


def _replace_text(path: Path, text: str) -> None:
    """Whatever fails, the file is the old or the new one. It keeps its rights and its BOM."""
    draft = path.with_name(f"{path.name}.new")
    marked = path.exists() and path.read_bytes().startswith(BOM_UTF8)
    # It may hold secrets, so the draft is never more open than the file.
    draft.touch(0o600 if path.exists() else 0o666)
    with draft.open("wb") as file:
        file.write(BOM_UTF8 * marked + text.encode())
        file.flush()
        os.fsync(file.fileno())
    if path.exists():
        shutil.copymode(path, draft)
    draft.replace(path)
