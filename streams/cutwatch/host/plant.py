"""Start every role, keep them running, and stop them so that nothing is lost."""

import logging
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from cutwatch.bus.addresses import announce, find_addresses, hold_home
from cutwatch.bus.kafka import Kafka
from cutwatch.bus.lag import GROUPS, Lag
from cutwatch.errors import ServerError
from cutwatch.host.embedded import embedded_kafka, embedded_redis
from cutwatch.host.handshakes import hand_over_handshakes
from cutwatch.host.leftovers import settle_leftovers, unarchived_since
from cutwatch.host.lost_signals import hand_over_lost_signals
from cutwatch.host.roles import RoleProcess
from cutwatch.jobs.recompute.publish import publish_limits
from cutwatch.settings import Settings
from cutwatch.settings.subscribers import check_secrets
from cutwatch.store.redis.cache import Cache
from cutwatch.store.sql.database import Database
from cutwatch.telemetry import clock

log = logging.getLogger(__name__)

# How often `up` rebuilds limits, so that teach-in takes effect by the next part.
RECOMPUTE_S = 0.5
# At a stop, how long a role may make no progress. One that was just restarted needs about 10 s.
DRAIN_S = 20.0
# More restarts than this within the window mean that restarting does not help.
RESTARTS, RESTART_WINDOW_S = 5, 60.0
# Short, as it adds to the time that `up` takes to start.
READY_POLL_S = 0.02


class Host:
    def __init__(self, kafka: Kafka, database: Database, roles: list[RoleProcess]) -> None:
        self.kafka = kafka
        # Once it has stopped: what was lost.
        self.losses: list[str] = []
        self._database, self._started = database, clock.now()
        self._roles = roles
        self._restarts: deque[float] = deque(maxlen=RESTARTS)

    def wait_ready(self, stop: threading.Event) -> bool:
        """Block until every consumer holds its partitions; false if stopped first."""
        while not all(role.ready.is_set() for role in self._roles):
            for role in self._roles:
                if role.process.poll() is not None:
                    raise ServerError(f"`cutwatch {role.name}` could not start")
            if stop.wait(READY_POLL_S):
                return False
        return True

    def tend(self) -> None:
        """Restart any role that has died."""
        for role in self._roles:
            if (status := role.process.poll()) is not None:
                if (
                    len(self._restarts) == RESTARTS
                    and time.monotonic() - self._restarts[0] < RESTART_WINDOW_S
                ):
                    raise ServerError(
                        f"`cutwatch {role.name}` keeps failing, so nothing is watched"
                    )
                log.warning("%s ended with status %d; starting it again", role.name, status)
                self._restarts.append(time.monotonic())
                role.stop()
                role.start()

    def stop(self) -> None:
        """Each consumer stops once it has caught up, as the embedded broker keeps nothing."""
        stuck: dict[str, str] = {}
        for role in self._roles:
            # The job's last pass needs the last cuts archived, and `process` to tell of its alarms.
            name = "process" if role.name == "recompute" else role.name
            if name not in stuck and (problem := self._drain(name)):
                stuck[name] = problem
            role.stop()
        self.losses += stuck.values()
        if self.kafka.embedded:
            self.losses += settle_leftovers(self.kafka, self._database)
            self.losses += unarchived_since(self._database, self._started)

    def _drain(self, name: str) -> str | None:
        """What is wrong, if the role does not catch up."""
        role = next((each for each in self._roles if each.name == name), None)
        if not (self.kafka.embedded and name in GROUPS and role and role.ready.is_set()):
            return None
        try:
            with Lag(self.kafka, name) as lag:
                lag.wait(patience_s=DRAIN_S if role.process.poll() is None else 0.0)
        except ServerError as error:
            return str(error)
        return None


@contextmanager
def hosted(settings: Settings) -> Iterator[Host]:
    """Run a plant for the length of the block, with embedded servers for any that are not set."""
    check_secrets(settings.webhooks, settings.mqtt, settings.home)
    with ExitStack() as stack:
        stack.enter_context(hold_home(settings))
        database = stack.enter_context(Database(settings))
        embedded = {}
        if not settings.servers.kafka:
            embedded["kafka"] = stack.enter_context(embedded_kafka())
        if not settings.servers.redis:
            embedded["redis"] = stack.enter_context(embedded_redis())
        announce(settings, embedded)
        addresses = find_addresses(settings)
        addresses.need_kafka().create_topics()
        # Before the monitor starts, so that it never meets an empty cache.
        publish_limits(database, Cache(addresses.need_redis(), settings.servers.prefix))

        if "kafka" in embedded:
            hand_over_lost_signals(database, addresses.need_kafka())
            if settings.reactions:
                hand_over_handshakes(database, addresses.need_kafka(), settings.reactions)

        roles: list[RoleProcess] = []
        host = Host(addresses.need_kafka(), database, roles)
        stack.callback(host.stop)
        # First, so that its streams have signed off when the monitor stops.
        if any(machine.adapter for machine in settings.machines.values()):
            roles.append(RoleProcess(settings, "adapter"))
        roles.append(RoleProcess(settings, "monitor"))
        roles.append(RoleProcess(settings, "recompute", "--every", str(RECOMPUTE_S)))
        if settings.reactions:
            roles.append(RoleProcess(settings, "react"))
        # Last, so that every other role's last alarm still reaches the subscribers.
        roles.append(RoleProcess(settings, "process"))
        yield host
