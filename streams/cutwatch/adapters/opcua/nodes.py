"""Which OPC UA node plays which role: the Sinumerik preset, under the user's map."""

import re

from asyncua import ua
from asyncua.client.client import Client
from asyncua.ua.uaerrors import UaError

from cutwatch.adapters.opcua.settings import OpcUaSettings
from cutwatch.errors import InputError
from cutwatch.model.roles import (
    SPINDLES,
    channel_role,
    load_of,
    spindle_drive,
    spindle_role,
)

# The most that a Sinumerik's channel has.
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


async def find_nodes(client: Client, source: OpcUaSettings) -> dict[str, ua.NodeId]:
    names = (await _sinumerik(client, source) if source.preset else {}) | source.map
    if not any(load_of(spindle_drive(n), names) for n in SPINDLES):
        raise InputError("map a spindle load to a node id")
    nodes = {}
    for role, name in names.items():
        try:
            nodes[role] = ua.NodeId.from_string(name)
        except UaError:
            raise InputError(f"map.{role}: {name!r} is no node id, as ns=2;s=Name is") from None
    return nodes


def spindle_number(source: OpcUaSettings, master: object) -> object:
    """cutwatch's number for a channel's master spindle, which the control gives by its own.

    One that the settings do not list gets a number that has no signals, so that its cuts are
    `unmonitored`, and not judged by another spindle's load.
    """
    if not master:
        return None
    if master in source.spindle:
        return source.spindle.index(master) + 1
    return len(source.spindle) + 1


async def _sinumerik(client: Client, source: OpcUaSettings) -> dict[str, str]:
    nodes, taken = {}, set[str]()
    for number, channel in enumerate(source.channel, 1):
        own = sinumerik_work(channel)
        if len(source.spindle) > 1:
            own["spindle"] = sinumerik_node("State/acMsNum", channel)
        own |= await _feed_axes(client, channel, taken)
        for base, node in own.items():
            role = channel_role(number, base)
            # The user's choice of a load, such as a current, replaces the preset's.
            if not (base.endswith("_load") and load_of(role.removesuffix("_load"), source.map)):
                nodes[role] = node
    for number, spindle in enumerate(source.spindle, 1):
        place = (source.channel[0], spindle)
        nodes[spindle_role(number, "speed")] = sinumerik_node("Spindle/actSpeed", *place)
        if not load_of(spindle_drive(number), source.map):
            nodes[spindle_role(number, "load")] = sinumerik_node("Spindle/driveLoad", *place)
    return nodes


async def _feed_axes(client: Client, channel: int, taken: set[str]) -> dict[str, str]:
    """A channel's positions and axis loads, by the first channel's roles.

    Axes go by name: a lathe's second is usually Z, and its third the spindle. A channel may also
    list another's axes, so those that are `taken` are passed over, and its own are added to them.
    """
    nodes = {}
    names = await _read_rows(client, "MachineAxis/name", channel)
    loads = await _read_rows(client, "MachineAxis/aaLoad", channel)
    for row, name in names.items():
        match = re.fullmatch(r"M?([XYZ])M?\d*", str(name).strip().upper())
        if match and match[0] not in taken and (axis := match[1].lower()) not in nodes:
            taken.add(match[0])
            nodes[axis] = sinumerik_node("MachineAxis/actToolBasePos", channel, row)
            if row in loads:
                nodes[f"{axis}_load"] = sinumerik_node("MachineAxis/aaLoad", channel, row)
    return nodes


async def _read_rows(client: Client, variable: str, channel: int) -> dict[int, object]:
    """The value for each axis that has this variable."""
    rows = range(1, MOST_AXES + 1)
    asked = [client.get_node(sinumerik_node(variable, channel, row)) for row in rows]
    answers = zip(rows, await client.read_attributes(asked), strict=False)
    return {row: v.Value.Value for row, v in answers if v.Value and v.Value.Value is not None}
