"""What the names of a Sinumerik trace's signals say, in XML and in CSV alike."""

import re

from cutwatch.traces.mapping.described import Signal, is_spindle_name

_NAME = re.compile(r"/(Nck|Channel|Plc|Drive\w*)/|\[u\d+[;,]|\$[AV]A_", re.IGNORECASE)
_VARIABLE = re.compile(r"\$([AV]A_[A-Z]+)\[\s*(\w+)\s*\]", re.IGNORECASE)
_QUANTITIES = {
    "VA_IM": ("position", 0),
    "AA_IM": ("position", 1),
    "AA_S": ("speed", 0),
    **{f"{kind}_TORQUE": ("torque", 0) for kind in ("AA", "VA")},
    **{f"{kind}_CURR": ("current", 0) for kind in ("AA", "VA")},
    **{f"{kind}_LOAD": ("load", 0) for kind in ("AA", "VA")},
}
_WORK = {
    "tool": re.compile(r"/actTNumber\b|/actToolIdent\b|\$P_TOOLNO\b", re.IGNORECASE),
    "program": re.compile(r"/progName\b", re.IGNORECASE),
    "spindle": re.compile(r"\$(?:AC|P)_MSNUM\b", re.IGNORECASE),
}
# In an address below /Channel, the unit is the channel: [u2] or [u2, 1].
_CHANNEL = re.compile(r"/Channel/.*\[\s*u(\d{1,2})\b", re.IGNORECASE)


def is_sinumerik(name: str) -> bool:
    return _NAME.search(name) is not None


def describe(name: str, alias: str | None = None) -> Signal:
    """`$VA_IM[X1]` names its axis. `[u1, 4]` only numbers it, so the user has to map that one."""
    if (match := _VARIABLE.search(name)) and match[1].upper() in _QUANTITIES:
        quantity, rank = _QUANTITIES[match[1].upper()]
        axis = f"SP{match[2]}" if quantity == "speed" and match[2].isdigit() else match[2].upper()
        return Signal(name, quantity, axis, None, rank, is_spindle_name(axis), alias)
    work = next((role for role, pattern in _WORK.items() if pattern.search(name)), None)
    channel = int(match[1]) if (match := _CHANNEL.search(name)) else None
    return Signal(name, work, alias=alias, channel=channel)
