"""What a control reports of each channel's program, block, tool and spindle, as `Change`s."""

import re
from collections import defaultdict
from collections.abc import Iterable
from itertools import groupby
from operator import attrgetter
from typing import Any

from cutwatch.model.names import LONGEST_NAME
from cutwatch.model.roles import PARTS, WORK
from cutwatch.model.signals import Change

# In place of a spindle's number that cannot be read. It is not one of `model.roles.SPINDLES`.
NOT_A_NUMBER = -1

# A bare number, or a block's text that starts with one, perhaps after a skip mark.
_BLOCK = re.compile(r"(?:/\d?\s*)?[N:]\s*(\d{1,9})(?!\d)|(\d{1,9})(?:[.,]0*)?$", re.IGNORECASE)
_SPINDLE = re.compile(r"(?:SP?|spindle)?\s*(\d{1,9})", re.IGNORECASE)
_WHOLE = re.compile(r"(\d+)[.,]0+")


def reported(row: int, role: str, value: object) -> Change:
    """One of `WORK_ROLES` taking a value. A value that says nothing changes nothing.

    A spindle's number is as the source gave it, so the caller must check its range.
    """
    base, _, channel = PARTS[role]
    text = "" if value is None else str(value)[: 2 * LONGEST_NAME]
    text = "".join(filter(str.isprintable, text)).strip()[:LONGEST_NAME]
    stated: dict[str, Any] = {}
    if text not in ("", "UNAVAILABLE", "NaN", "nan"):
        stated[base] = _parsed(base, text)
    return Change(row, channel=channel or 1, **stated)


def _parsed(base: str, text: str) -> str | int | None:
    if base == "block":
        return int(match[1] or match[2]) if (match := _BLOCK.match(text)) else None
    # A spreadsheet writes tool 6 as 6.0.
    name = whole[1] if (whole := _WHOLE.fullmatch(text)) else text
    if base == "spindle":
        return int(match[1]) if (match := _SPINDLE.fullmatch(name)) else NOT_A_NUMBER
    return name


def stated_work(change: Change) -> dict[str, Any]:
    """The fields of `WORK` that a change sets."""
    return {base: value for base in WORK if (value := getattr(change, base)) is not None}


def condense(changes: Iterable[Change]) -> tuple[Change, ...]:
    """One change a row and channel, in order, each with only the fields that differ from before."""
    place = attrgetter("row", "channel")
    works: dict[int, dict[str, Any]] = defaultdict(dict)
    kept = []
    for (row, channel), together in groupby(sorted(changes, key=place), place):
        stated: dict[str, Any] = {}
        for change in together:
            stated |= stated_work(change)
        work = works[channel]
        if new := {base: value for base, value in stated.items() if value != work.get(base)}:
            work |= new
            is_all = new == stated_work(change)
            kept.append(change if is_all else Change(row, channel=channel, **new))
    return tuple(kept)
