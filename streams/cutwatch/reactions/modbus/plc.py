"""Coils, one discrete input and, if there are any, three holding registers."""

import logging
from collections.abc import AsyncIterator, Awaitable, Mapping
from contextlib import asynccontextmanager, closing

from pymodbus.client import AsyncModbusTcpClient
from pymodbus.exceptions import ModbusException
from pymodbus.pdu import ModbusPdu, PDUexception

from cutwatch.reactions.modbus.settings import REGISTERS, ModbusSettings
from cutwatch.reactions.plc import ANSWER_S, Caller, Value

# The exception codes of the Modbus specification that commissioning meets.
REFUSALS = {
    1: "it does not have that function",
    2: "it has no such address; addresses count from 0",
    10: "the gateway has no path to that unit",
    11: "that unit does not answer the gateway",
}


class ModbusPlc:
    """Writes one coil a request, so that no neighbour's is ever touched."""

    def __init__(self, client: AsyncModbusTcpClient, plc: ModbusSettings, caller: Caller) -> None:
        self.details: tuple[str, ...] = () if plc.first_register is None else REGISTERS
        self._client, self._settings, self._caller = client, plc, caller
        self._coils: dict[str, int] = dict(plc.coils)
        # The coils in runs of neighbours. A read across a gap may meet an address that is missing.
        self._runs: list[list[str]] = []
        for name in sorted(self._coils, key=self._coils.__getitem__):
            if not self._runs or self._coils[self._runs[-1][-1]] + 1 < self._coils[name]:
                self._runs.append([])
            self._runs[-1].append(name)

    async def write(self, values: Mapping[str, Value]) -> None:
        unit, first = self._settings.unit, self._settings.first_register or 0
        for name, value in values.items():
            self._caller.check_turn()
            if name in self._coils:
                address = self._coils[name]
                request = self._client.write_coil(address, bool(value), device_id=unit)
                await _answer(f"writing coil {address}", request)
            else:
                address = first + REGISTERS.index(name)
                request = self._client.write_register(address, int(value), device_id=unit)
                await _answer(f"writing register {address}", request)

    async def read(self) -> dict[str, Value]:
        found: dict[str, Value] = {}
        unit = self._settings.unit
        for names in self._runs:
            address = self._coils[names[0]]
            request = self._client.read_coils(address, count=len(names), device_id=unit)
            answer = await _answer(f"reading {len(names)} coil(s) from {address}", request)
            found.update(zip(names, answer.bits, strict=False))
        if (first := self._settings.first_register) is not None:
            count = len(REGISTERS)
            request = self._client.read_holding_registers(first, count=count, device_id=unit)
            answer = await _answer(f"reading {count} registers from {first}", request)
            found.update(zip(REGISTERS, answer.registers, strict=False))
        return found

    async def read_reset(self) -> bool:
        address = self._settings.reset_input
        request = self._client.read_discrete_inputs(address, device_id=self._settings.unit)
        return (await _answer(f"reading discrete input {address}", request)).bits[0]


@asynccontextmanager
async def connect(settings: ModbusSettings, caller: Caller) -> AsyncIterator[ModbusPlc]:
    # The library logs every failed try, and its last frames, where the caller says it once.
    logging.getLogger("pymodbus").setLevel(logging.CRITICAL)
    host, port = settings.server
    # A retry inside the library could deliver a stop after its time.
    client = AsyncModbusTcpClient(host, port=port, timeout=ANSWER_S, retries=0, reconnect_delay=0)
    with closing(client):
        if not await client.connect():
            raise ConnectionError("it takes no connection")
        try:
            yield ModbusPlc(client, settings, caller)
        except ModbusException:
            cause = "no answer came" if client.connected else "the connection was lost"
            raise ConnectionError(cause) from None


async def _answer(what: str, request: Awaitable[ModbusPdu]) -> ModbusPdu:
    answer = await request
    if isinstance(answer, PDUexception):
        code = answer.exception_code
        raise ConnectionError(f"{what}: {REFUSALS.get(code, f'it answered with exception {code}')}")
    return answer
