"""What of a machine's earlier entry stays when it is connected again. No I/O."""

from collections.abc import Mapping
from typing import Any

from cutwatch.adapters.discovery.source import Entry

# Found anew each time. All else in an adapter's section is the user's.
_FOUND = ("map", "period_ms", "format", "preset")
# What holds for a machine whatever its protocol.
_OF_MACHINE = ("program", "tool", "material", "programs", "simulated")
_FIRST = ("protocol", "url", "path", "topic")
_PASSWORDS = ("password", "password_env", "password_variable", "password_file")


def kept_settings(entry: Entry, address: str, given: Mapping[str, Any]) -> Entry:
    """The adapter's settings to begin with. A login is kept only for the server that it is for."""
    earlier = entry.get("adapter", {})
    kept = {key: value for key, value in earlier.items() if key in _OF_MACHINE}
    if is_same_source(entry, address):
        kept = {key: value for key, value in earlier.items() if key not in _FOUND}
    if given.keys() & _PASSWORDS:
        kept = {key: value for key, value in kept.items() if key not in _PASSWORDS}
    return kept | dict(given)


def is_same_source(entry: Entry, address: str) -> bool:
    adapter = entry.get("adapter", {})
    known = str(adapter.get("url") or adapter.get("path") or "").rstrip("/")
    return address.rstrip("/") in (known, f"{known}/{adapter.get('topic')}")


def merged(earlier: Entry, found: Entry, x_is_diameter: bool | None) -> Entry:
    """A sample file leaves the adapter as it is, and a live source the machine's map for files."""
    entry = dict(earlier)
    if found.get("adapter", {}).get("protocol", "folder") == "folder":
        entry.pop("map", None)
    entry |= found
    if x_is_diameter or (x_is_diameter is False and "x_is_diameter" in entry):
        entry["x_is_diameter"] = x_is_diameter
    if adapter := entry.get("adapter"):
        entry["adapter"] = {key: adapter[key] for key in _FIRST if key in adapter} | adapter
    return entry


def without_password(entry: Entry) -> Entry:
    """For showing: one that the user has written into the file stays only there."""
    if "password" not in entry.get("adapter", {}):
        return entry
    return entry | {"adapter": entry["adapter"] | {"password": "***"}}
