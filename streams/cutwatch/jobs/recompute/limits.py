"""Rebuild and prove the limits of operations whose references changed."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace

import sqlalchemy as sa

from cutwatch.detection.memory import warm_up
from cutwatch.detection.replay import Replay
from cutwatch.errors import CutwatchError, NotFoundError, ServerError
from cutwatch.limits import references
from cutwatch.limits.envelope import level_at_chip
from cutwatch.limits.naming.operations import is_station
from cutwatch.limits.proof.prover import Prover
from cutwatch.limits.reference_set import ReferenceSet, Role
from cutwatch.limits.references import Built
from cutwatch.limits.transfer.sources import choose, envelope_of
from cutwatch.model.alarm import Alarm
from cutwatch.model.limits import FEWEST_TO_ALARM, Limits, ReferenceCurve
from cutwatch.model.machine import Machine
from cutwatch.store.sql import tables
from cutwatch.store.sql.alarms import alarms
from cutwatch.store.sql.archive import cuts, machines, operations, reference_sets, versions
from cutwatch.store.sql.archive.catalogue import AlteredCatalogue
from cutwatch.store.sql.archive.operations import Operation
from cutwatch.store.sql.database import Database
from cutwatch.telemetry.clock import now

log = logging.getLogger(__name__)

Progress = Callable[[list[str]], Iterable[str]]

# Only the newest references count, which bounds the work for one operation.
MOST_REFERENCES = 50

_STALE = sa.select(tables.operations.c.id).where(tables.operations.c.stale)


@dataclass
class Rebuilt:
    operations: list[str] = field(default_factory=list)
    alarms: list[Alarm] = field(default_factory=list)
    # Why each of these operations keeps the limits that it had. They are tried again.
    failures: dict[str, str] = field(default_factory=dict)
    # Whether any of them may have changed its level, from which gains are measured.
    levelled: bool = False
    lacked_memory: bool = False


@dataclass(frozen=True)
class Basis:
    """All that an operation's limits are built from."""

    operation: Operation
    machine: Machine
    references: ReferenceSet

    @classmethod
    def read(cls, connection: sa.Connection, name: str) -> "Basis":
        operation = versions.get_operation(connection, name)
        machine = machines.find(connection, operation.machine)
        assert machine
        return cls(operation, machine, reference_sets.load(connection, name))

    def limits(self, curve: ReferenceCurve | None = None) -> Limits:
        return self.operation.limits(self.machine, curve)

    def is_as(self, other: "Basis") -> bool:
        def inputs(each: Basis) -> tuple[object, ...]:
            return each.limits(), each.machine.sensitivity, each.references.basis

        return inputs(self) == inputs(other)


def rebuild_stale(
    database: Database, progress: Progress = iter, *only: sa.ColumnElement[bool]
) -> Rebuilt:
    """An operation that cannot be built keeps its limits, and does not hold up the others."""
    with database.read() as connection:
        stale = list(connection.scalars(_STALE.where(*only) if only else _STALE))
    rebuilt = Rebuilt()
    if stale:
        warm_up()
    for name in progress(stale) if stale else ():
        try:
            _rebuild(database, name, rebuilt)
        except ServerError:
            raise
        except NotFoundError:
            # It was removed meanwhile.
            continue
        except Exception as error:
            rebuilt.failures[name] = str(error) or type(error).__name__
            is_bug = not isinstance(error, MemoryError)
            rebuilt.lacked_memory |= not is_bug
            with database.write() as connection:
                if operations.note_failure(connection, name, rebuilt.failures[name]):
                    said = "operation %s keeps its limits, as new ones failed: %s"
                    log.error(said, name, rebuilt.failures[name], exc_info=is_bug)
    return rebuilt


def prove_upgraded(database: Database) -> None:
    """Finish the migration of limits that were stored with no proof."""
    column = tables.operations.c
    rebuild_stale(database, iter, column.proof.is_(None), column.reference_count > 0)


def build(database: Database, basis: Basis) -> Built | None:
    """Stores nothing and holds no lock, as long cuts take seconds."""
    operation = basis.operation
    with database.read() as connection:
        recordings = cuts.recordings(
            connection,
            MOST_REFERENCES,
            tables.cuts.c.operation == operation.id,
            tables.cuts.c.role == Role.REFERENCE,
        )
        in_force = tables.limit_versions.c.version == operation.limit_version
        proved = versions.select(connection, in_force) if operation.proof else []

    def visible_with(curve: ReferenceCurve | None) -> references.Faults:
        catalogue = AlteredCatalogue(database, replaced=basis.limits(curve))
        context, signature = operation.context, operation.signature
        choice = choose(catalogue, basis.machine, context, signature, False, operation.feature)
        return envelope_of(choice, basis.machine, context).sees if choice.sources else frozenset()

    prover = Prover(basis.machine, basis.limits(), Replay)
    settled = basis.references.admitted.union(*(version.cuts for version in proved))
    return references.build(prover, recordings, basis.references.approved, settled, visible_with)


def level_of(limits: Limits, operation: Operation) -> float | None:
    """The references' load, where it can be compared between machines."""
    curve = limits.curve
    if not (curve and limits.calibration and curve.references >= FEWEST_TO_ALARM):
        return None
    loaded = (
        curve.proof is not None and curve.proof.missing_s is not None and not curve.spindle_blind
    )
    comparable = operation.context.spindle == 1 and not is_station(operation.context.tool)
    return level_at_chip(curve) if loaded and comparable else None


def _rebuild(database: Database, name: str, rebuilt: Rebuilt) -> None:
    with database.read() as connection:
        basis = Basis.read(connection, name)
    built = build(database, basis)
    if not built and basis.operation.reference_count and basis.references.having(Role.REFERENCE):
        raise CutwatchError("the samples of its references cannot be read")
    limits = basis.limits(built.curve if built else None)
    with database.write() as connection:
        machines.lock(connection, basis.machine.name)
        latest = Basis.read(connection, name)
        # Another job may have built it meanwhile. If a person has changed it, it stays stale.
        if not (latest.is_as(basis) and operations.is_stale(connection, name)):
            return
        if built:
            odd = [str(alarm.cut) for alarm in built.outliers]
            held = {cut: tuple(sorted({x.kind for x in lost})) for cut, lost in built.held.items()}
            left = latest.references.leave_out(odd, held)
            reference_sets.save(connection, latest.references, left)
        used = built.used if built else []
        version = versions.add(connection, limits, used, now())
        level = level_of(limits, basis.operation)
        rebuilt.levelled |= level is not None or basis.operation.reference_count > 0
        operations.put_in_force(connection, replace(limits, version=version), len(used), level)
        rebuilt.operations.append(name)
        for outlier in built.outliers if built else ():
            alarm = references.as_outlier(outlier)
            alarm = replace(alarm, limit_version=version, late=True, detected=now())
            if alarms.add(connection, alarm, unsent=True):
                rebuilt.alarms.append(alarm)
