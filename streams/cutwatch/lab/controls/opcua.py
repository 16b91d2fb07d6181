"""The lathe under the node ids of a Sinumerik's OPC UA server."""

import logging
from datetime import UTC

from asyncua import ua
from asyncua.server.server import Server

from cutwatch.adapters.opcua.nodes import sinumerik_node, sinumerik_work
from cutwatch.lab.controls.lathe import JOB, Burst, Section
from cutwatch.lab.controls.ports import HOST, free_port

RATED_NM = 100.0
NODES = {
    "x": sinumerik_node("MachineAxis/actToolBasePos", 1, 1),
    "z": sinumerik_node("MachineAxis/actToolBasePos", 1, 2),
    "spindle_speed": sinumerik_node("Spindle/actSpeed", 1, 1),
    "spindle_torque": sinumerik_node("Spindle/driveLoad", 1, 1),
}


class SinumerikServer:
    """It has no encryption or login, as it listens only on loopback and nothing is writable."""

    def __init__(self, port: int, period_s: float) -> None:
        logging.getLogger("asyncua").setLevel(logging.CRITICAL)
        self.server = Server()
        self.server.set_security_policy([ua.SecurityPolicyType.NoSecurity])
        self.url = f"opc.tcp://{HOST}:{port or free_port()}"
        self._period_s = period_s
        self._listening = False

    async def start(self) -> Section:
        await self.server.init()
        self.server.set_endpoint(self.url)
        await self.server.register_namespace("SinumerikVarProvider")
        work = sinumerik_work(1)
        texts = {work["program"]: "/_N_MPF_DIR/_N_SHAFT_MPF", work["tool"]: JOB.tool}
        for row, axis in enumerate(("X1", "Z1", "SP1"), 1):
            texts[sinumerik_node("MachineAxis/name", 1, row)] = axis
        for node, value in (texts | dict.fromkeys(NODES.values(), 0.0)).items():
            await self.server.nodes.objects.add_variable(
                ua.NodeId.from_string(node), ua.QualifiedName(node.partition("s=/")[2], 2), value
            )
        await self.server.start()
        self._listening = True
        return {
            "protocol": "opcua",
            "url": self.url,
            "preset": "sinumerik",
            "security": "none",
            "period_ms": self._period_s * 1e3,
        }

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
