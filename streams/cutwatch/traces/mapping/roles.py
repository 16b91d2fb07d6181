"""Which column plays which role."""

import re
import shlex
from collections.abc import Collection, Mapping, Sequence, Set

from cutwatch.errors import InputError
from cutwatch.model.roles import (
    AXES,
    CHANNELS,
    PARTS,
    ROLES,
    SPINDLES,
    WORK_ROLES,
    channel_role,
    load_roles,
    spindle_drive,
)
from cutwatch.traces.mapping.described import Signal, stated_roles
from cutwatch.traces.mapping.units import split_unit

# Each thing that is needed, in words, with the roles of which one will do.
SPEEDS = ("spindle_speed", "spindle_angle")
Needs = Mapping[str, tuple[str, ...]]

# These only suggest `--map` options in an error message. No role is assigned by them.
_HINTS = {
    "time": r"time|zeit|^t$|^sample$",
    "spindle_speed": r"speed|rpm|drehzahl",
    "spindle_angle": r"angle|winkel|actpos|enc\d?pos",
    "spindle_torque": r"torque|moment",
    "spindle_current": r"curr(?!enttool)|strom",
    "spindle_load": r"load|power",
    **{
        axis: rf"^{axis}\d?(pos|act|abs|axis)|(pos|position|act|axis){axis}$"
        "|actpos"
        for axis in AXES
    },
    "cut_signal": r"^cut",
}
_MAIN_SPINDLE = r"s1?(speed|rpm|load)$"
_MOST_LISTED = 40
_COLUMN_NUMBER = re.compile(r"(#?)([0-9]{1,9})")


def plain(name: str) -> str:
    """A name as it is compared: without case, spaces, underscores and hyphens."""
    return re.sub(r"[\s_-]+", "", name.casefold())


_ROLE_BY_NAME = {plain(role): role for role in (*ROLES, *WORK_ROLES)} | {"timestamp": "time"}
# The first spindle and channel may be numbered like the others: spindle1_speed, c1_x.
_NUMBERED = re.compile(r"spindle(\d+)(.+)|c(\d+)(.+)")


def _as_first(name: str) -> tuple[str | None, int]:
    """For a name such as spindle5_load or c1_x: the role with no number, and the number."""
    if not (match := _NUMBERED.fullmatch(plain(split_unit(name)[0]))):
        return None, 0
    role = _ROLE_BY_NAME.get(f"spindle{match[2]}" if match[1] else match[4])
    fits = role in PARTS and PARTS[role] == (role, *((1, None) if match[1] else (None, 1)))
    return (role, int(match[1] or match[3])) if fits else (None, 0)


def numbered_past_limit(name: str) -> bool:
    """Whether a name would be a role if there were more spindles or channels."""
    role, number = _as_first(name)
    return role is not None and number not in (SPINDLES if PARTS[role].spindle else CHANNELS)


def named_role(column: str) -> str | None:
    """The role whose name the column has. A signal's may be followed by a unit."""
    stem, unit = split_unit(column)
    first, number = _as_first(column)
    role = first if number == 1 else _ROLE_BY_NAME.get(plain(stem))
    return None if unit and role in WORK_ROLES else role


def unaided_roles(signals: Sequence[Signal], mapped: Mapping[str, int]) -> dict[str, list[int]]:
    """The columns that have a role by their name or, failing that, by their description."""
    found: dict[str, list[int]] = {}
    for index, signal in enumerate(signals):
        # A description outranks a name: MTConnect items called `x` or `block` can be anything.
        role = None if signal.quantity else named_role(signal.name)
        if role and role not in mapped and index not in mapped.values():
            found.setdefault(role, []).append(index)
    for role, indices in found.items():
        # Beside a column x, one called C1_X is something else.
        found[role] = [i for i in indices if _as_first(signals[i].name)[1] != 1] or indices
    return found | {role: [index] for role, index in stated_roles(signals, mapped).items()}


def role_of_each(signals: Sequence[Signal]) -> list[str | None]:
    """What each signal would be with no mapping."""
    roles = {i: role for role, indices in unaided_roles(signals, {}).items() for i in indices}
    return [roles.get(index) for index in range(len(signals))]


def assign_roles(
    signals: Sequence[Signal],
    mapping: Mapping[str, str],
    needs: Needs | None = None,
    *,
    timed: bool = False,
) -> dict[str, int]:
    """The column of each role. One error lists all that is wrong or missing.

    Without `needs`, the roles must be enough to watch one channel and one spindle. `timed` says
    that the period is known, so that no time column is needed.
    """
    names = [signal.name for signal in signals]
    columns: dict[str, int] = {}
    problems: list[str] = []
    wanted = {_role(role): text for role, text in mapping.items()}
    found = {role: matching(signals, text) for role, text in wanted.items()}
    mapped = {role: matches[0] for role, matches in found.items() if len(matches) == 1}
    found |= {r: at for r, at in unaided_roles(signals, mapped).items() if r not in wanted}

    for role, matches in found.items():
        subject = f"{role}={wanted[role]}" if role in wanted else role
        if not matches:
            numbered = _COLUMN_NUMBER.fullmatch(wanted[role].strip()) and signals[-1].number
            count = f"; they are numbered 1 to {numbered}" if numbered else ""
            problems.append(f"{subject} matches no column{count}")
        elif len(matches) > 1:
            problems.append(f"{subject} matches several columns: {_listed(names, matches)}")
            if (text := wanted.get(role, "").strip()).isdigit() and signals[0].number:
                problems.append(f"Give the whole name, or {role}=#{text} for column {text}")
        elif other := next((r for r, index in columns.items() if index == matches[0]), None):
            problems.append(f"{other} and {role} are both mapped to '{names[matches[0]]}'")
        else:
            columns[role] = matches[0]

    needs_default = needs is None
    needs = _needs(found) if needs is None else needs
    unmet = {need: roles for need, roles in needs.items() if not found.keys() & roles}
    if timed:
        unmet = {need: roles for need, roles in unmet.items() if "time" not in roles}
    free = [i for i, name in enumerate(names) if name and i not in columns.values()]
    if unmet and needs_default:
        # A trace can do without these, but the line that is offered should not leave out any.
        speed, axis = (
            {need: roles} if not found.keys() & roles and _candidates(roles, names, free)[1] else {}
            for need, roles in (("a spindle speed", SPEEDS), ("an axis position", AXES))
        )
        unmet = speed | unmet | axis
    if unmet:
        problems.append("the trace lacks " + "; ".join(_need(*item) for item in unmet.items()))
    if ("time",) in unmet.values():
        problems.append("With no time column, give the time between two rows, as in --period 4ms")
    if unmet and all(name == unnamed(number) for number, name in enumerate(names, 1)):
        problems.append("There is no header, so give the columns by their numbers, counted from 1")
    if problems:
        groups = [(role,) for role in found if role not in columns] + list(unmet.values())
        kept = [(role, text) for role, text in wanted.items() if role in columns]
        offered = []
        for roles in groups:
            role, likely = _candidates(roles, names, free)
            offered.append((role, names[likely[0]] if len(likely) == 1 else "COLUMN"))
            if len(likely) > 1 and role not in found:
                problems.append(f"Candidates for {role}: {_listed(names, likely)}")
        line = " ".join(f"--map {shlex.quote(f'{role}={text}')}" for role, text in kept + offered)
        raise InputError(
            "\n  ".join(problems)
            + f"\n  Columns without a role: {_listed(names, free) or 'none'}"
            + f"\n  Check and complete: {line}"
        )
    return columns


def replaceable(empty: Set[str], roles: Set[str]) -> list[str]:
    """The roles without values that a trace with these `roles` can do without."""
    unmet = [group for group in _needs(roles).values() if not (roles - empty) & set(group)]
    return [role for role in empty if not any(role in group for group in unmet)]


def _needs(roles: Collection[str]) -> Needs:
    """Those of the lowest-numbered channel and spindle that have any role.

    A channel that is not told its spindle works on the first, which is then needed in any case.
    """
    parts = [PARTS[role] for role in roles if role in PARTS]
    channel = min((each.channel for each in parts if each.channel), default=1)
    spindle = min((each.spindle for each in parts if each.spindle), default=1)
    if channel_role(channel, "spindle") not in roles:
        spindle = 1
    return {
        "a time column": ("time",),
        "a spindle load": load_roles(spindle_drive(spindle)),
    }


def _role(text: str) -> str:
    if role := named_role(text):
        return role
    if numbered_past_limit(text):
        raise InputError(
            f"'{text}' is not a role: spindles are numbered 1 to {SPINDLES[-1]}, "
            f"and channels 1 to {CHANNELS[-1]}"
        )
    first = ", ".join(role for role, parts in PARTS.items() if role == parts.base)
    raise InputError(
        f"'{text}' is not a role; the roles are time, {first}; and for further spindles and "
        "channels such as spindle2_torque and c2_z"
    )


def matching(signals: Sequence[Signal], text: str) -> list[int]:
    """The columns with that name, else that number, else that name and a unit, else that part."""
    names, key = [signal.name for signal in signals], plain(text)
    if not key:
        return []
    if text not in names and (number := _COLUMN_NUMBER.fullmatch(key)) and signals[0].number:
        return _numbered(signals, number[2], by_place_only=bool(number[1]))
    return (
        [i for i, name in enumerate(names) if name == text]
        or [i for i, name in enumerate(names) if plain(name) == key]
        or [i for i, signal in enumerate(signals) if plain(signal.alias or "") == key]
        or [i for i, name in enumerate(names) if plain(split_unit(name)[0]) == key]
        or [i for i, name in enumerate(names) if key in plain(name)]
    )


def _numbered(signals: Sequence[Signal], digits: str, *, by_place_only: bool) -> list[int]:
    """A bare number may also be the part that only one name has, as 3 is of AI3."""
    placed = [i for i, signal in enumerate(signals) if signal.number == int(digits)]
    named = [i for i, signal in enumerate(signals) if digits in re.findall(r"\d+", signal.name)]
    return placed if by_place_only or len(named) != 1 else sorted({*placed, *named})


def unnamed(number: int) -> str:
    """What a column of a table with no header is called."""
    return f"column {number}"


def _need(need: str, roles: Sequence[str]) -> str:
    return f"{need} ({' or '.join(roles)})"


def _candidates(
    roles: Sequence[str], names: Sequence[str], free: Sequence[int]
) -> tuple[str, list[int]]:
    for role in roles:
        if role not in _HINTS:
            continue
        likely = [i for i in free if re.search(_HINTS[role], plain(names[i]))]
        if role.startswith("spindle"):
            likely = [i for i in likely if re.match(_MAIN_SPINDLE, plain(names[i]))] or likely
        likely = [i for i in likely if "main" in plain(names[i])] or likely
        if likely:
            return role, likely
    return roles[0], []


def _listed(names: Sequence[str], indices: Sequence[int]) -> str:
    shown = ", ".join(f"'{names[index]}'" for index in indices[:_MOST_LISTED])
    rest = len(indices) - _MOST_LISTED
    return f"{shown} and {rest} more (`cutwatch inspect` lists all)" if rest > 0 else shown
