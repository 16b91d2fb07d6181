"""The Faust app, which carries everything that happens once a cut or once an alarm."""

import asyncio
import logging
import tempfile
import threading
from collections.abc import Callable
from functools import partial
from typing import Any

import faust

from cutwatch.bus.kafka import Kafka
from cutwatch.bus.sender import Sender
from cutwatch.cutter.waveform import Waveform
from cutwatch.errors import ServerError
from cutwatch.ledger.stretches import Round
from cutwatch.model.alarm import Alarm
from cutwatch.model.cut import Cut
from cutwatch.model.reactions import ReactionStep
from cutwatch.model.samples import CutSamples, PackedSamples
from cutwatch.processors.agents.alarms import archive_alarm
from cutwatch.processors.agents.batching import QUEUE_SIZE, BatchAgent, lags, settled
from cutwatch.processors.agents.consumer import EMBEDDED_CLIENT_ID, install_consumer
from cutwatch.processors.agents.cut_ages import CutAges
from cutwatch.processors.agents.cuts import take_cuts
from cutwatch.processors.agents.cutter import CutterAgent
from cutwatch.processors.agents.disk_guard import DiskGuard
from cutwatch.processors.agents.ledger import LedgerKeeper
from cutwatch.processors.agents.reactions import archive_steps
from cutwatch.settings.security import KafkaAccess
from cutwatch.store.sql.database import Database
from cutwatch.telemetry import metrics
from cutwatch.telemetry.health import HEALTH
from cutwatch.telemetry.repeats import Repeats

log = logging.getLogger(__name__)
for _name in ("aiokafka", "aiokafka.consumer.fetcher", "aiokafka.consumer.group_coordinator"):
    logging.getLogger(_name).addFilter(Repeats())

# A dead worker's partitions move after this: the least that brokers usually allow.
SESSION_S, HEARTBEAT_S = 6.0, 1.0
# With the embedded broker, a replay and a stop wait for the commits, so they come sooner.
COMMIT_S, EMBEDDED_COMMIT_S = 1.0, 0.2
# How soon readiness is noticed, and after that a crash or a rebalance.
STARTING_POLL_S, POLL_S = 0.05, 1.0
# How often cutters are checked for waveforms that have stopped.
SILENCE_CHECK_S = 10.0
# The most records of each topic that one transaction stores.
MOST_CUT_EVENTS = 500
MOST_ROUNDS = 100
MOST_STEPS = 100
# Few, as no alarm of a transaction is passed on until all of them are stored.
MOST_ALARMS = 50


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
        metrics.reading({metrics.LAG: lags, metrics.MESSAGES: settled.copy}),
    ):
        asyncio.run(_serve(kafka, database, folder, stop, on_ready, on_alarm))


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
        broker_client_id=EMBEDDED_CLIENT_ID if kafka.embedded else kafka.prefix,
        store="memory://",
        datadir=folder,
        web_enabled=False,
        topic_allow_declare=False,
        topic_disable_leader=True,
        consumer_auto_offset_reset="earliest",
        broker_session_timeout=SESSION_S,
        broker_heartbeat_interval=HEARTBEAT_S,
        broker_commit_interval=EMBEDDED_COMMIT_S if kafka.embedded else COMMIT_S,
        stream_buffer_maxsize=QUEUE_SIZE,
        stream_recovery_delay=0.0,
        stream_wait_empty=False,
    )
    install_consumer(app)
    sender = Sender(kafka)

    def raise_alarm(alarm: Alarm) -> None:
        sender.publish(alarm)
        sender.flush()

    take_alarms = partial(archive_alarm, database, on_stored=on_alarm)
    classify, ages = CutterAgent(database, raise_alarm), CutAges()
    take = partial(take_cuts, database, lambda warning: raise_alarm(ages.dated(warning)))
    guarded = DiskGuard(database, take, may_wait=not kafka.embedded)
    kinds = (Cut, PackedSamples, CutSamples)
    BatchAgent(kafka.name("cuts"), kinds, guarded, MOST_CUT_EVENTS, sender, ages.note).add_to(app)
    BatchAgent(kafka.name("waveforms"), (Waveform,), classify, 1, sender).add_to(app)
    BatchAgent(kafka.name("alarms"), (Alarm,), take_alarms, MOST_ALARMS, sender).add_to(app)
    take_steps = partial(archive_steps, database)
    BatchAgent(kafka.name("reactions"), (ReactionStep,), take_steps, MOST_STEPS, sender).add_to(app)
    ending = threading.Event()
    keeper = LedgerKeeper(kafka, database, ending, on_alarm)
    BatchAgent(kafka.name("ledger"), (Round,), keeper.take, MOST_ROUNDS, sender).add_to(app)
    threading.Thread(target=keeper.watch_monitors, name="absent monitors", daemon=True).start()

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
            await asyncio.to_thread(stop.wait, POLL_S if ready else STARTING_POLL_S)
    finally:
        ending.set()
        listening.cancel()
        starting.cancel()
        await app.stop()


async def _notice_silence(app: Any, agent: CutterAgent) -> None:
    listened_s = 0.0
    while True:
        await asyncio.sleep(SILENCE_CHECK_S)
        # Waveforms that wait in Kafka have not stopped.
        if app.rebalancing or lags()["waveforms"] > SILENCE_CHECK_S:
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
        password=access.read_password(),
        mechanism=access.mechanism,
        ssl_context=context,
    )
