"""The settings of a machine that is told over Modbus TCP. Addresses count from 0."""

from collections.abc import Iterable
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field

from cutwatch.settings.reactions import PlcSettings

PORT = 502
REGISTERS = ("cause", "channel", "tool")

Address = Annotated[int, Field(ge=0, le=65535, strict=True)]


class Coils(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    heartbeat: Address = 0
    watching: Address = 1
    stop_now: Address = 2
    stop_after_part: Address = 3
    change_tool: Address = 4
    reject_part: Address = 5


class ModbusSettings(PlcSettings):
    schemes = ("modbus",)

    unit: Annotated[int, Field(ge=0, le=255, strict=True)] = 1
    coils: Coils = Coils()
    reset_input: Address = 0
    # No default: remote I/O has no registers, and a PLC's first ones belong to something else.
    first_register: Annotated[int, Field(ge=0, le=65536 - len(REGISTERS), strict=True)] | None = (
        None
    )

    @property
    def server(self) -> tuple[str, int]:
        parts = urlsplit(self.url)
        return parts.hostname or "", parts.port or PORT

    def places(self, machine: str) -> Iterable[str]:
        device = "{}:{}, unit {}".format(*self.server, self.unit)
        yield from (f"coil {address} of {device}" for _, address in self.coils)
        if (first := self.first_register) is not None:
            yield from (f"register {first + step} of {device}" for step in range(len(REGISTERS)))


SETTINGS = ModbusSettings
