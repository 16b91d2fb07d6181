"""Run the configured adapters of many machines in one event loop, over one producer."""

import asyncio
import fcntl
import logging
import threading
from collections import defaultdict
from collections.abc import Callable, Coroutine, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from cutwatch.adapters.folder.connector import Publish, Watched
from cutwatch.adapters.mqtt.connector import Broker, Subscriber, broker_of
from cutwatch.adapters.mtconnect.connector import AgentClient
from cutwatch.adapters.publishing.link import Link
from cutwatch.adapters.publishing.outbox import Nowhere, Outbox
from cutwatch.adapters.replay import replay
from cutwatch.bus.kafka import Kafka
from cutwatch.errors import InputError, ServerError
from cutwatch.model.names import derive_id
from cutwatch.model.recording import Stream
from cutwatch.settings import FILE_NAME, Settings
from cutwatch.settings.adapters import Adapter, Folder, MqttSource, MTConnect, Server
from cutwatch.telemetry import metrics
from cutwatch.telemetry.health import HEALTH
from cutwatch.traces.files import about

TEND_S = 0.1
DRAIN_S = 10.0
LOCK = Path("adapters/machines.lock")


def configured(settings: Settings, names: Sequence[str] = ()) -> dict[str, Adapter]:
    """The adapters of these machines, or of all. Raises InputError if there are none."""
    found = {name: own.adapter for name, own in settings.machines.items() if own.adapter}
    for name in names or ([] if found else ["NAME"]):
        if name not in found:
            raise InputError(
                f"{settings.home / FILE_NAME}: there is no [machines.{name}.adapter]; "
                "`cutwatch simulate` prints one to try"
            )
    return {name: found[name] for name in names} or found


def run_adapters(
    settings: Settings,
    sources: Mapping[str, Adapter],
    kafka: Kafka,
    stop: threading.Event,
    on_ready: Callable[[], None] = lambda: None,
    *,
    announce_stop: bool = True,
) -> list[Link]:
    """Until stopped; then every stream signs off. Raises ServerError if samples are left over."""
    outbox = Outbox(kafka, settings.adapters.buffer_samples)
    links = _links(settings, sources, outbox)
    filed = dict.fromkeys(sources, 0)

    def publish(stream: Stream) -> bool:
        replay(kafka.current() or kafka, {stream.machine: [stream]}, 0, stop)
        filed[stream.machine] += len(stream.trace)
        return not stop.is_set()

    readings: dict[metrics.Reading, Callable[[], metrics.Values]] = {
        metrics.ADAPTER_SAMPLES: lambda: {k.machine: k.samples + filed[k.machine] for k in links},
        metrics.ADAPTER_GAPS: lambda: {link.machine: link.gaps for link in links},
        metrics.ADAPTER_BUFFER: outbox.fullness,
    }
    with _claimed(settings.home, sources), metrics.reading(readings):
        outbox.connect("samples", "alarms")
        on_ready()
        asyncio.run(_serve(settings, sources, links, outbox, publish, stop))
        for link in links:
            if link.context and announce_stop:
                stopped = "not watched: its adapter was stopped"
                link.notices.publish("adapter_stopped", stopped, severity="info")
            link.close()
        if not outbox.delivered(DRAIN_S):
            raise ServerError(f"Kafka at {kafka.bootstrap} is away: the buffered samples are lost")
    return links


def try_adapters(
    settings: Settings, sources: Mapping[str, Adapter], stop: threading.Event
) -> list[Link]:
    """Listen until stopped, and publish nothing. A folder's files stay to be taken."""
    outbox = Nowhere()
    links = _links(settings, sources, outbox)
    by_name = {link.machine: link for link in links}

    def count(stream: Stream) -> bool:
        by_name[stream.machine].samples += len(stream.trace)
        return False

    asyncio.run(_serve(settings, sources, links, outbox, count, stop))
    return links


def _links(settings: Settings, sources: Mapping[str, Adapter], outbox: Outbox) -> list[Link]:
    links = []
    for name, source in sources.items():
        try:
            if isinstance(source, Server):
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
    settings: Settings,
    sources: Mapping[str, Adapter],
    links: Sequence[Link],
    outbox: Outbox,
    publish: Publish,
    stop: threading.Event,
) -> None:
    trial = isinstance(outbox, Nowhere)
    tasks = list(map(asyncio.create_task, _readers(settings, sources, links, publish, trial)))
    try:
        while not stop.is_set():
            for link in links:
                link.beat()
            outbox.delivered(0)
            HEALTH.beat()
            await asyncio.sleep(TEND_S)
    finally:
        stop.set()
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks, timeout=DRAIN_S / 2)


def _readers(
    settings: Settings,
    sources: Mapping[str, Adapter],
    links: Sequence[Link],
    publish: Publish,
    trial: bool,
) -> Iterator[Coroutine[Any, Any, None]]:
    brokers, turn = defaultdict(list), asyncio.Lock()
    agents = sum(isinstance(source, MTConnect) for source in sources.values())
    for link, source in zip(links, sources.values(), strict=True):
        if isinstance(source, Folder):
            yield Watched(link, source, settings, turn, publish, trial=trial).run()
            continue
        link.expect()
        if isinstance(source, MqttSource):
            brokers[broker_of(source)].append(Subscriber(link, source))
        elif isinstance(source, MTConnect):
            yield AgentClient(link, source, settings.home, agents).run()
        else:
            # Imported here: the library takes a second and 50 MB to load.
            from cutwatch.adapters.opcua.connector import NodeSubscription

            # It logs a traceback for every lost connection, which the link reports in a line.
            logging.getLogger("asyncua").setLevel(logging.CRITICAL)
            yield NodeSubscription(link, source, settings.home).run()
    for subscribers in brokers.values():
        yield Broker(subscribers, settings.home).run()
