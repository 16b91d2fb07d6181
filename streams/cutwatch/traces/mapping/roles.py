"""Which column plays which role."""

import re
import shlex
from collections.abc import Mapping, Sequence, Set

from cutwatch.errors import InputError
from cutwatch.model.roles import AXES, LOADS, ROLES
from cutwatch.traces.mapping.described import CONTEXT, Signal, stated_roles
from cutwatch.traces.mapping.units import split_unit

# A trace needs one role of each group.
_NEEDS = {
    "a time column": ("time",),
    "a spindle speed": ("spindle_speed", "spindle_angle"),
    "a spindle load": LOADS,
    "an axis or a cut signal": (*AXES, "cut_signal"),
}
# These only fill in the line that a message offers; no role is assigned by them.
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


def plain(name: str) -> str:
    """A name as it is compared: without case, spaces, underscores and hyphens."""
    return re.sub(r"[\s_-]+", "", name.casefold())


_ROLE_BY_NAME = {plain(role): role for role in ROLES} | {"timestamp": "time"}


def named_role(column: str) -> str | None:
    """The role whose name the column has, with or without a unit."""
    if plain(column) in CONTEXT:
        return plain(column)
    return _ROLE_BY_NAME.get(plain(split_unit(column)[0]))


def unaided_roles(signals: Sequence[Signal], mapped: Mapping[str, int]) -> dict[str, list[int]]:
    """The columns that have a role by their name or, failing that, by their description."""
    found: dict[str, list[int]] = {}
    for index, signal in enumerate(signals):
        # A description outranks a name: MTConnect items called `x` or `block` can be anything.
        role = None if signal.quantity else named_role(signal.name)
        if role and role not in mapped and index not in mapped.values():
            found.setdefault(role, []).append(index)
    return found | {role: [index] for role, index in stated_roles(signals, mapped).items()}


def role_of_each(signals: Sequence[Signal]) -> list[str | None]:
    """What each signal would be with no mapping."""
    roles = {i: role for role, indices in unaided_roles(signals, {}).items() for i in indices}
    return [roles.get(index) for index in range(len(signals))]


def assign_roles(
    signals: Sequence[Signal],
    mapping: Mapping[str, str],
    needs: Mapping[str, tuple[str, ...]] = _NEEDS,
) -> dict[str, int]:
    """The column of each role. One error lists all that is wrong or missing."""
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
            problems.append(f"{subject} matches no column")
        elif len(matches) > 1:
            problems.append(f"{subject} matches several columns: {_listed(names, matches)}")
        elif other := next((r for r, index in columns.items() if index == matches[0]), None):
            problems.append(f"{other} and {role} are both mapped to '{names[matches[0]]}'")
        else:
            columns[role] = matches[0]

    unmet = {need: roles for need, roles in needs.items() if not found.keys() & roles}
    if unmet:
        problems.append("the trace lacks " + "; ".join(_need(*item) for item in unmet.items()))
    if problems:
        free = [i for i, name in enumerate(names) if name and i not in columns.values()]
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
    """The roles without values whose need another role meets."""
    met = [group for group in _NEEDS.values() if (roles - empty) & set(group)]
    return [role for group in met for role in group if role in empty]


def _role(text: str) -> str:
    if plain(text) in CONTEXT:
        return plain(text)
    if plain(text) not in _ROLE_BY_NAME:
        raise InputError(f"'{text}' is not a role; the roles are {', '.join(ROLES + CONTEXT)}")
    return _ROLE_BY_NAME[plain(text)]


def matching(signals: Sequence[Signal], text: str) -> list[int]:
    """The columns with that name, else with that name and a unit, else with that part."""
    names, key = [signal.name for signal in signals], plain(text)
    if not key:
        return []
    return (
        [i for i, name in enumerate(names) if name == text]
        or [i for i, name in enumerate(names) if plain(name) == key]
        or [i for i, signal in enumerate(signals) if plain(signal.alias or "") == key]
        or [i for i, name in enumerate(names) if plain(split_unit(name)[0]) == key]
        or [i for i, name in enumerate(names) if key in plain(name)]
    )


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
