"""What a control reports of its program, block and tool, as changes of a trace's context."""

import re
from collections.abc import Iterable
from dataclasses import replace

from cutwatch.model.names import LONGEST_NAME
from cutwatch.model.signals import Change
from cutwatch.traces.mapping.described import CONTEXT

# A bare number, or a block's text that starts with one, perhaps after a skip mark.
_BLOCK = re.compile(r"(?:/\d?\s*)?[N:]\s*(\d{1,9})(?!\d)|(\d{1,9})(?:[.,]0*)?$", re.IGNORECASE)
_WHOLE = re.compile(r"(\d+)[.,]0+")


def reported(row: int, role: str, value: object) -> Change:
    """One of the CONTEXT roles taking a value. A value that says nothing changes nothing."""
    text = "" if value is None else str(value)[: 2 * LONGEST_NAME]
    text = "".join(filter(str.isprintable, text)).strip()[:LONGEST_NAME]
    if role == "block":
        match = _BLOCK.match(text)
        return Change(row, block=int(match[1] or match[2]) if match else None)
    if text in ("", "UNAVAILABLE", "NaN", "nan"):
        return Change(row)
    # A spreadsheet writes tool 6 as 6.0.
    name = whole[1] if (whole := _WHOLE.fullmatch(text)) else text
    return Change(row, tool=name) if role == "tool" else Change(row, program=name)


def condense(changes: Iterable[Change]) -> tuple[Change, ...]:
    """One change a row, in order, each with only the fields that differ from before."""
    by_row: dict[int, Change] = {}
    for change in changes:
        stated = {r: value for r in CONTEXT if (value := getattr(change, r)) is not None}
        by_row[change.row] = (
            replace(by_row[change.row], **stated) if change.row in by_row else change
        )
    state: dict[str, object] = {}
    kept = []
    for row in sorted(by_row):
        values = ((role, getattr(by_row[row], role)) for role in CONTEXT)
        if new := {role: value for role, value in values if value not in (None, state.get(role))}:
            state |= new
            kept.append(Change(row, **new))
    return tuple(kept)
