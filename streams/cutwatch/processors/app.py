"""The Faust app, which carries everything that happens once a cut or once an alarm."""

import asyncio
import logging
import tempfile
import threading
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable
from functools import partial
from typing import Any

import faust

from cutwatch.bus.codec import MessageError, decode
from cutwatch.bus.kafka import Kafka
from cutwatch.bus.sender import Sender
from cutwatch.cutter.waveform import Waveform
from cutwatch.errors import ServerError
from cutwatch.method.records import Alarm, Cut, CutSamples, Event
from cutwatch.processors.alarms import archive_alarm
from cutwatch.processors.archive import archive
from cutwatch.processors.cutter import CutterAgent
from cutwatch.processors.quick_fetch import QuickConsumer
from cutwatch.processors.wear import follow_wear
from cutwatch.settings.security import KafkaAccess
from cutwatch.store.database import Database
from cutwatch.telemetry import metrics
from cutwatch.telemetry.health import HEALTH
from cutwatch.telemetry.repeats import Repeats

log = logging.getLogger(__name__)
for _name in ("aiokafka", "aiokafka.consumer.fetcher", "aiokafka.consumer.group_coordinator"):
    logging.getLogger(_name).addFilter(Repeats())

RETRY_S = (0.2, 5.0)
SILENCE_CHECK_S = 10.0

# By topic: the messages settled, and when the one in hand was sent.
_settled: Counter[str] = Counter()
_in_hand: dict[str, float | None] = {}


def run_app(
    kafka: Kafka,
    database: Database,
    stop: threading.Event,
    on_ready: Callable[[], None],
    on_alarm: Callable[[], None] = lambda: None,
) -> None:
    """Run until stopped. `on_ready` is called once the app holds its partitions."""
    with (
        tempfile.TemporaryDirectory(prefix="cutwatch-faust-") as folder,
        metrics.reading({metrics.LAG: _lags, metrics.MESSAGES: _settled.copy}),
    ):
        asyncio.run(_serve(kafka, database, folder, stop, on_ready, on_alarm))


def _lags() -> dict[str, float]:
    now = time.time()
    return {topic: max(now - (sent or now), 0.0) for topic, sent in _in_hand.copy().items()}


async def _serve(
    kafka: Kafka,
    database: Database,
    folder: str,
    stop: threading.Event,
    on_ready: Callable[[], None],
    on_alarm: Callable[[], None],
) -> None:
    app: Any = faust.App(
        kafka.name("process"),
        broker=[f"kafka://{server.strip()}" for server in kafka.bootstrap.split(",")],
        broker_credentials=_credentials(kafka.access),
        store="memory://",
        datadir=folder,
        web_enabled=False,
        topic_allow_declare=False,
        topic_disable_leader=True,
        consumer_auto_offset_reset="earliest",
        broker_session_timeout=6.0,
        broker_heartbeat_interval=1.0,
        broker_commit_interval=0.2 if kafka.embedded else 1.0,
        stream_buffer_maxsize=256,
        stream_recovery_delay=0.0,
        stream_wait_empty=False,
    )
    if kafka.embedded:
        app.transport.Consumer = QuickConsumer
    sender = Sender(kafka)

    def raise_alarm(alarm: Alarm) -> None:
        sender.publish(alarm)
        sender.flush()

    def take_cut(event: Cut | CutSamples) -> None:
        # The trend comes second, as it needs the operation that the archive names.
        archive(database, event)
        if isinstance(event, Cut):
            follow_wear(database, raise_alarm, event)

    _add_agent(app, kafka.name("cuts"), (Cut, CutSamples), take_cut, sender)
    classify = CutterAgent(database, raise_alarm)
    _add_agent(app, kafka.name("waveforms"), (Waveform,), classify, sender)
    store_alarm = partial(archive_alarm, database, on_stored=on_alarm)
    _add_agent(app, kafka.name("alarms"), (Alarm,), store_alarm, sender)

    starting = asyncio.ensure_future(app.start())
    listening = asyncio.ensure_future(_notice_silence(app, classify))
    ready = False
    try:
        while not stop.is_set():
            if app.crashed or app.should_stop or (starting.done() and starting.exception()):
                raise ServerError(
                    f"the Faust app stopped: {app.crash_reason or starting.exception()!r}"
                )
            if not ready and starting.done() and not app.rebalancing:
                ready = True
                on_ready()
            HEALTH.report("group", "its partitions are moving" if app.rebalancing else None)
            HEALTH.beat()
            await asyncio.sleep(0.05)
    finally:
        listening.cancel()
        starting.cancel()
        await app.stop()


async def _notice_silence(app: Any, agent: CutterAgent) -> None:
    listened_s = 0.0
    while True:
        await asyncio.sleep(SILENCE_CHECK_S)
        # Waveforms that wait in Kafka have not stopped.
        if app.rebalancing or _lags()["waveforms"] > SILENCE_CHECK_S:
            continue
        listened_s += SILENCE_CHECK_S
        try:
            await asyncio.to_thread(agent.notice_silence, listened_s)
        except ServerError as error:
            log.warning("%s; trying again in %g s", error, SILENCE_CHECK_S)
        except Exception:
            log.exception("internal error while looking for silent cutters")


def _credentials(access: KafkaAccess) -> Any:
    context = access.tls_context() if access.uses_tls else None
    if not access.username:
        return context and faust.SSLCredentials(context)
    return faust.SASLCredentials(
        username=access.username,
        password=access.find_password(),
        mechanism=access.mechanism,
        ssl_context=context,
    )


def _add_agent(
    app: Any,
    topic: str,
    kinds: tuple[type[Event | Waveform], ...],
    handle: Callable[[Any], None],
    sender: Sender,
) -> None:
    """Hand each event to `handle`, in order, and acknowledge it only once that has succeeded.

    Faust acknowledges an event whose body raised, and commits past one that was skipped. So no
    exception may leave the loop: a server's is waited out, and any other makes a dead letter.
    """

    label = topic.rpartition(".")[2]
    _settled[label], _in_hand[label] = 0, None

    def settle(message: Any) -> None:
        try:
            handle(decode(message.value, *kinds))
        except ServerError:
            raise
        except Exception as error:
            cause = str(error) if isinstance(error, MessageError) else f"not stored: {error!r}"
            place = (message.topic, message.partition, message.offset)
            log.warning("dead letter from %s [%d] at %d: %s", *place, cause[:300])
            sender.reject(*place, message.key, message.value, cause)
            sender.flush()

    async def agent(stream: Any) -> AsyncIterator[None]:
        async for event in stream.noack().events():
            wait, longest = RETRY_S
            _in_hand[label] = event.message.timestamp
            while True:
                try:
                    await asyncio.to_thread(settle, event.message)
                    break
                except ServerError as error:
                    log.warning("%s; trying again in %g s", error, wait)
                    HEALTH.report(topic, f"it cannot store {label}")
                    await asyncio.sleep(wait)
                    wait = min(2 * wait, longest)
            HEALTH.report(topic, None)
            _settled[label] += 1
            _in_hand[label] = None
            await stream.ack(event)
            yield None

    app.agent(app.topic(topic, key_serializer="raw", value_serializer="raw"), name=topic)(agent)
