"""`[machines.ID.reaction]`: the registry of ways to a PLC, and the settings that they share."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from importlib import import_module
from typing import Annotated, ClassVar, Literal

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SerializeAsAny,
    field_validator,
)

from cutwatch.model.reactions import Action, Override, ReactionCause
from cutwatch.settings.adapters import valid_url

# Each package has `settings.SETTINGS` and `plc.connect`, and is loaded when a machine uses it.
PROTOCOLS = {
    "modbus": "cutwatch.reactions.modbus",
    "opcua": "cutwatch.reactions.opcua",
    "mqtt": "cutwatch.reactions.mqtt",
}
# What is written to a PLC, and the one thing that is only read.
SIGNALS = ("heartbeat", "watching")
FLAGS = (*SIGNALS, *(action.value for action in Action))
DETAILS = ("cause", "channel", "tool", "tool_name")
RESET = "reset"
ANY_CAUSE = "any"


def _known_causes(by_cause: object) -> object:
    known = (*ReactionCause, ANY_CAUSE)
    for name in by_cause if isinstance(by_cause, dict) else ():
        if name not in known:
            raise ValueError(f"{name!r} is not one of {', '.join(known)}")
    return by_cause


ByCause = Annotated[
    dict[ReactionCause | Literal["any"], tuple[Action, ...]], BeforeValidator(_known_causes)
]


class ReactionSettings(BaseModel):
    """As it stands it names no PLC, so it can only record what it would have done."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    armed: Annotated[bool, Field(strict=True)] = False
    trial: Annotated[bool, Field(strict=True)] = False
    actions: ByCause = {}
    tools: dict[str, ByCause] = {}
    operations: dict[str, ByCause] = {}
    unwatched_parts: Annotated[int, Field(ge=1, le=10_000, strict=True)] | None = None
    # An alarm that is older is of a part long gone, unless its part is known to be still in hand.
    longest_part_s: Annotated[float, Field(ge=2, le=86_400)] = 120.0

    @cached_property
    def overrides(self) -> tuple[Override, ...]:
        scopes = [
            (None, None, self.actions),
            *((tool, None, each) for tool, each in self.tools.items()),
            *((None, operation, each) for operation, each in self.operations.items()),
        ]
        return tuple(
            Override(
                tool=tool,
                operation=operation,
                cause=None if cause == ANY_CAUSE else ReactionCause(cause),
                actions=actions,
            )
            for tool, operation, by_cause in scopes
            for cause, actions in by_cause.items()
        )


class PlcSettings(ReactionSettings):
    """What every protocol takes."""

    schemes: ClassVar[tuple[str, ...]]

    protocol: str
    url: str

    @field_validator("url")
    @classmethod
    def _valid_url(cls, url: str) -> str:
        return valid_url(url, cls.schemes)

    def places(self, machine: str) -> Iterable[str]:
        """Everything that it writes to, each named as no other is."""
        raise NotImplementedError


def check_apart(sections: Mapping[str, ReactionSettings]) -> None:
    """Raise ValueError if two outputs are one, as after a section was copied for a new machine."""
    owners: dict[str, str] = {}
    for machine, section in sections.items():
        for place in section.places(machine) if isinstance(section, PlcSettings) else ():
            if place in owners:
                users = " and ".join(dict.fromkeys((owners[place], machine)))
                raise ValueError(f"two outputs of {users} would write to {place}")
            owners[place] = machine


def _of_its_protocol(section: object) -> object:
    if not isinstance(section, dict) or not any(map(section.get, ("protocol", "url", "armed"))):
        return section
    if (protocol := str(section.get("protocol"))) not in PROTOCOLS:
        raise ValueError(f"protocol must be one of {', '.join(map(repr, PROTOCOLS))}")
    return import_module(f"{PROTOCOLS[protocol]}.settings").SETTINGS.model_validate(section)


# The section, as the class that its protocol has for it.
ReactionSection = Annotated[SerializeAsAny[ReactionSettings], BeforeValidator(_of_its_protocol)]
