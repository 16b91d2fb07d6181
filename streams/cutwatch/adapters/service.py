"""Run the configured adapters of many machines in one event loop, over one producer."""

import asyncio
import fcntl
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from cutwatch.adapters.connector import connector_of
from cutwatch.adapters.publishing.link import Link
from cutwatch.adapters.publishing.outbox import Nowhere, Outbox
from cutwatch.bus.frame_writer import warm_up
from cutwatch.bus.kafka import Kafka
from cutwatch.errors import InputError, ServerError
from cutwatch.model.names import derive_id
from cutwatch.settings import FILE_NAME, Settings
from cutwatch.settings.adapters import SourceSettings
from cutwatch.settings.secrets import Login
from cutwatch.telemetry import metrics
from cutwatch.telemetry.health import HEALTH
from cutwatch.telemetry.promptness import collect_seldom
from cutwatch.traces.files import about

# How often heartbeats that are due go out, and refusals by Kafka are noticed.
BEAT_S = 0.25
# How long a stop waits for Kafka to take the buffer.
DRAIN_S = 10.0
LOCK = Path("adapters/machines.lock")


def configured(settings: Settings, names: Sequence[str] = ()) -> dict[str, SourceSettings]:
    """The adapters of these machines, or of all. Raises InputError if there are none."""
    found = {name: own.adapter for name, own in settings.machines.items() if own.adapter}
    for name in names or ([] if found else ["NAME"]):
        if name not in found:
            raise InputError(
                f"{settings.home / FILE_NAME}: there is no [machines.{name}.adapter]; "
                "`cutwatch connect URL` writes one, and `cutwatch simulate` serves a control to try"
            )
    return {name: found[name] for name in names} or found


def run_adapters(
    settings: Settings,
    sources: Mapping[str, SourceSettings],
    kafka: Kafka,
    stop: threading.Event,
    on_ready: Callable[[], None] = lambda: None,
    *,
    announce_stop: bool = True,
) -> list[Link]:
    """Until stopped; then every stream signs off. Raises ServerError if samples are left over."""
    outbox = Outbox(kafka, settings.adapters.buffer_samples, stop)
    links = _links(settings, sources, outbox)
    readings: dict[metrics.Reading, Callable[[], metrics.Values]] = {
        metrics.ADAPTER_SAMPLES: lambda: {link.machine: link.samples for link in links},
        metrics.ADAPTER_GAPS: lambda: {link.machine: link.gaps for link in links},
        metrics.ADAPTER_BUFFER: outbox.fullness,
    }
    with _claimed(settings.home, sources), metrics.reading(readings):
        warm_up()
        outbox.connect("samples", "alarms")
        collect_seldom()
        on_ready()
        asyncio.run(_serve(sources, links, outbox, stop))
        for link in links:
            if link.context and announce_stop:
                stopped = "not watched: its adapter was stopped"
                link.notices.publish("adapter_stopped", stopped, severity="info")
            link.close()
        if not outbox.delivered(DRAIN_S):
            raise ServerError(f"Kafka at {kafka.bootstrap} is away: the buffered samples are lost")
    return links


def try_adapters(
    settings: Settings, sources: Mapping[str, SourceSettings], stop: threading.Event
) -> list[Link]:
    """Listen until stopped, and publish nothing. A folder's files stay to be taken."""
    outbox = Nowhere()
    links = _links(settings, sources, outbox)
    asyncio.run(_serve(sources, links, outbox, stop))
    return links


def _links(settings: Settings, sources: Mapping[str, SourceSettings], outbox: Outbox) -> list[Link]:
    links = []
    for name, source in sources.items():
        try:
            if isinstance(source, Login):
                source.read_password(settings.home)
            links.append(Link(outbox, name, source, settings))
        except InputError as error:
            place = f"{settings.home / FILE_NAME}: machines.{name}.adapter"
            raise InputError(f"{place}: {error}") from None
    return links


@contextmanager
def _claimed(home: Path, machines: Iterable[str]) -> Iterator[None]:
    """Two adapters for one machine would keep resetting each other's stream."""
    with about(home / LOCK):
        (home / LOCK).parent.mkdir(parents=True, exist_ok=True)
        file = (home / LOCK).open("ab")
    with file:
        for machine in machines:
            try:
                # One byte of the file stands for each machine.
                fcntl.lockf(
                    file, fcntl.LOCK_EX | fcntl.LOCK_NB, 1, int(derive_id(machine)[:14], 16)
                )
            except (BlockingIOError, PermissionError):
                raise InputError(
                    f"{home}: an adapter for {machine!r} is already running, perhaps under `up`"
                ) from None
        yield


async def _serve(
    sources: Mapping[str, SourceSettings],
    links: Sequence[Link],
    outbox: Outbox,
    stop: threading.Event,
) -> None:
    by_protocol = defaultdict(list)
    for link in links:
        source = sources[link.machine]
        by_protocol[source.protocol].append((link, source))
        if source.is_live:
            link.expect()
    tasks = [
        asyncio.create_task(connector.keep_reading())
        for protocol, machines in by_protocol.items()
        for connector in connector_of(protocol).for_machines(machines)
    ]
    try:
        while not stop.is_set():
            with outbox.together():
                for link in links:
                    link.beat()
            outbox.delivered(0)
            HEALTH.beat()
            await asyncio.sleep(BEAT_S)
    finally:
        stop.set()
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks, timeout=DRAIN_S / 2)
