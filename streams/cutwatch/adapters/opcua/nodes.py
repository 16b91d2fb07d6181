"""Which OPC UA node plays which role: the Sinumerik preset, under the user's map."""

import re

from asyncua import ua
from asyncua.client.client import Client
from asyncua.ua.uaerrors import UaError

from cutwatch.errors import InputError
from cutwatch.model.roles import AXES, LOADS
from cutwatch.settings.adapters import OpcUa

MOST_AXES = 20


def sinumerik_node(variable: str, channel: int, row: int | None = None) -> str:
    index = f"u{channel}" if row is None else f"u{channel},{row}"
    return f"ns=2;s=/Channel/{variable}[{index}]"


def sinumerik_work(channel: int) -> dict[str, str]:
    return {
        # The selected program, as `progName` changes with every subprogram and cycle.
        "program": sinumerik_node("ProgramInfo/selectedWorkPProg", channel, 1),
        "tool": sinumerik_node("State/actToolIdent", channel),
    }


async def find_nodes(client: Client, source: OpcUa) -> dict[str, ua.NodeId]:
    names = (await _sinumerik(client, source) if source.preset else {}) | source.map
    if not names.keys() & {*LOADS} or not names.keys() & {*AXES, "cut_signal"}:
        raise InputError("map a spindle load, and an axis or cut_signal, each to a node id")
    nodes = {}
    for role, name in names.items():
        try:
            nodes[role] = ua.NodeId.from_string(name)
        except UaError:
            raise InputError(f"map.{role}: {name!r} is no node id, as ns=2;s=Name is") from None
    return nodes


async def _sinumerik(client: Client, source: OpcUa) -> dict[str, str]:
    channel, spindle = source.channel, source.spindle
    nodes = sinumerik_work(channel)
    nodes["spindle_speed"] = sinumerik_node("Spindle/actSpeed", channel, spindle)
    if not source.map.keys() & {*LOADS}:
        nodes["spindle_load"] = sinumerik_node("Spindle/driveLoad", channel, spindle)
    # Axes go by name: a lathe's second is usually Z, and its third the spindle.
    rows = range(1, MOST_AXES + 1)
    asked = [client.get_node(sinumerik_node("MachineAxis/name", channel, row)) for row in rows]
    for row, answer in zip(rows, await client.read_attributes(asked), strict=False):
        name = str(answer.Value.Value if answer.Value else "").strip()
        if match := re.fullmatch(r"(?i)M?([XYZ])M?\d*", name):
            position = sinumerik_node("MachineAxis/actToolBasePos", channel, row)
            nodes.setdefault(match[1].lower(), position)
    return nodes
