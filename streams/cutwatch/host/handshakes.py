"""Give a new embedded broker what `react` had left in the last one."""

from collections.abc import Collection

import sqlalchemy as sa

from cutwatch.bus.codec import encode
from cutwatch.bus.kafka import ONLY_PARTITION, Kafka
from cutwatch.bus.sender import Sender
from cutwatch.model.handshakes import Handshake, Latch
from cutwatch.model.reactions import Ground, ReactionStep, StepKind
from cutwatch.processors.agents.reactions import DirectiveSender
from cutwatch.reactions.handshake import MOST_ACTED, MOST_LATCHES, acted_key
from cutwatch.store.sql.alarms import alarm_list
from cutwatch.store.sql.database import Database
from cutwatch.store.sql.reactions import steps


def hand_over_handshakes(database: Database, kafka: Kafka, machines: Collection[str]) -> None:
    """Call before `react` starts."""
    sender = Sender(kafka)
    with database.read() as connection:
        for machine in machines:
            state = archived_handshake(connection, machine)
            sender.send("handshakes", machine, [encode(state)], ONLY_PARTITION)
    sender.flush()
    DirectiveSender(kafka, database, machines).send_changes()


def archived_handshake(connection: sa.Connection, machine: str) -> Handshake:
    own = steps.column.machine == machine
    held = steps.histories(connection, own, steps.IS_HELD, limit=MOST_LATCHES)
    recent = (each[0].reaction for each in steps.histories(connection, own, limit=MOST_ACTED))
    acted = [acted_key(x) for x in recent if x.armed and Ground.NOT_ON_TRIAL not in x.grounds]
    lost = alarm_list.AlarmFilter(machines=[machine], kinds=["plc_lost"], states=alarm_list.OPEN)
    return Handshake(
        machine=machine,
        latches=tuple(map(_latch, reversed(held))),
        acted=tuple(reversed(acted)),
        plc_lost=bool(alarm_list.select(connection, *lost.conditions())),
    )


def _latch(history: list[ReactionStep]) -> Latch:
    """Whether reset has been low since it arrived is not archived, so it must rise again."""
    kinds = {step.kind for step in history}
    return Latch(
        reaction=history[-1].reaction,
        since=history[0].time,
        written=StepKind.WRITTEN in kinds,
        arrived=StepKind.READ_BACK in kinds,
        failed=StepKind.FAILED in kinds,
    )
