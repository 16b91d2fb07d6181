"""The lathe under the node ids of a Sinumerik's OPC UA server."""

import logging
from collections.abc import Mapping
from datetime import UTC

from asyncua import ua
from asyncua.server.server import Server

from cutwatch.adapters.opcua.nodes import sinumerik_node, sinumerik_work
from cutwatch.lab.controls.control import AdapterSection, Burst, ControlOptions, SimulatedControl
from cutwatch.lab.controls.lathe import JOB
from cutwatch.lab.controls.ports import HOST, free_port

RATED_NM = 100.0
NODES = {
    "x": sinumerik_node("MachineAxis/actToolBasePos", 1, 1),
    "z": sinumerik_node("MachineAxis/actToolBasePos", 1, 2),
    "spindle_speed": sinumerik_node("Spindle/actSpeed", 1, 1),
    "spindle_torque": sinumerik_node("Spindle/driveLoad", 1, 1),
}


class SinumerikServer(SimulatedControl):
    """It has no encryption or login, as it listens only on loopback and nothing is writable."""

    usual_period_ms, burst_ms = 100, 100

    def __init__(self, options: ControlOptions) -> None:
        super().__init__(options)
        logging.getLogger("asyncua").setLevel(logging.CRITICAL)
        self.server = Server()
        self.server.set_security_policy([ua.SecurityPolicyType.NoSecurity])
        self.url = f"opc.tcp://{HOST}:{options.port or free_port()}"
        self._listening = False

    async def start(self) -> AdapterSection:
        await self.server.init()
        self.server.set_endpoint(self.url)
        await self.server.register_namespace("SinumerikVarProvider")
        work = sinumerik_work(1)
        texts = {work["program"]: "/_N_MPF_DIR/_N_SHAFT_MPF", work["tool"]: JOB.tool}
        for row, axis in enumerate(("X1", "Z1", "SP1"), 1):
            texts[sinumerik_node("MachineAxis/name", 1, row)] = axis
        await self.add_nodes(texts | dict.fromkeys(NODES.values(), 0.0))
        await self.server.start()
        self._listening = True
        return {
            "protocol": "opcua",
            "url": self.url,
            "preset": "sinumerik",
            "security": "none",
            "period_ms": self.period_s * 1e3,
        }

    async def add_nodes(self, values: Mapping[str, object]) -> None:
        for node, value in values.items():
            await self.server.nodes.objects.add_variable(
                ua.NodeId.from_string(node), ua.QualifiedName(node.partition("s=/")[2], 2), value
            )

    async def report(self, burst: Burst) -> None:
        percent = burst.signals["spindle_torque"] * 100 / RATED_NM
        signals = burst.signals | {"spindle_torque": percent}
        for row, seconds in enumerate(burst.time.tolist()):
            for role, node in NODES.items():
                await self.write(node, round(float(signals[role][row]), 3), seconds)

    async def write(self, node: str, value: object, seconds: float, status: int = 0) -> None:
        data = ua.DataValue(
            Value=ua.Variant(value),
            StatusCode=ua.StatusCode(ua.UInt32(status)),
            SourceTimestamp=ua.DateTime.fromtimestamp(seconds, UTC),
        )
        await self.server.write_attribute_value(ua.NodeId.from_string(node), data)

    async def stop(self) -> None:
        if self._listening:
            await self.server.stop()


CONTROL = SinumerikServer
