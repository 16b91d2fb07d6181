"""Follow one machine through an OPC UA subscription."""

import asyncio
import math
import time
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from asyncua import ua
from asyncua.client.client import Client
from asyncua.ua.attribute_ids import AttributeIds

from cutwatch.adapters.connector import Connector
from cutwatch.adapters.opcua.nodes import find_nodes, spindle_number
from cutwatch.adapters.opcua.session import SILENT_S, session
from cutwatch.adapters.opcua.settings import OpcUaSettings
from cutwatch.adapters.publishing.link import Link
from cutwatch.adapters.publishing.pace import SLOWEST_PACE_S
from cutwatch.adapters.resampling.blocks import work_of
from cutwatch.adapters.resampling.grid import Grid
from cutwatch.bus.opcua import SESSION_MS
from cutwatch.errors import InputError
from cutwatch.model.roles import PARTS
from cutwatch.model.signals import LONGEST_PERIOD_S
from cutwatch.settings.adapters import WORK_FIELDS

KEEP_ALIVE_S = 0.5
# A server that has sent nothing for this long is asked whether it is there.
ASK_AFTER_S = 1.0
# A notification costs much the same whatever it holds, so none is asked for more often.
SHORTEST_INTERVAL_MS = 20.0
# How long a server must keep changes for, should the adapter be busy.
QUEUE_S = 5.0
# The bits of a status code which say that the item's queue overflowed just before this value.
OVERFLOW = 0x480
# A server leaves a timestamp that it does not have at the year 1601.
_EARLIEST = datetime(1971, 1, 1, tzinfo=UTC)
# What may time a value, best first. One that stands still is given up for the next.
CLOCKS = ("source timestamps", "server timestamps", "times of publishing", "times of arrival")


class OpcUaConnector(Connector[OpcUaSettings]):
    """A reconnect goes on in the same stream, after a gap, as the server's clock does."""

    def __init__(self, link: Link, source: OpcUaSettings) -> None:
        super().__init__(link, source)
        self._roles: list[str] = []
        self._grid: Grid | None = None
        self._clock = 0

    async def read(self) -> None:
        async with session(self.source, self.link.settings.home, self.link.notices) as client:
            try:
                await self._follow(client)
            finally:
                if self._grid:
                    self._grid.cut_off()

    async def _follow(self, client: Client) -> None:
        source = self.source
        nodes = await find_nodes(client, source)
        if self._grid is None or list(nodes) != self._roles:
            signals = [role for role in nodes if role not in WORK_FIELDS]
            self._grid = Grid(signals, source.period_ms / 1e3, source.hold_ms / 1e3)
            self._roles = list(nodes)
        # The library's own Subscription hides keep-alives, and the intervals that a server grants.
        results: asyncio.Queue[ua.PublishResult] = asyncio.Queue()
        granted = await _subscribe(client, source.period_ms, results)
        await self._monitor(client, granted.SubscriptionId, nodes)
        self._grid.delay_s = granted.RevisedPublishingInterval / 1e3
        keep_alive_s = self._grid.delay_s * granted.RevisedMaxKeepAliveCount
        self.connected()
        expected = None
        while True:
            result = await self._next(client, self._grid, results, keep_alive_s + SILENT_S)
            message = result.NotificationMessage
            if any(
                isinstance(d, ua.DataChangeNotification) for d in message.NotificationData or ()
            ):
                # The counter wraps to 1. Subscribing again is what brings every current value.
                if expected and message.SequenceNumber not in (expected, 1):
                    raise ConnectionError("a notification went missing")
                expected = message.SequenceNumber + 1
            self.take(self._grid, message)

    async def _next(
        self, client: Client, grid: Grid, results: asyncio.Queue[ua.PublishResult], most_s: float
    ) -> ua.PublishResult:
        """Where keep-alives are far apart, a standing machine's server is asked in between."""
        deadline = time.monotonic() + most_s
        while time.monotonic() < deadline:
            with suppress(TimeoutError):
                async with asyncio.timeout(ASK_AFTER_S):
                    return await results.get()
            await client.nodes.server_state.read_value()
            if results.empty():
                self.link.resample(grid)
        raise ConnectionError(f"nothing has come for {most_s:.0f} s")

    async def _monitor(
        self, client: Client, subscription: int, nodes: dict[str, ua.NodeId]
    ) -> None:
        period_ms, service = self.source.period_ms, client.uaclient.session
        items = [
            ua.MonitoredItemCreateRequest(
                ItemToMonitor=ua.ReadValueId(NodeId=node, AttributeId=AttributeIds.Value),
                MonitoringMode=ua.MonitoringMode.Reporting,
                RequestedParameters=ua.MonitoringParameters(
                    ClientHandle=handle,
                    SamplingInterval=period_ms,
                    QueueSize=math.ceil(QUEUE_S * 1e3 / period_ms),
                    DiscardOldest=True,
                ),
            )
            for handle, node in enumerate(nodes.values())
        ]
        created = await service.create_monitored_items(
            ua.CreateMonitoredItemsParameters(
                SubscriptionId=subscription,
                TimestampsToReturn=ua.TimestampsToReturn.Both,
                ItemsToCreate=items,
            )
        )
        problems = []
        for (role, node), item in zip(nodes.items(), created, strict=True):
            if not item.StatusCode.is_good():
                problem = f"{role} ({node.to_string()}) is {item.StatusCode.name}"
                # A channel whose spindle is unknown would be judged by another spindle's load.
                if role in WORK_FIELDS and role not in self.source.map and not _is_spindle(role):
                    self.link.notices.warn(role, f"{problem}, so it stays unknown")
                else:
                    problems.append(problem)
            elif role not in WORK_FIELDS and item.RevisedSamplingInterval > SLOWEST_PACE_S * 1e3:
                problems.append(
                    f"it samples {role} only every {item.RevisedSamplingInterval:g} ms, "
                    f"and cutwatch needs it every {LONGEST_PERIOD_S * 1e3:g} ms"
                )
        if problems:
            raise InputError("; ".join(problems))
        # Of the signals, as a server may well look at a tool's name less often.
        promised = zip(nodes, created, strict=True)
        sweep_ms = min(i.RevisedSamplingInterval for role, i in promised if role not in WORK_FIELDS)
        self.link.pace.expect(sweep_ms / 1e3, period_ms / 1e3)

    def take(self, grid: Grid, message: ua.NotificationMessage) -> None:
        for data in message.NotificationData or ():
            if isinstance(data, ua.StatusChangeNotification):
                raise ConnectionError(f"the subscription ended with {data.Status.name}")
            for item in getattr(data, "MonitoredItems", None) or ():
                self._observe(grid, self._roles[item.ClientHandle], item.Value, message.PublishTime)
        if grid.stuck.roles(time.monotonic()):
            self._give_up_clock()
        self.link.resample(grid)

    def _give_up_clock(self) -> None:
        self._clock, self._grid = min(self._clock + 1, len(CLOCKS) - 1), None
        cause = f"its {CLOCKS[self._clock - 1]} do not advance"
        self.link.notices.warn("timestamps", f"{cause}, so the {CLOCKS[self._clock]} are used")
        # Subscribing again is what brings every current value.
        raise ConnectionError(cause)

    def _observe(self, grid: Grid, role: str, data: ua.DataValue, published: datetime) -> None:
        moment, value = time_of(data, published, self._clock), value_of(data)
        if role in WORK_FIELDS:
            if _is_spindle(role) and role not in self.source.map:
                value = spindle_number(self.source, value)
            grid.change(moment, work_of(role, value))
            return
        if data.StatusCode and data.StatusCode.value & OVERFLOW == OVERFLOW:
            grid.lose(role)
        try:
            grid.observe(role, moment, math.nan if value is None else float(value))
        except (TypeError, ValueError):
            raise InputError(f"{role} is a {type(value).__name__}, not one number") from None


async def _subscribe(
    client: Client, period_ms: float, results: asyncio.Queue[ua.PublishResult]
) -> ua.CreateSubscriptionResult:
    """Keep-alives are counted in publishing intervals, which a server may make longer."""
    session = client.uaclient.session

    async def create(interval_ms: float) -> ua.CreateSubscriptionResult:
        wanted = ua.CreateSubscriptionParameters(
            RequestedPublishingInterval=interval_ms,
            RequestedLifetimeCount=math.ceil(SESSION_MS / interval_ms),
            RequestedMaxKeepAliveCount=math.ceil(KEEP_ALIVE_S * 1e3 / interval_ms),
            PublishingEnabled=True,
        )
        return await session.create_subscription(wanted, results.put_nowait)

    asked_ms = max(period_ms, SHORTEST_INTERVAL_MS)
    granted = await create(asked_ms)
    if (interval_ms := granted.RevisedPublishingInterval) > SLOWEST_PACE_S * 1e3:
        raise InputError(
            f"it publishes only every {interval_ms:g} ms, "
            f"and cutwatch needs values every {LONGEST_PERIOD_S * 1e3:g} ms"
        )
    if interval_ms > asked_ms:
        await session.delete_subscriptions([granted.SubscriptionId])
        granted = await create(interval_ms)
    return granted


def time_of(data: ua.DataValue, published: datetime, clock: int) -> float:
    """By the first of the `CLOCKS`, from this one on, that it has a time by."""
    stamps = (data.SourceTimestamp, data.ServerTimestamp, published)[clock:]
    usable = (each.timestamp() for each in stamps if each and each > _EARLIEST)
    return next(usable, None) or time.time()


def value_of(data: ua.DataValue) -> Any:
    """None unless it is Good: the two highest bits of Uncertain and Bad are not zero."""
    status = data.StatusCode.value if data.StatusCode else 0
    return data.Value.Value if data.Value and not status >> 30 else None


def _is_spindle(field: str) -> bool:
    return field in PARTS and PARTS[field].base == "spindle"


CONNECTOR = OpcUaConnector
