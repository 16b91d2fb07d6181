"""A simulated PLC: a Modbus TCP server on loopback, with the default coils and three registers."""

import asyncio
import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from cutwatch.lab.demo.wiring import FIRST_REGISTER
from cutwatch.model.reactions import Action
from cutwatch.reactions.modbus.settings import REGISTERS, Coils, ModbusSettings
from cutwatch.settings import Settings

ANY_UNIT, COILS, RESET_INPUT = 0, Coils(), 0
TOOL_REGISTER = FIRST_REGISTER + REGISTERS.index("tool")
# Modbus functions, which also name the table that they read.
READ_COILS, READ_INPUTS, READ_REGISTERS = 1, 2, 3
SCAN_S = 0.01
# The heartbeat changes at least once a second.
WATCHDOG_S = 3.0


class SimulatedPlc:
    """Its lathe reads `actions` and `tool`, and sets `reset`, from any thread."""

    def __init__(self, address: tuple[str, int]) -> None:
        self._address = address
        self.actions: frozenset[Action] = frozenset()
        self.tool = 0
        self.reset = False
        self._beat, self._beaten = False, -WATCHDOG_S

    @property
    def has_heartbeat(self) -> bool:
        return time.monotonic() - self._beaten < WATCHDOG_S

    async def listen(self) -> ModbusTcpServer:
        bits = SimData(0, values=[False] * 16, datatype=DataType.BITS)
        words = SimData(FIRST_REGISTER, count=len(REGISTERS), datatype=DataType.REGISTERS)
        # Coils, discrete inputs, holding registers and input registers.
        device = SimDevice(ANY_UNIT, ([bits], [bits], [words], [words]))
        server = ModbusTcpServer(device, address=self._address)
        await server.serve_forever(background=True)
        return server

    async def scan(self, server: ModbusTcpServer) -> None:
        coils = await server.async_getValues(ANY_UNIT, READ_COILS, 0, len(Coils.model_fields))
        [self.tool] = await server.async_getValues(ANY_UNIT, READ_REGISTERS, TOOL_REGISTER)
        self.actions = frozenset(each for each in Action if coils[getattr(COILS, each)])
        if coils[COILS.heartbeat] != self._beat:
            self._beat, self._beaten = not self._beat, time.monotonic()
        await server.async_setValues(ANY_UNIT, READ_INPUTS, RESET_INPUT, [self.reset])


@contextmanager
def running(settings: Settings) -> Iterator[dict[str, SimulatedPlc]]:
    """Serve and scan each machine's for the length of the block, which begins once all listen."""
    # It would dump every recent frame whenever a client hangs up.
    logging.getLogger("pymodbus").setLevel(logging.CRITICAL)
    stop, sections = threading.Event(), settings.reactions.items()
    plcs = {name: SimulatedPlc(x.server) for name, x in sections if isinstance(x, ModbusSettings)}

    async def listen() -> list[ModbusTcpServer]:
        return [await plc.listen() for plc in plcs.values()]

    async def scan(servers: list[ModbusTcpServer]) -> None:
        while not stop.is_set():
            for plc, server in zip(plcs.values(), servers, strict=True):
                await plc.scan(server)
            await asyncio.sleep(SCAN_S)
        for server in servers:
            await server.shutdown()

    with asyncio.Runner(loop_factory=asyncio.new_event_loop) as runner:
        scanning = threading.Thread(target=runner.run, args=[scan(runner.run(listen()))])
        scanning.start()
        try:
            yield plcs
        finally:
            stop.set()
            scanning.join()
