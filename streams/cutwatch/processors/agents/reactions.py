"""What passes between SQL and `react`, which never asks the database itself."""

import logging
import threading
from collections.abc import Collection, Iterator
from contextlib import contextmanager

from cutwatch.alarms.life_cycle import SYSTEM
from cutwatch.bus.codec import encode
from cutwatch.bus.kafka import ONLY_PARTITION, Kafka
from cutwatch.bus.sender import Sender
from cutwatch.errors import ServerError
from cutwatch.model.names import check_name
from cutwatch.model.reactions import Directives, ReactionStep
from cutwatch.reactions.wording import describe_step
from cutwatch.store.sql.alarms import alarm_actions
from cutwatch.store.sql.database import Database
from cutwatch.store.sql.reactions import standing, steps
from cutwatch.telemetry.retry import Backoff, restarting

log = logging.getLogger(__name__)

# How soon an override or a cleared alarm is passed on, and a reset acknowledges its alarm.
LOOK_S = 0.25
SERVER_AWAY = Backoff(1.0, 5.0)


def archive_steps(database: Database, *arrived: ReactionStep) -> None:
    for step in arrived:
        check_name("machine", step.machine)
    with database.write() as connection:
        steps.add_all(connection, arrived)


def acknowledge_resets(database: Database) -> None:
    """A reset at the machine says that someone there has seen the alarm."""
    with database.read() as connection:
        resets = standing.unanswered_resets(connection)
    for step in resets:
        with database.write() as connection:
            if steps.close(connection, steps.column.id == step.id, steps.column.open):
                alarm, why = step.reaction.alarm, describe_step(step)
                alarm_actions.acknowledge(connection, alarm, who=SYSTEM, why=why, now=step.time)


class DirectiveSender:
    """Sends a machine's directives whenever they differ from those that it sent last."""

    def __init__(self, kafka: Kafka, database: Database, machines: Collection[str]) -> None:
        self._database, self._machines = database, machines
        self._sender = Sender(kafka)
        self._sent: dict[str, Directives] = {}

    def send_changes(self) -> None:
        with self._database.read() as connection:
            every = standing.directives_of(connection, self._machines)
        for directives in every:
            if self._sent.get(directives.machine) != directives:
                value = encode(directives)
                self._sender.send("directives", directives.machine, [value], ONLY_PARTITION)
                self._sent[directives.machine] = directives
        self._sender.flush()


@contextmanager
def directing(kafka: Kafka, database: Database, machines: Collection[str]) -> Iterator[None]:
    """Keep `react` and the alarms of these machines in step, for the length of the block."""
    stop = threading.Event()

    def report(error: Exception) -> None:
        # The agents already log a server that is down.
        if not isinstance(error, ServerError):
            log.error("internal error while directing reactions", exc_info=error)

    @restarting(SERVER_AWAY, report, stop=stop)
    def direct() -> None:
        sender = DirectiveSender(kafka, database, machines)
        while True:
            stopping = stop.wait(LOOK_S)
            acknowledge_resets(database)
            if stopping:
                return
            sender.send_changes()

    thread = threading.Thread(target=direct, name="directives", daemon=True)
    if machines:
        thread.start()
    try:
        yield
    finally:
        stop.set()
        if machines:
            thread.join(SERVER_AWAY.first_s)
