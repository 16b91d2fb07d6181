"""What is believed of each cutter. It lives in SQL, so it survives a restart and a rebalance."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

import sqlalchemy as sa

from cutwatch.cutter.reasons import from_sentence
from cutwatch.cutter.tracking import Belief
from cutwatch.store.sql.database import from_json, insert_new, to_json
from cutwatch.store.sql.tables import cutter_states
from cutwatch.store.sql.tools.tool_changes import changed_between


@dataclass(frozen=True, kw_only=True)
class CutterState:
    machine: str
    tool: str | None
    # When this cutter was put in, or first heard; and its latest waveform's time.
    since: datetime
    time: datetime
    belief: Belief = field(default_factory=Belief)
    model: str | None = None
    # Whether an event has said that the cutter is not being judged.
    told_blind: bool = False
    # Whether its stream has not ended, so that more waveforms are due.
    streaming: bool = False
    simulated: bool = False
    # How many events it has raised, which makes their ids.
    events: int = 0
    # For its latest streams, oldest first: the last waveform's sequence and time.
    heard: list[tuple[str, int, datetime]] = field(default_factory=list)


def find(
    connection: sa.Connection, machine: str, tool: str | None, time: datetime
) -> CutterState | None:
    query = sa.select(cutter_states.c.record).filter_by(machine=machine, tool=tool or "")
    record = connection.scalar(query)
    return _as_of(connection, _read(record), time) if record else None


def select(
    connection: sa.Connection, now: datetime, machine: str | None = None
) -> list[CutterState]:
    """Every cutter's state, or one machine's, by machine and tool."""
    query = sa.select(cutter_states.c.record).filter_by(**{"machine": machine} if machine else {})
    records = connection.scalars(query.order_by(*cutter_states.primary_key)).all()
    return [_as_of(connection, _read(record), now) for record in records]


def save(connection: sa.Connection, state: CutterState) -> None:
    key, record = {"machine": state.machine, "tool": state.tool or ""}, to_json(state)
    update = sa.update(cutter_states).filter_by(**key).values(record=record)
    if not connection.execute(update).rowcount:
        insert_new(connection, cutter_states, **key, record=record)


def _read(record: dict[str, Any]) -> CutterState:
    if isinstance(blind := record["belief"].get("blind"), str):
        record = record | {"belief": record["belief"] | {"blind": from_sentence(blind)}}
    return from_json(CutterState, record)


def _as_of(connection: sa.Connection, state: CutterState, time: datetime) -> CutterState:
    # A broken insert can lower the load as a new one does, so an inferred change does not count.
    changed = changed_between(
        connection, state.machine, state.tool, state.since, time, only_told=True
    )
    return (
        replace(state, since=changed, belief=Belief(blind=state.belief.blind)) if changed else state
    )
