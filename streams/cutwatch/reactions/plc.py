"""What a protocol implements to reach a machine's PLC."""

from collections.abc import Callable, Mapping
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import Protocol

from cutwatch.settings.reactions import PROTOCOLS, PlcSettings

Value = bool | int | str

# A PLC answers within a few scans. One that is silent this long is connected to afresh.
ANSWER_S = 1.0


class Plc(Protocol):
    """One connection. Its methods raise whatever ends it, and none may block the event loop."""

    # The names in `settings.reactions.DETAILS` that it has a place for.
    details: tuple[str, ...]

    async def write(self, values: Mapping[str, Value]) -> None:
        """Set these outputs, at once or else in their order."""

    async def read(self) -> Mapping[str, Value | None]:
        """Every output as the PLC has it. None is a value that it has not confirmed yet."""

    async def read_reset(self) -> bool: ...


@dataclass(frozen=True)
class Caller:
    machine: str
    home: Path
    # Raises if another worker may have taken over. Call it before each request that writes.
    check_turn: Callable[[], None] = lambda: None


Connect = Callable[[PlcSettings, Caller], AbstractAsyncContextManager[Plc]]


def connector_of(settings: PlcSettings) -> Connect:
    """Connecting raises InputError for what a person must mend. This imports its library."""
    connect: Connect = import_module(f"{PROTOCOLS[settings.protocol]}.plc").connect
    return connect
