"""Browses an OPC UA server, and listens to the variables that could be a machine's signals."""

import asyncio
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from typing import get_args
from urllib.parse import urlsplit

from asyncua import ua
from asyncua.client.client import Client
from asyncua.ua.attribute_ids import AttributeIds
from asyncua.ua.uaerrors import UaError

from cutwatch.adapters.discovery.behaviour import names
from cutwatch.adapters.discovery.heard import Heard
from cutwatch.adapters.discovery.source import Discovery, Entry, Request, checked, period_ms
from cutwatch.adapters.opcua import browsing
from cutwatch.adapters.opcua.connector import CLOCKS, time_of, value_of
from cutwatch.adapters.opcua.nodes import find_nodes, sinumerik_node
from cutwatch.adapters.opcua.session import SILENT_S, new_client, session
from cutwatch.adapters.opcua.settings import OpcUaSettings
from cutwatch.adapters.publishing.notices import Notices
from cutwatch.adapters.publishing.outbox import Nowhere
from cutwatch.bus.opcua import SESSION_MS, security_of
from cutwatch.errors import InputError
from cutwatch.model.roles import CHANNELS, PARTS, SPINDLES, channels_in
from cutwatch.traces.mapping.described import Signal
from cutwatch.traces.mapping.roles import named_role

# Each one costs the control some work at every sample, and many controls allow no more.
MOST_WATCHED = 500
# Asked of each variable. A server grants what it can, which is then measured.
_SAMPLING_MS, _PUBLISHING_MS, _QUEUE = 10, 200, 200
# The numbers under which a Sinumerik is asked for channels and spindles.
_SINUMERIK_NUMBERS = range(1, 11)


class OpcUaDiscovery(Discovery):
    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._section = {**request.adapter, "protocol": "opcua", "url": request.address}
        self.name = urlsplit(self._settings().url).hostname or self.name
        self._nodes: list[ua.NodeId] = []
        self._signals: list[Signal] = []
        self._described: dict[str, int] = {}
        self._first_times: dict[int, list[float]] = {}

    async def listen(self) -> None:
        if "security" not in self._section:
            await self._choose_security()
        notices = Notices(Nowhere(), self.name, simulated=False)
        async with session(self._settings(), self.request.home, notices) as client:
            await self._find_variables(client)
            results: asyncio.Queue[ua.PublishResult] = asyncio.Queue()
            silent_s = await self._subscribe(client, results)
            self.is_listening = True
            while True:
                try:
                    async with asyncio.timeout(silent_s):
                        self._take((await results.get()).NotificationMessage)
                except TimeoutError:
                    raise ConnectionError(f"nothing has come for {silent_s:.0f} s") from None

    def heard(self) -> Heard:
        return Heard(self._signals, self.recorder.values(), self.recorder.words(), self._described)

    def entry(self, heard: Heard, roles: Mapping[str, int], pace_s: float) -> Entry:
        preset = self._described if "preset" in self._section else {}
        nodes = {r: self._nodes[at].to_string() for r, at in roles.items() if preset.get(r) != at}
        section = {"period_ms": period_ms(pace_s), **self._section}
        return {"adapter": section | ({"map": nodes} if nodes else {})}

    def _settings(self, **more: object) -> OpcUaSettings:
        """Settings need a preset or a map, though the connection needs neither."""
        return checked(OpcUaSettings, {"preset": "sinumerik"} | self._section | more)

    async def _choose_security(self) -> None:
        endpoints = await new_client(self.request.address).connect_and_get_server_endpoints()
        offered, fields = set(map(security_of, endpoints)), OpcUaSettings.model_fields
        # The settings list them from the best down, and `none` has no mode.
        for mode in (*get_args(fields["mode"].annotation), None):
            for policy in get_args(fields["security"].annotation):
                if (policy, mode) in offered:
                    self._section |= {"security": policy} | ({"mode": mode} if mode else {})
                    if policy == "none":
                        self.notes.append("the server offers no encryption that cutwatch has")
                        self._refuse_open_password()
                    return
        raise InputError("it offers no security policy that cutwatch has, nor a connection without")

    def _refuse_open_password(self) -> None:
        if self._settings().has_password:
            raise InputError(
                "it offers no encryption, so the password may travel in the open; "
                "to allow that, give --set security=none"
            )

    async def _find_variables(self, client: Client) -> None:
        if preset := await self._sinumerik(client):
            self._described = {role: at for at, role in enumerate(preset)}
            found = {node: str(node.Identifier) for node in preset.values()}
        else:
            found = await self._browse(client)
        for text in self.request.mapping.values():
            with suppress(UaError):
                found.setdefault(ua.NodeId.from_string(text), text)
        if not found:
            raise InputError("it lists no variable that this user may read")
        self._nodes = list(found)
        self._signals = [Signal(name, alias=node.to_string()) for node, name in found.items()]
        if not preset:
            leaves = defaultdict(list)
            for at, signal in enumerate(self._signals):
                leaves[named_role(signal.name.rpartition("/")[2])].append(at)
            self._described = {r: at[0] for r, at in leaves.items() if r in PARTS and len(at) == 1}

    async def _browse(self, client: Client) -> dict[ua.NodeId, str]:
        browser = browsing.Browser(client)
        listed = await browser.variables()
        if not browser.is_complete:
            self.notes.append("browsing ended at its limit; --map takes the node id of any other")
        values = zip(listed, await browsing.read_values(client, list(listed)), strict=False)
        nodes = [node for node, value in values if isinstance(value, str | int | float)]
        if len(nodes) > MOST_WATCHED:
            self.notes.append(
                f"of {len(nodes):,} variables, the {MOST_WATCHED} with the likeliest names were "
                "heard; --map takes the node id of any other"
            )
            nodes.sort(key=lambda node: names.promise(Signal(listed[node])), reverse=True)
        return {node: listed[node] for node in nodes[:MOST_WATCHED]}

    async def _sinumerik(self, client: Client) -> dict[str, ua.NodeId]:
        """Its indexed variables are not listed, so they are asked for. Empty for any other."""

        async def existing(nodes: list[str]) -> list[int]:
            values = await browsing.read_values(client, list(map(ua.NodeId.from_string, nodes)))
            return [number for number, value in enumerate(values, 1) if value is not None]

        numbers = _SINUMERIK_NUMBERS
        channels = await existing([sinumerik_node("MachineAxis/name", n, 1) for n in numbers])
        if not channels:
            return {}
        first = channels[0]
        spindles = await existing([sinumerik_node("Spindle/actSpeed", first, n) for n in numbers])
        if len(spindles) > 1 and not await existing([sinumerik_node("State/acMsNum", first)]):
            self.notes.append("the control does not say which spindle works, so only one is taken")
            spindles = spindles[:1]
        channels, spindles = channels[: len(CHANNELS)], spindles[: len(SPINDLES)] or [1]
        # A channel with no axes of its own is a loader's, or the like.
        moving = channels_in(await find_nodes(client, self._settings(channel=channels)))
        found = {"channel": [channels[number - 1] for number in moving], "spindle": spindles}
        self._section |= {"preset": "sinumerik"}
        self._section = {key: each for key, each in found.items() if each != [1]} | self._section
        return await find_nodes(client, self._settings())

    async def _subscribe(self, client: Client, results: asyncio.Queue[ua.PublishResult]) -> float:
        """Returns how long the server may be silent."""
        service = client.uaclient.session
        wanted = ua.CreateSubscriptionParameters(
            RequestedPublishingInterval=_PUBLISHING_MS,
            RequestedLifetimeCount=SESSION_MS // _PUBLISHING_MS,
            RequestedMaxKeepAliveCount=1,
            PublishingEnabled=True,
        )
        granted = await service.create_subscription(wanted, results.put_nowait)
        refused = 0
        for first in range(0, len(self._nodes), browsing.AT_ONCE):
            nodes = enumerate(self._nodes[first : first + browsing.AT_ONCE], first)
            asked = ua.CreateMonitoredItemsParameters(
                SubscriptionId=granted.SubscriptionId,
                TimestampsToReturn=ua.TimestampsToReturn.Both,
                ItemsToCreate=[_item(node, handle) for handle, node in nodes],
            )
            created = await service.create_monitored_items(asked)
            refused += sum(not item.StatusCode.is_good() for item in created)
        if refused:
            self.notes.append(f"the server refused {refused} of {len(self._nodes)} variables")
        beats = 1 + granted.RevisedMaxKeepAliveCount
        return float(SILENT_S + beats * granted.RevisedPublishingInterval / 1e3)

    def _take(self, message: ua.NotificationMessage) -> None:
        for data in message.NotificationData or ():
            for item in getattr(data, "MonitoredItems", None) or ():
                times = [time_of(item.Value, message.PublishTime, n) for n in range(len(CLOCKS))]
                # As the adapter does, it passes over a clock that has stood since the first value.
                firsts = self._first_times.setdefault(item.ClientHandle, times)
                time = next(
                    (t for t, first in zip(times, firsts, strict=True) if t != first), times[0]
                )
                self.recorder.add(item.ClientHandle, time, value_of(item.Value))


def _item(node: ua.NodeId, handle: int) -> ua.MonitoredItemCreateRequest:
    return ua.MonitoredItemCreateRequest(
        ItemToMonitor=ua.ReadValueId(NodeId=node, AttributeId=AttributeIds.Value),
        MonitoringMode=ua.MonitoringMode.Reporting,
        RequestedParameters=ua.MonitoringParameters(
            ClientHandle=handle, SamplingInterval=_SAMPLING_MS, QueueSize=_QUEUE, DiscardOldest=True
        ),
    )


DISCOVERY = OpcUaDiscovery
