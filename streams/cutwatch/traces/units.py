"""The units that a column's name may state, and their factors to cutwatch's own."""

import math
import re

from cutwatch.errors import InputError
from cutwatch.signals import AXES, LOADS
from cutwatch.traces.described import Signal


def _spellings(factors: dict[str, float]) -> dict[str, float]:
    return {unit: factor for units, factor in factors.items() for unit in units.split()}


def _torques(length: str) -> str:
    """The ways to write pounds of force times this length."""
    pairs = [pair for force in ("lb", "lbs", "lbf") for pair in ((force, length), (length, force))]
    return " ".join(join.join(pair) for pair in pairs for join in ("", "-", "·", "*", "."))


TIME = _spellings(
    {
        "s sec secs second seconds": 1.0,
        "ms msec millis millisecond milliseconds": 1e-3,
        "us μs usec microsecond microseconds": 1e-6,
        "ns nanoseconds": 1e-9,
        "min minutes": 60.0,
        "h hours": 3600.0,
    }
)
_LENGTH = _spellings(
    {"mm": 1.0, "um μm micron microns": 1e-3, "cm": 10.0, "m": 1e3, "in inch inches": 25.4}
    | {"ft": 304.8}
)
SPEED = _spellings(
    {
        "rpm umdr/min 1/min /min min-1 min^-1 min⁻¹ u/min r/min rev/min": 1.0,
        "1/s rps rev/s u/s hz": 60.0,
        "deg/s °/s grad/s": 1 / 6,
        "deg/min °/min grad/min": 1 / 360,
        "rad/s": 30 / math.pi,
    }
)
_ANGLE = _spellings({"deg ° degree degrees grad": 1.0, "rad": 180 / math.pi, "rev": 360.0})
# A load is compared only with itself, so any load role may hold any of these.
_LOAD = _spellings(
    {"nm n·m n*m n.m a amp amps ampere %": 1.0, "ncm": 1e-2, "ma": 1e-3, "knm": 1e3}
    | {_torques("ft"): 1.3558179, _torques("in"): 0.112984829}
)
_BY_ROLE = {
    "time": TIME,
    "spindle_speed": SPEED,
    "spindle_angle": _ANGLE,
    **dict.fromkeys(AXES, _LENGTH),
    **dict.fromkeys((*LOADS, "x_current", "y_current", "z_current"), _LOAD),
}
KNOWN = {*TIME, *_LENGTH, *SPEED, *_ANGLE, *_LOAD, "mm/min", "m/min", "mm/s", "ft/min", "sfm"}

# Sinumerik's `[u1; 2]` and a plain `[2]` are addresses: a unit has no separator and is no number.
_BRACKETED = re.compile(r"(.*?)\s*[\[(](?!\s*\d*\s*[\])])([^\[\]();,]+)[\])]")
_SUFFIXED = re.compile(r"(.+?)(?:\s+in\s+|\s*/\s*|[_\s]+)([^_\s]+)")
# After an underscore these are as likely to mean "input" or "measured".
_ONLY_IN_BRACKETS = {"in", "m", "min", "h", "rev"}


def spelling(unit: str) -> str:
    return "".join(unit.casefold().split())


def split_unit(name: str) -> tuple[str, str | None]:
    """A column's name without its unit, and the unit: `x (inch)`, `time [ms]`, `time_ms`."""
    if match := _BRACKETED.fullmatch(name):
        return match[1], spelling(match[2])
    match = _SUFFIXED.fullmatch(name)
    if match and spelling(match[2]) in KNOWN - _ONLY_IN_BRACKETS:
        return match[1], spelling(match[2])
    return name, None


def stated_factor(role: str, name: str) -> float | None:
    """The factor to the role's own unit, or None if the name states no unit that is known."""
    unit = split_unit(name)[1]
    if unit is None or role not in _BY_ROLE:
        return None
    if unit in _BY_ROLE[role]:
        return _BY_ROLE[role][unit]
    if unit in KNOWN and _BRACKETED.fullmatch(name):
        raise InputError(f"column '{name}' is in {unit}, which is not a unit of {role}")
    if "\ufffd" in unit and role in ("time", *AXES):
        raise InputError(f"the unit of column '{name}' is not UTF-8; save the file as CSV in UTF-8")
    return None


def factor_of(role: str, signal: Signal) -> float:
    """The factor to the role's own unit, from the signal's description or else its name."""
    if signal.unit is None:
        # In a name that has been understood, such as $VA_IM[M], brackets hold no unit.
        return 1.0 if signal.quantity else stated_factor(role, signal.name) or 1.0
    factors, unit = _BY_ROLE.get(role, _LOAD), spelling(signal.unit)
    if unit not in factors and factors is not _LOAD:
        raise InputError(f"'{signal.name}' is in {signal.unit}, which is not a unit of {role}")
    return factors.get(unit, 1.0)


def unknown_unit(role: str, name: str) -> str | None:
    """What stands where a unit would and is none that is known, if the role's scale matters."""
    unit = split_unit(name)[1]
    return None if unit in KNOWN or _BY_ROLE.get(role, _LOAD) is _LOAD else unit
