"""Keep the ledger from the monitors' rounds, and notice when those stop coming."""

import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

from confluent_kafka import KafkaException

from cutwatch.bus.kafka import Kafka
from cutwatch.bus.lag import Lag
from cutwatch.errors import ServerError
from cutwatch.ledger.stretches import Round
from cutwatch.model.names import check_name
from cutwatch.processors.agents.gathering import GATHER_S
from cutwatch.store.sql.database import Database
from cutwatch.store.sql.ledger import ledger_entries, ledger_heads
from cutwatch.telemetry.clock import now

log = logging.getLogger(__name__)

# A round waits for its cuts to be archived. That usually takes a moment, so SQL is asked this
# often. After this long, Kafka is asked too whether they can still come.
RECHECK_S, ASK_KAFKA_S = 0.2, GATHER_S + 1.0
# How often overdue monitors are looked for.
ABSENCE_CHECK_S = 2.0


@dataclass(frozen=True)
class LedgerKeeper:
    kafka: Kafka
    database: Database
    stop: threading.Event
    on_alarm: Callable[[], None]

    def take(self, *rounds: Round) -> None:
        """Blocks until each cut and alarm that they name is archived, or never will be."""
        stretches = [stretch for each in rounds for stretch in each.stretches]
        for part in {part for each in stretches for part in (each.first_part, each.last_part)}:
            check_name("part", part or "none")
        for machine in {each.machine for each in stretches}:
            check_name("machine", machine)
        missing = self._never_archived(
            {x for each in stretches for x in ledger_entries.ids_of(each)}
        )
        with self.database.write() as connection:
            raised = ledger_entries.add_rounds(connection, rounds, missing, now())
        if raised:
            self.on_alarm()

    def watch_monitors(self) -> None:
        """Until stopped, report each partition whose monitor has not been heard for too long."""
        listening_since = time.monotonic()
        while not self.stop.wait(ABSENCE_CHECK_S):
            try:
                if not self._report_absent(listening_since):
                    listening_since = time.monotonic()
            except Exception as error:
                # A server that is down is logged by the agents already.
                if not isinstance(error, ServerError | KafkaException):
                    log.exception("internal error while looking for absent monitors")
                listening_since = time.monotonic()

    def _report_absent(self, listening_since: float) -> bool:
        """False if Kafka was slow to answer: then the monitors may not have reached it either."""
        with self.database.read() as connection:
            rounds = ledger_heads.rounds(connection)
        rounds.pop(None, None)
        absent = [each for each in rounds.values() if each.is_newly_missed(now())]
        if not absent:
            return True
        asked = time.monotonic()
        with Lag(self.kafka, "process", ("ledger",)) as lag:
            spans = lag.spans()
            if time.monotonic() - asked > ABSENCE_CHECK_S:
                return False
            # The overdue rounds may only be waiting in Kafka, so let the agent catch up first.
            while lag.behind(spans):
                self._pause(RECHECK_S)
        if asked - listening_since >= ledger_heads.OVERDUE.total_seconds():
            for each in absent:
                with self.database.write() as connection:
                    ledger_entries.report_absence(connection, each, now())
            self.on_alarm()
        return True

    def _never_archived(self, ids: set[str]) -> set[str]:
        """They reached Kafka before their round, so any that a caught-up archive lacks are lost."""
        deadline = time.monotonic() + ASK_KAFKA_S
        while (ids := self._unarchived(ids)) and time.monotonic() < deadline:
            self._pause(RECHECK_S)
        if not ids:
            return ids
        try:
            with Lag(self.kafka, "process", ("cuts", "alarms")) as lag:
                spans = lag.spans()
                while ids and lag.behind(spans):
                    self._pause(RECHECK_S)
                    ids = self._unarchived(ids)
        except KafkaException as error:
            raise ServerError(f"Kafka: {error.args[0].str()}") from None
        return self._unarchived(ids)

    def _unarchived(self, ids: set[str]) -> set[str]:
        if not ids:
            return ids
        with self.database.read() as connection:
            return ledger_entries.unarchived(connection, ids)

    def _pause(self, seconds: float) -> None:
        if self.stop.wait(seconds):
            raise ServerError("the ledger was still waiting for the archive")
