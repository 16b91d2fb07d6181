"""Rename or remove a machine in `cutwatch.toml`, and leave every other byte of the file as it is.

An editing library moves a renamed table away from its comments. So the text itself is edited, and
the parser says which of it concerns the machine.
"""

import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from cutwatch.errors import InputError
from cutwatch.model.names import tidy_name
from cutwatch.settings import FILE_NAME
from cutwatch.settings.file_edits import edit_file

# The sections whose entries may choose machines by name.
SUBSCRIBERS = ("webhooks", "mqtt")
# A comment or a long string, to pass over; or else what may be a key or a name.
_TOKEN = re.compile(
    r"""\#.*|\"{3}[\s\S]*?\"{3}|'{3}[\s\S]*?'{3}|(?P<name>"(?:\\.|[^"\\\n])*"|'[^'\n]*'|[\w-]+)"""
)
_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")
# No machine has this name.
_PROBE = "\t"


def rewrite_machine(home: Path, old: str, new: str | None) -> bool:
    """With no new name, its entry goes. False if the file does not name the machine.

    A subscriber's filter keeps a removed machine, as one without any would let all through.
    """
    path = (home / FILE_NAME).resolve()
    advice = f"edit its {old!r} yourself, and try again"

    def change(before: str) -> str:
        after = _renamed(before, old, new) if new else "".join(_statements_without(before, old))
        if (left := _parsed(after)) is None or old in map(tidy_name, left.get("machines", ())):
            raise InputError(f"{path}: it cannot be changed safely: {advice}")
        return after

    try:
        return edit_file(home, change)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}: {advice}") from None


def _renamed(text: str, old: str, new: str) -> str:
    quoted = '"{}"'.format(re.sub(r'["\\]', r"\\\g<0>", new))

    def rename(token: re.Match[str]) -> str:
        spelled = _parsed(f"{token['name']} = 0") if token["name"] else None
        if not spelled or [*map(tidy_name, spelled)] != [old]:
            return token[0]
        probed = _parsed(f'{text[: token.start()]}"{_PROBE}"{text[token.end() :]}') or {}
        if _PROBE in probed.get("machines", ()):
            return new if _BARE_KEY.fullmatch(new) else quoted
        subscribers = (each for name in SUBSCRIBERS for each in probed.get(name, {}).values())
        chosen = any(_PROBE in each.get("machines", ()) for each in subscribers)
        return quoted if chosen else token[0]

    return _TOKEN.sub(rename, text)


def _statements_without(text: str, machine: str) -> Iterator[str]:
    """Comments on lines of their own stay, as they may tell of what follows."""
    header, statement = "", ""
    for line in re.split(r"(?<=\n)", text):
        statement += line
        if (alone := _parsed(statement)) is None:
            continue
        if statement.lstrip().startswith("["):
            header = statement
        elif alone:
            alone = _parsed(header + statement) or {}
        if [*map(tidy_name, alone.get("machines", ()))] != [machine]:
            yield statement
        statement = ""


def _parsed(text: str) -> dict[str, Any] | None:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return None
