"""Follow one machine through an OPC UA subscription."""

import asyncio
import math
from datetime import UTC, datetime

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
# A notification costs much the same whatever it holds, so none is asked for more often.
SHORTEST_INTERVAL_MS = 20.0
# How long a server must keep changes for, should the adapter be busy.
QUEUE_S = 5.0
# The bits of a status code which say that the item's queue overflowed just before this value.
OVERFLOW = 0x480
# A server leaves a timestamp that it does not have at the year 1601.
_EARLIEST = datetime(1971, 1, 1, tzinfo=UTC)


class OpcUaConnector(Connector[OpcUaSettings]):
    """A reconnect goes on in the same stream, after a gap, as the server's clock does."""

    def __init__(self, link: Link, source: OpcUaSettings) -> None:
        super().__init__(link, source)
        self._roles: list[str] = []
        self._grid: Grid | None = None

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
        await self._subscribe(client, nodes, results)
        self.connected()
        expected = None
        while True:
            try:
                async with asyncio.timeout(SILENT_S):
                    message = (await results.get()).NotificationMessage
            except TimeoutError:
                raise ConnectionError(f"nothing has come for {SILENT_S:.0f} s") from None
            if any(
                isinstance(d, ua.DataChangeNotification) for d in message.NotificationData or ()
            ):
                # The counter wraps to 1. Subscribing again is what brings every current value.
                if expected and message.SequenceNumber not in (expected, 1):
                    raise ConnectionError("a notification went missing")
                expected = message.SequenceNumber + 1
            self.take(self._grid, message)

    async def _subscribe(
        self, client: Client, nodes: dict[str, ua.NodeId], results: asyncio.Queue[ua.PublishResult]
    ) -> None:
        period_ms, service = self.source.period_ms, client.uaclient.session
        interval_ms = max(period_ms, SHORTEST_INTERVAL_MS)
        wanted = ua.CreateSubscriptionParameters(
            RequestedPublishingInterval=interval_ms,
            RequestedLifetimeCount=math.ceil(SESSION_MS / interval_ms),
            RequestedMaxKeepAliveCount=math.ceil(KEEP_ALIVE_S * 1e3 / interval_ms),
            PublishingEnabled=True,
        )
        granted = await service.create_subscription(wanted, results.put_nowait)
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
                SubscriptionId=granted.SubscriptionId,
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

    def take(self, grid: Grid, message: ua.NotificationMessage) -> None:
        for data in message.NotificationData or ():
            if isinstance(data, ua.StatusChangeNotification):
                raise ConnectionError(f"the subscription ended with {data.Status.name}")
            for item in getattr(data, "MonitoredItems", None) or ():
                self._observe(grid, self._roles[item.ClientHandle], item.Value, message.PublishTime)
        self.link.resample(grid)

    def _observe(self, grid: Grid, role: str, data: ua.DataValue, published: datetime) -> None:
        stamps = (data.SourceTimestamp, data.ServerTimestamp)
        time = next((each for each in stamps if each and each > _EARLIEST), published).timestamp()
        status = data.StatusCode.value if data.StatusCode else 0
        # The two highest bits are zero for Good, and not for Uncertain or Bad.
        value = data.Value.Value if data.Value and not status >> 30 else None
        if role in WORK_FIELDS:
            if _is_spindle(role) and role not in self.source.map:
                value = spindle_number(self.source, value)
            grid.change(time, work_of(role, value))
            return
        if status & OVERFLOW == OVERFLOW:
            grid.lose(role)
        try:
            grid.observe(role, time, math.nan if value is None else float(value))
        except (TypeError, ValueError):
            raise InputError(f"{role} is a {type(value).__name__}, not one number") from None


def _is_spindle(field: str) -> bool:
    return field in PARTS and PARTS[field].base == "spindle"


CONNECTOR = OpcUaConnector
