"""A Boolean variable for each flag and for reset, and variables for the details if it has them."""

import asyncio
import logging
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager
from weakref import WeakValueDictionary

from asyncua import ua
from asyncua.client.client import Client
from asyncua.ua.attribute_ids import AttributeIds
from asyncua.ua.uaerrors import UaStringParsingError

from cutwatch.bus.opcua import session
from cutwatch.errors import InputError
from cutwatch.reactions.opcua.settings import OpcUaSettings
from cutwatch.reactions.plc import Caller, Value
from cutwatch.settings.reactions import DETAILS, FLAGS, RESET

log = logging.getLogger(__name__)

# Opening a secure session takes a PLC seconds, and the library has one limit for every request.
ANSWER_S = 4.0
_NUMBERS = ("Int16", "UInt16", "Int32", "UInt32", "Int64", "UInt64")
_SMALL_NUMBERS = (*_NUMBERS, "SByte", "Byte")
# The types that each variable may have. Any other is a Boolean.
TYPES = {
    "cause": _SMALL_NUMBERS,
    "channel": _SMALL_NUMBERS,
    "tool": _NUMBERS,
    "tool_name": ("String",),
}
# Machines that share a server open their sessions in turn. All at once, each would time out.
_OPENING: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()


class OpcUaPlc:
    def __init__(self, client: Client, settings: OpcUaSettings, caller: Caller) -> None:
        self.details: tuple[str, ...] = ()
        self._client, self._settings, self._caller = client, settings, caller
        self._nodes = {name: _node_id(settings.node_of(name)) for name in (*FLAGS, *DETAILS, RESET)}
        self._types: dict[str, ua.VariantType] = {}

    async def find_types(self) -> None:
        """A server refuses a number of any other width than its variable's."""
        for name, found in (await self._read(*self._nodes)).items():
            node, status = self._settings.node_of(name), found.StatusCode
            if status and not status.is_good():
                if name in DETAILS and name not in self._settings.nodes:
                    continue
                if status.name.startswith("BadNodeId"):
                    raise InputError(f"it has no node {node} for {name}")
                raise ConnectionError(f"reading {node}: {status.name}")
            kind = found.Value.VariantType if found.Value else ua.VariantType.Null
            if kind is ua.VariantType.Null:
                variable = self._client.get_node(self._nodes[name])
                kind = await variable.read_data_type_as_variant_type()
            if kind.name not in (fitting := TYPES.get(name, ("Boolean",))):
                raise InputError(f"{node} is {kind.name}, and {name} needs {' or '.join(fitting)}")
            self._types[name] = kind
        self.details = tuple(name for name in DETAILS if name in self._types)

    async def write(self, values: Mapping[str, Value]) -> None:
        # With no timestamp, as Siemens' servers refuse a write that has one.
        writes = [
            ua.WriteValue(
                NodeId=self._nodes[name],
                AttributeId=AttributeIds.Value,
                Value=ua.DataValue(ua.Variant(value, self._types[name])),
            )
            for name, value in values.items()
        ]
        self._caller.check_turn()
        results = await self._client.uaclient.write(ua.WriteParameters(NodesToWrite=writes))
        for name, status in zip(values, results, strict=True):
            if not status.is_good():
                raise ConnectionError(f"writing {self._settings.node_of(name)}: {status.name}")

    async def read(self) -> dict[str, Value | None]:
        found = await self._read(*FLAGS, *self.details)
        return {name: self._value(name, each) for name, each in found.items()}

    async def read_reset(self) -> bool:
        return bool(self._value(RESET, (await self._read(RESET))[RESET]))

    async def _read(self, *names: str) -> dict[str, ua.DataValue]:
        nodes = [self._nodes[name] for name in names]
        found = await self._client.uaclient.read_attributes(nodes, AttributeIds.Value)
        return dict(zip(names, found, strict=True))

    def _value(self, name: str, found: ua.DataValue) -> Value | None:
        if found.StatusCode and not found.StatusCode.is_good():
            raise ConnectionError(
                f"reading {self._settings.node_of(name)}: {found.StatusCode.name}"
            )
        value: Value | None = found.Value.Value if found.Value else None
        return "" if value is None and name == "tool_name" else value


@asynccontextmanager
async def connect(settings: OpcUaSettings, caller: Caller) -> AsyncIterator[OpcUaPlc]:
    def say(text: str) -> None:
        log.warning("%s: %s", caller.machine, text)

    opening = session(settings.url, settings, caller.home, ANSWER_S, say, say)
    async with AsyncExitStack() as stack:
        async with _OPENING.setdefault(settings.url, asyncio.Lock()):
            client = await stack.enter_async_context(opening)
        plc = OpcUaPlc(client, settings, caller)
        await plc.find_types()
        yield plc


def _node_id(text: str) -> ua.NodeId:
    try:
        return ua.NodeId.from_string(text)
    except UaStringParsingError:
        raise InputError(f"{text!r} is no node id, such as ns=2;s=Name or ns=4;i=12") from None
