"""The roles that a column can be given, in an engineer's words and in groups."""

from cutwatch.model.roles import AXES, LOAD_UNITS, PARTS

_WORDS = {
    "spindle_speed": "Spindle speed (rpm)",
    "spindle_angle": "Spindle angle (degrees)",
    **{f"spindle_{quantity}": f"Spindle {quantity} ({u})" for quantity, u in LOAD_UNITS.items()},
    **{axis: f"{axis.upper()} position (mm)" for axis in AXES},
    **{
        f"{axis}_{quantity}": f"{axis.upper()} {quantity} ({unit})"
        for axis in AXES
        for quantity, unit in LOAD_UNITS.items()
    },
    "spindle": "Number of the spindle in use",
}


def _groups() -> dict[str, dict[str, str]]:
    usual: dict[str, str] = {"time": "Time"}
    groups = {"First spindle and channel": usual}
    for role, (base, spindle, channel) in PARTS.items():
        words = _WORDS.get(base, base.replace("_", " ").capitalize())
        if role == base:
            usual[role] = words
        else:
            owner = f"Spindle {spindle}" if spindle else f"Channel {channel}"
            groups.setdefault(owner, {})[role] = f"{owner}: {words.removeprefix('Spindle ')}"
    return groups


ROLE_GROUPS = _groups()
