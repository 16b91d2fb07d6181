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
    SENSITIVITY = auto()


# Each is filled in from the change's details.
SENTENCES = {
    ChangeKind.RENAMED: "renamed it from {old}",
    ChangeKind.REMOVED: "removed it",
    ChangeKind.IMPORTED: "imported the limits of {count:g} operation(s)",
    ChangeKind.SENSITIVITY: "set the sensitivity to {value:g}",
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
