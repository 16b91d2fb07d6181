"""Every metric, in one list. docs/operations.md and the alert rules are tested against it.

No metric is updated for each sample: what changes that often is read when it is scraped.
"""

import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager

from prometheus_client import CollectorRegistry, Counter, Histogram, Metric, ProcessCollector
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from cutwatch.errors import ServerError
from cutwatch.telemetry.health import HEALTH

log = logging.getLogger(__name__)

REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)
LATENCY_BUCKETS_S = (0.001, 0.002, 0.004, 0.008, 0.016, 0.032, 0.064, 0.125, 0.25, 0.5, 1, 5, 30)

# One number, or one for each value of the metric's label.
Values = float | Mapping[str, float]


class Reading(Collector):
    """A metric that is read from its source at each scrape, and absent while it has none."""

    def __init__(self, name: str, meaning: str, label: str | None = None, server: str = "") -> None:
        """While its `server` is down it is not asked, as the wait would outlast the scrape."""
        self.name, self._meaning, self._label, self._server = name, meaning, label, server
        self.source: Callable[[], Values] | None = None
        REGISTRY.register(self)

    def describe(self) -> list[GaugeMetricFamily | CounterMetricFamily]:
        family = CounterMetricFamily if self.name.endswith("_total") else GaugeMetricFamily
        return [family(self.name, self._meaning, labels=[self._label] if self._label else [])]

    def collect(self) -> Iterator[Metric]:
        if (source := self.source) is None or not HEALTH.servers.get(self._server, True):
            return
        try:
            values = source()
        except ServerError as error:
            # The scrape must go on, as its other metrics report the outage.
            log.debug("%s is unknown: %s", self.name, error)
            return
        [family] = self.describe()
        if isinstance(values, Mapping):
            for label, value in values.items():
                family.add_metric([label], value)
        else:
            family.add_metric([], values)
        yield family


@contextmanager
def reading(sources: Mapping[Reading, Callable[[], Values]]) -> Iterator[None]:
    """Read these for the length of the block. Each is called from the scraping thread."""
    for metric, source in sources.items():
        metric.source = source
    try:
        yield
    finally:
        for metric in sources:
            metric.source = None


def _counter(name: str, meaning: str, *labels: str) -> Counter:
    return Counter(name, meaning, labels, registry=REGISTRY)


# Every role.
READY = Reading("cutwatch_ready", "1 while the role does its work, as /readyz says.", "role")
SERVER_UP = Reading("cutwatch_server_up", "1 while the role can use this server.", "server")
ALARMS = _counter("cutwatch_alarms_total", "Alarms published.", "category", "kind", "severity")
DEAD_LETTERS = _counter("cutwatch_dead_letters_total", "Messages that were set aside as unusable.")

# `monitor` and `process`.
LAG = Reading("cutwatch_lag_seconds", "The age of the message in hand; 0 with none.", "topic")
MESSAGES = Reading("cutwatch_messages_total", "Messages taken in.", "topic")

# `monitor`.
PARTITIONS = Reading("cutwatch_partitions", "Partitions of the samples topic that it holds.")
MACHINES = Reading("cutwatch_machines", "Its machines, by whether they are watched.", "state")
MACHINE_SILENT = Reading("cutwatch_machine_silent", "1 for each with no usable sample.", "machine")
MACHINE_UNMONITORED = Reading(
    "cutwatch_machine_unmonitored", "1 for each whose last cut could not be judged.", "machine"
)
CUTS = _counter("cutwatch_cuts_total", "Cuts that have ended.", "verdict")
ALARM_LATENCY = Histogram(
    "cutwatch_alarm_latency_seconds",
    "From the adapter's sending of a sample to the monitor's sending of its alarm.",
    buckets=LATENCY_BUCKETS_S,
    registry=REGISTRY,
)

# `process`.
DELIVERIES = Reading(
    "cutwatch_deliveries_waiting", "Events not yet taken.", "subscriber", "database"
)
OPEN_ALARMS = Reading(
    "cutwatch_unanswered_alarms", "Alarms that wait for a person.", "severity", "database"
)
DISK_ROOM = Reading("cutwatch_disk_room_bytes", "What a SQLite archive can still grow by.")
DISK_SHORTAGE = Reading(
    "cutwatch_disk_shortage", "0 none, 1 room is low, 2 samples are left out, 3 cuts are too."
)

# `recompute`.
STALE_OPERATIONS = Reading(
    "cutwatch_stale_operations", "Operations whose limits are out of date.", server="database"
)
PRUNED = _counter("cutwatch_pruned_rows_total", "Rows that retention has removed.", "table")

# `react`.
REACT_ACTING = Reading("cutwatch_react_acting", "1 for the worker that acts, 0 for a standby.")
PLC_UP = Reading("cutwatch_plc_up", "1 while an armed machine's PLC answers.", "machine")
PLC_HEARTBEAT = Reading("cutwatch_plc_heartbeat", "1 while its heartbeat runs.", "machine")
REACTIONS_HELD = Reading("cutwatch_reactions_held", "Reactions that wait for a reset.", "machine")
REACTION_STEPS = _counter("cutwatch_reaction_steps_total", "Steps of reactions.", "kind")
REACTION_LATENCY = Histogram(
    "cutwatch_reaction_latency_seconds",
    "From the adapter's sending of a sample to the PLC's answer to the last write.",
    buckets=LATENCY_BUCKETS_S,
    registry=REGISTRY,
)

# `adapter`.
ADAPTER_SAMPLES = Reading("cutwatch_adapter_samples_total", "Samples published.", "machine")
ADAPTER_GAPS = Reading("cutwatch_adapter_gaps_total", "Gaps in a source's samples.", "machine")
ADAPTER_BUFFER = Reading("cutwatch_adapter_buffer_ratio", "How full the buffer for Kafka is.")
