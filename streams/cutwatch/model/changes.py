"""A change that a person made to how a machine is watched. Only codes and values are stored."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from enum import StrEnum, auto

from pydantic import computed_field


class ChangeKind(StrEnum):
    # A machine.
    RENAMED = auto()
    REMOVED = auto()
    IMPORTED = auto()
    REWORK_ON = auto()
    REWORK_OFF = auto()
    SISTERS = auto()
    # A machine or an operation.
    SENSITIVITY = auto()
    # An operation.
    NAMED = auto()
    UNNAMED = auto()
    EXCLUDED = auto()
    STRETCH_EXCLUDED = auto()
    INCLUDED = auto()
    SIGNALS_CHOSEN = auto()
    ALL_SIGNALS = auto()
    LIMIT_FIXED = auto()
    LIMIT_UNFIXED = auto()
    MACHINES_SENSITIVITY = auto()
    ROLLED_BACK = auto()
    TAUGHT_AGAIN = auto()
    OPERATION_REMOVED = auto()
    REACTION_SET = auto()
    REACTION_REMOVED = auto()


# Each is filled in from the change's details.
SENTENCES = {
    ChangeKind.RENAMED: "renamed it from {old}",
    ChangeKind.REMOVED: "removed it",
    ChangeKind.IMPORTED: "imported the limits of {count:g} operation(s)",
    ChangeKind.SENSITIVITY: "set the sensitivity to {value:g}",
    ChangeKind.REWORK_ON: "switched rework on for {minutes:g} minutes",
    ChangeKind.REWORK_OFF: "switched rework off",
    ChangeKind.SISTERS: "made {tools} the sisters of {type}",
    ChangeKind.NAMED: "named it {name}",
    ChangeKind.UNNAMED: "took its name away",
    ChangeKind.EXCLUDED: "excluded it",
    ChangeKind.STRETCH_EXCLUDED: "excluded it from {stretch}",
    ChangeKind.INCLUDED: "included all of it again",
    ChangeKind.SIGNALS_CHOSEN: "had it watched only by {signals}",
    ChangeKind.ALL_SIGNALS: "had it watched by every signal again",
    ChangeKind.LIMIT_FIXED: "set a fixed limit of {most:g} {unit} on {signal}",
    ChangeKind.LIMIT_UNFIXED: "took the fixed limit off {signal}",
    ChangeKind.MACHINES_SENSITIVITY: "gave it the machine's sensitivity again",
    ChangeKind.ROLLED_BACK: "rolled its limits back to version {version:.0f}",
    ChangeKind.TAUGHT_AGAIN: "dropped its references, to be taught again",
    ChangeKind.OPERATION_REMOVED: "removed the operation {name}",
    ChangeKind.REACTION_SET: "set the reaction (cause: {cause}; tool: {tool}) to {actions}",
    ChangeKind.REACTION_REMOVED: "removed the override (cause: {cause}; tool: {tool})",
}


@dataclass(frozen=True, kw_only=True)
class Author:
    """Who makes a change, why, and when."""

    who: str
    why: str | None = None
    time: datetime


@dataclass(frozen=True, kw_only=True)
class Change(Author):
    machine: str
    # None for a change to the machine as a whole.
    operation: str | None = None
    kind: ChangeKind
    details: Mapping[str, str | float] = field(default_factory=dict)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def summary(self) -> str:
        """For people: what was done."""
        return SENTENCES[self.kind].format_map(self.details)
