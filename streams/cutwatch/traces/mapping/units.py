"""The units that a column's name may state, and their factors to cutwatch's own."""

import math
import re

from cutwatch.errors import InputError
from cutwatch.model.roles import AXES, LOAD_UNITS, PARTS, quantity_of
from cutwatch.traces.files import UNREADABLE
from cutwatch.traces.mapping.described import Signal


def _spellings(factors: dict[str, float]) -> dict[str, float]:
    return {unit: factor for units, factor in factors.items() for unit in units.split()}


def _torques(length: str) -> str:
    """The ways to write pounds of force times this length."""
    pairs = [pair for force in ("lb", "lbs", "lbf") for pair in ((force, length), (length, force))]
    return " ".join(join.join(pair) for pair in pairs for join in ("", "-", "·", "*", "."))


def _per(amounts: str, times: str) -> str:
    return " ".join(f"{amount}/{time}" for amount in amounts.split() for time in times.split())


_DEGREE, _SECOND = "deg ° º degree degrees grad", "s sec sek"
TIME = _spellings(
    {
        "s sec sek secs second seconds": 1.0,
        "ms msec millis millisecond milliseconds": 1e-3,
        "us μs usec microsecond microseconds": 1e-6,
        "ns nanoseconds": 1e-9,
        "min minutes": 60.0,
        "h hours": 3600.0,
    }
)
_LENGTH = _spellings(
    {"mm": 1.0, "um μm micron microns": 1e-3, "cm": 10.0, "m": 1e3, "in inch inches": 25.4}
    | {"ft": 304.8, "millimeter millimeters millimetre millimetres": 1.0}
)
SPEED = _spellings(
    {
        "rpm umdr/min 1/min /min min-1 min^-1 min⁻¹ u/min r/min rev/min tr/min upm": 1.0,
        f"rps hz {_per('1 rev u', _SECOND)}": 60.0,
        _per(_DEGREE, _SECOND): 1 / 6,
        _per(_DEGREE, "min"): 1 / 360,
        _per("rad", _SECOND): 30 / math.pi,
    }
)
_ANGLE = _spellings({_DEGREE: 1.0, "rad": 180 / math.pi, "rev": 360.0})
# A load is compared only with itself, so any load role may hold any of these.
_LOAD = _spellings(
    {"nm n·m n*m n.m n-m a amp amps ampere arms aeff % percent pct": 1.0}
    | {"ncm": 1e-2, "ma": 1e-3, "knm": 1e3}
    # These have no counterpart in Nm or A, and are taken as they are.
    | {"kw w hp v n kn raw counts digits a.u.": 1.0}
    | {_torques("ft"): 1.3558179, _torques("in"): 0.112984829}
)
_BY_MEASURE = {
    "time": TIME,
    "position": _LENGTH,
    "speed": SPEED,
    "angle": _ANGLE,
    "load": _LOAD,
}
KNOWN = {*TIME, *_LENGTH, *SPEED, *_ANGLE, *_LOAD, "mm/min", "m/min", "mm/s", "ft/min", "sfm"}

# Sinumerik's `[u1; 2]` and a plain `[2]` are addresses: a unit has no separator and is no number.
_BRACKETED = re.compile(r"(.*?)\s*[\[(](?!\s*\d*\s*[\])])([^\[\]();,]+)[\])]")
_SUFFIXED = re.compile(r"(.+?)(?:\s+in\s+|\s*/\s*|[_\s]+)([^_\s]+)")
# After an underscore these are as likely to mean "input" or "measured".
_ONLY_IN_BRACKETS = {"in", "m", "min", "h", "rev", "n", "v", "w", "raw"}
_BRACKETS = re.compile(r"[\[({]([^\[\](){}]*)[\])}]")
_SYSTEM_VARIABLE = re.compile(r"\$\w+\[[^\]]*\]")
# An index or an axis, as in [u1; 4] and (X1), or a remark on which value it is. x10 is a scale.
_NO_UNIT = re.compile(
    r"-?|\d+|(?!x10+$)(?:[ucs]|m?[xyz]|[ma]?sp|ch)\d*|\d+ bit|phase \w"
    r"|(?:axis|achse|spindle|spindel|channel|kanal|drive|motor|encoder)(?: ?[xyzs]?\d*)"
    r"|act(?:ual)?|ist|soll|cmd|commanded|nominal|setpoint|measured|abs(?:olute)?|radius"
    r"|filtered|smoothed|rms|mean|avg|average|peak|main|sub|machine|work|[mw][ck]s"
    r"|utc|local|elapsed|unix|epoch",
    re.IGNORECASE,
)
# As in [% of rated torque].
_PERCENT_OF = re.compile(r"^% (?:of )?(?:rated|max|nominal)[a-z. ]*$", re.IGNORECASE)
_SPELLED_RATE = re.compile(
    r"(?<![a-z])(deg(?:rees?)?|g?rad|rev|mm?)[_ ](?:per[_ ])?(s|sec|min)$", re.IGNORECASE
)
_LOOKS_LIKE_UNIT = re.compile(rf"[^/]{{1,7}}/(?:s|se[ck]|min|h)|.?{UNREADABLE}.?|sfm")
_EXAMPLES = {
    "time": "s, ms or us",
    "position": "mm, um or inch",
    "speed": "rpm, 1/s, deg/s or rad/s",
    "angle": "deg, rad or rev",
    "load": "Nm, A, % or kW",
}


def measure_of(role: str) -> str:
    """time, position, speed, angle or load; anything else for a role that has no unit."""
    quantity = quantity_of(PARTS[role].base) if role in PARTS else role
    return "position" if quantity in AXES else "load" if quantity in LOAD_UNITS else quantity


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
    """The factor to the role's own unit, or None if the name states no unit.

    Raises InputError for a unit that is not understood: to ignore it could misread every value.
    """
    factors = {_factor(role, unit, f"column '{name}'") for unit in _stated_units(role, name)}
    if len(factors) > 1:
        raise InputError(f"column '{name}' states two units; keep one")
    return next(iter(factors), None)


def factor_of(role: str, signal: Signal) -> float:
    """The factor to the role's own unit, from the signal's description or else its name."""
    if measure_of(role) not in _BY_MEASURE:
        return 1.0
    if signal.unit is None:
        return stated_factor(role, signal.name) or 1.0
    return _factor(role, signal.unit, f"'{signal.name}'")


def _stated_units(role: str, name: str) -> list[str]:
    """Whatever stands in brackets and is no address or remark, or else a unit at the name's end."""
    name = _SYSTEM_VARIABLE.sub("", name)
    parts = [
        _PERCENT_OF.sub("%", part.strip())
        for inside in _BRACKETS.findall(name)
        for part in re.split("[;,]", inside)
    ]
    stated = [part for part in parts if spelling(part) in KNOWN or not _NO_UNIT.fullmatch(part)]
    if stated:
        return stated
    match = _SUFFIXED.fullmatch(_SPELLED_RATE.sub(r"\1/\2", _BRACKETS.sub("", name).strip()))
    unit = spelling(match[2]) if match else ""
    # Any other ending may be a part of the name, as the spindle's S is in current_s.
    understood = unit in _BY_MEASURE[measure_of(role)] and unit not in _ONLY_IN_BRACKETS
    return [unit] if understood or _LOOKS_LIKE_UNIT.fullmatch(unit) else []


def _factor(role: str, unit: str, subject: str) -> float:
    if (factor := _BY_MEASURE[measure_of(role)].get(spelling(unit))) is not None:
        return factor
    if UNREADABLE in unit:
        raise InputError(
            f"the unit of {subject} is not UTF-8, so it cannot be read; save the file as CSV in "
            "UTF-8, or write the unit in plain letters, such as deg/s or um"
        )
    known = "" if spelling(unit) in KNOWN else " that cutwatch knows"
    raise InputError(
        f"{subject} is in {unit}, which is not a unit of {role}{known}; "
        f"state the unit as, or convert the values to, {_EXAMPLES[measure_of(role)]}"
    )
