"""Writes a machine's entry into `cutwatch.toml`, and leaves the rest of the file as it is."""

import tomllib
from collections.abc import Mapping, MutableMapping
from pathlib import Path
from typing import Any

import tomlkit
from tomlkit.exceptions import TOMLKitError

from cutwatch.errors import InputError
from cutwatch.settings import FILE_NAME, make_home
from cutwatch.settings.file_edits import edit_file, read_text

Entry = Mapping[str, Any]


def read_entry(home: Path, machine: str) -> dict[str, Any]:
    """As the file has it. The settings must have been loaded, so that it is known to be sound."""
    machines = tomllib.loads(read_text(home / FILE_NAME)).get("machines", {})
    entry: dict[str, Any] | None = machines.get(machine)
    return entry or {}


def toml_of(machine: str, entry: Entry) -> str:
    return tomlkit.dumps({"machines": {machine: entry}})


def write_entry(home: Path, machine: str, entry: Entry) -> None:
    """Make the machine's entry this one."""
    make_home(home)
    path = (home / FILE_NAME).resolve()
    try:
        edit_file(home, lambda text: with_entry(text, machine, entry))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except InputError as error:
        raise InputError(f"{path}: {error}") from None


def with_entry(text: str, machine: str, entry: Entry) -> str:
    newline = "\r\n" if "\r\n" in text else "\n"
    text = text.replace("\r\n", "\n")
    try:
        wanted = tomllib.loads(text)
        if machine in wanted.setdefault("machines", {}):
            document = tomlkit.parse(text)
            _update(document["machines"][machine], entry)
            text = tomlkit.dumps(document)
        else:
            text = "\n\n".join(filter(None, (text.rstrip("\n"), toml_of(machine, entry))))
        wanted["machines"][machine] = entry
        if tomllib.loads(text) == wanted:
            return text.replace("\n", newline)
    except (tomllib.TOMLDecodeError, TOMLKitError, ValueError):
        pass
    raise InputError("its machines are not written as [machines.ID]; paste the settings in by hand")


def _update(table: MutableMapping[str, Any], entry: Entry) -> None:
    """A line that stays as it was keeps its place and its comment."""
    for key in [key for key in table if key not in entry]:
        del table[key]
    for key, value in entry.items():
        if isinstance(value, Mapping) and isinstance(table.get(key), MutableMapping):
            _update(table[key], value)
        elif table.get(key) != value:
            table[key] = value
