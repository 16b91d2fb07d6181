"""The settings of a machine with an OPC UA server."""

from typing import Annotated, Literal, Self

from pydantic import Field, field_validator, model_validator

from cutwatch.model.roles import CHANNELS, SIGNALS, SPINDLES
from cutwatch.settings.adapters import WORK_FIELDS, HoldMs, PeriodMs, ServerSettings
from cutwatch.settings.opcua import OpcUaAccess

# As many as a Sinumerik can have.
Channel = Annotated[int, Field(ge=1, le=10)]
Spindle = Annotated[int, Field(ge=1, le=31)]


class OpcUaSettings(ServerSettings, OpcUaAccess):
    schemes = ("opc.tcp",)
    mappable = (*SIGNALS, *WORK_FIELDS)

    preset: Literal["sinumerik"] | None = None
    # For the preset: the control's numbers of what cutwatch calls channel or spindle 1, 2, ...
    channel: Annotated[tuple[Channel, ...], Field(min_length=1, max_length=len(CHANNELS))] = (1,)
    spindle: Annotated[tuple[Spindle, ...], Field(min_length=1, max_length=len(SPINDLES))] = (1,)
    period_ms: PeriodMs = 100
    hold_ms: HoldMs = 500

    @field_validator("channel", "spindle", mode="before")
    @classmethod
    def _as_list(cls, numbers: object) -> object:
        return numbers if isinstance(numbers, list | tuple) else [numbers]

    @field_validator("channel", "spindle")
    @classmethod
    def _each_once(cls, numbers: tuple[int, ...]) -> tuple[int, ...]:
        if len(set(numbers)) < len(numbers):
            raise ValueError("a number is listed twice")
        return numbers

    @model_validator(mode="after")
    def _fits(self) -> Self:
        if not (self.preset or self.map):
            raise ValueError('set preset = "sinumerik", or map each role to a node id')
        return self


SETTINGS = OpcUaSettings
