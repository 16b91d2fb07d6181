"""Operations and the versions of their limits in SQL."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import sqlalchemy as sa
from pydantic import computed_field

from cutwatch.bus.codec import decode
from cutwatch.limits.naming.operations import (
    REACH_MM,
    SAME_PLACE_MM,
    Difference,
    same_feature,
    same_operation,
    scope_of,
    unlike_layers,
)
from cutwatch.limits.naming.sisters import filed_as, sought_as
from cutwatch.limits.proof.wording import describe_proof
from cutwatch.limits.reference_set import Role, Stage
from cutwatch.limits.transfer.sources import calibration_id
from cutwatch.model.choices import Choices, describe_choices
from cutwatch.model.context import Context
from cutwatch.model.cut import Cut, Signature, WholeLife
from cutwatch.model.limits import Limits, Proof, ReferenceCurve
from cutwatch.model.machine import Machine
from cutwatch.model.names import derive_id
from cutwatch.model.program import Feature
from cutwatch.model.reasons import Reason
from cutwatch.store.sql.database import from_json, insert_new, to_json
from cutwatch.store.sql.lists import among
from cutwatch.store.sql.tables import cuts, limit_versions, machines, operations

CURRENT_LIMITS = sa.select(limit_versions.c.version, limit_versions.c.record).join(
    operations, operations.c.limit_version == limit_versions.c.version
)
_STATES = sa.select(*operations.c["id", "state"]).where(among(operations.c.id, "ids"))

# People type an operation's id, so it is short.
ID_DIGITS = 12
_SISTERS = sa.select(machines.c.sisters).filter_by(name=sa.bindparam("name"))
_NEAR = (
    sa.select(*operations.c["id", "signature", "feature"])
    .filter_by(scope=sa.bindparam("scope"), machine=sa.bindparam("machine"))
    .where(operations.c.start_x.between(sa.bindparam("x0"), sa.bindparam("x1")))
    .where(operations.c.start_y.between(sa.bindparam("y0"), sa.bindparam("y1")))
    .order_by("id")
)


@dataclass(frozen=True, kw_only=True)
class Operation:
    id: str
    machine: str
    scope: str
    context: Context
    signature: Signature
    feature: Feature | None
    state: str
    sensitivity: float | None
    limit_version: int | None
    reference_count: int
    # While it learns: how many of its cuts could become references.
    candidates: int
    # How many cuts that were called good wait for an engineer.
    held: int
    proof: Proof | None
    # The proof in words; None while it has no references.
    sees: str | None
    # Why its limits are older than its references.
    failure: str | None
    # Why it is still learning, once that is overdue.
    obstacle: Reason | None = None
    # What a person calls it, and what they have chosen for it.
    name: str | None = None
    choices: Choices | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def why_learning(self) -> str | None:
        """For people."""
        return str(self.obstacle) if self.obstacle else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def chosen(self) -> list[str]:
        """For people: each of its choices."""
        return list(describe_choices(self.choices or Choices(), self.context.by_path))

    @property
    def title(self) -> str:
        return self.name or " ".join(filter(None, (self.context.tool, self.id)))

    def limits(self, machine: Machine, curve: ReferenceCurve | None = None) -> Limits:
        """Its limits with this reference curve, yet to be given their version."""
        return Limits(
            operation=self.id,
            version=0,
            scope=self.scope,
            machine=self.machine,
            signature=self.signature,
            feature=self.feature,
            calibration=calibration_id(machine.calibration_for(self.context.load_role)),
            axes=calibration_id(machine.axes),
            sensitivity=self.sensitivity,
            curve=curve,
            provisional=self.state == Stage.PROVISIONAL,
            obstacle=self.obstacle,
            choices=self.choices,
        )


def select(connection: sa.Connection, *conditions: Any) -> list[Operation]:
    def count(role: Role) -> sa.ScalarSelect[int]:
        own = (cuts.c.operation == operations.c.id, cuts.c.role == role)
        return sa.select(sa.func.count()).where(*own).scalar_subquery()

    counts = count(Role.CANDIDATE).label("candidates"), count(Role.HELD).label("held")
    query = sa.select(operations, *counts).where(*conditions)
    rows = connection.execute(query.order_by(*operations.c["machine", "program", "tool", "id"]))
    found = (from_json(Operation, {**row, "sees": None}) for row in rows.mappings())
    return [replace(x, sees=describe_proof(x.proof)) if x.reference_count else x for x in found]


def tools_of(connection: sa.Connection, machine: str) -> set[str | None]:
    """Those of its operations, by the control's name or the plan's, and their sisters."""
    query = sa.select(operations.c.tool, operations.c.feature["tool"].as_string())
    rows = connection.execute(query.where(operations.c.machine == machine))
    sisters = connection.scalar(_SISTERS, {"name": machine}) or ()
    return {tool or planned for tool, planned in rows}.union(*sisters)


def operation_of(connection: sa.Connection, cut: Cut, *, create: bool) -> str | None:
    """The operation that a cut's feature, or else its start, names. Claim its machine first."""
    if (signature := cut.signature) is None:
        return None
    stored = connection.scalar(_SISTERS, {"name": cut.machine}) or ()
    sisters = tuple(map(tuple, stored))
    for context in sought_as(cut.context, sisters):
        if found := _same(connection, cut.machine, context, signature, cut.feature):
            return found
    if not create:
        return None
    filed = replace(cut, context=filed_as(cut.context, sisters))
    return _create(connection, filed, signature, derive_id(cut.id, "operation"), Stage.LEARNING)


def same_as(connection: sa.Connection, other: Operation) -> str | None:
    """The operation that another plant's is here, if any."""
    return _same(connection, other.machine, other.context, other.signature, other.feature)


def _same(
    connection: sa.Connection,
    machine: str,
    context: Context,
    signature: Signature,
    feature: Feature | None,
) -> str | None:
    x, y, _ = (feature or signature).start
    reach = SAME_PLACE_MM if feature else REACH_MM
    scope = scope_of(machine, context, feature)
    box = {"x0": x - reach, "x1": x + reach, "y0": y - reach, "y1": y + reach}
    rows = connection.execute(_NEAR, {"scope": scope, "machine": machine, **box}).all()
    if feature:
        same = [x.id for x in rows if same_feature(feature, from_json(Feature, x.feature))]
    else:
        known = {row.id: from_json(Signature, row.signature) for row in rows}
        programmed = context.program_digest is not None
        same = [name for name in known if same_operation(signature, known[name], programmed)]
        differences = {name: Difference(signature, known[name]) for name in same}
        same.sort(key=lambda name: (not differences[name].in_order, differences[name].size))
    return str(same[0]) if same else None


def split_layers(connection: sa.Connection, operation: str, members: list[Cut]) -> list[str]:
    """Give each layer an operation of its own, if these cuts show that the layers are unlike.

    Returns the operations that the cuts now have. The first layer keeps the old one.
    """
    names = [operation]
    state = state_of(connection, operation) or Stage.LEARNING
    for number, layer in enumerate(unlike_layers(members)):
        assert layer[0].signature
        signature = replace(layer[0].signature, one_layer=True)
        if number == 0:
            change(connection, operation, signature=to_json(signature))
            continue
        names.append(
            _create(connection, layer[0], signature, derive_id(layer[0].id, operation), state)
        )
        moved = sa.update(cuts).where(cuts.c.id.in_([cut.id for cut in layer]))
        connection.execute(moved.values(operation=names[-1]))
    return names


def note_obstacle(connection: sa.Connection, operation: str, obstacle: Reason) -> None:
    """Store why it is still learning. Monitors get that with its next version."""
    stored = connection.scalar(sa.select(operations.c.obstacle).filter_by(id=operation))
    if stored != to_json(obstacle) and state_of(connection, operation) == Stage.LEARNING:
        change(connection, operation, obstacle=to_json(obstacle))


def note_going_on(connection: sa.Connection, operation: str, *, goes_on: bool) -> None:
    """Store whether the operation's parts are unfinished after it."""
    signature = replace(signature_of(connection, operation), goes_on=goes_on)
    change(connection, operation, signature=to_json(signature))


def note_life(connection: sa.Connection, operation: str, life: WholeLife | None) -> None:
    """Store the operation's load over an edge's whole life."""
    signature = replace(signature_of(connection, operation), life=life)
    change(connection, operation, signature=to_json(signature))


def signature_of(connection: sa.Connection, operation: str) -> Signature:
    stored = connection.scalar(sa.select(operations.c.signature).filter_by(id=operation))
    return from_json(Signature, stored)


def _create(
    connection: sa.Connection, cut: Cut, signature: Signature, name: str, state: str
) -> str:
    insert_new(
        connection,
        operations,
        id=name[:ID_DIGITS],
        machine=cut.machine,
        scope=scope_of(cut.machine, cut.context, cut.feature),
        program=cut.context.program,
        tool=cut.context.tool,
        material=cut.context.material,
        context=to_json(cut.context),
        signature=to_json(signature),
        feature=to_json(cut.feature) if cut.feature else None,
        start_x=(cut.feature or signature).start[0],
        start_y=(cut.feature or signature).start[1],
        state=state,
    )
    return name[:ID_DIGITS]


def state_of(connection: sa.Connection, operation: str) -> str | None:
    return states_of(connection, [operation]).get(operation)


def states_of(connection: sa.Connection, names: Collection[str]) -> dict[str, str]:
    """The stage of each of these operations that exists."""
    return dict(connection.execute(_STATES, {"ids": names}).all()) if names else {}


def change(connection: sa.Connection, operation: str, **values: Any) -> None:
    """Change something that the operation's limits depend on."""
    update = sa.update(operations).where(operations.c.id == operation)
    connection.execute(update.values(stale=True, **values))


def outdate(connection: sa.Connection, machine: str) -> None:
    """Have all of a machine's limits proved again."""
    connection.execute(sa.update(operations).filter_by(machine=machine).values(stale=True))


def is_stale(connection: sa.Connection, operation: str) -> bool:
    return bool(connection.scalar(sa.select(operations.c.stale).filter_by(id=operation)))


def put_in_force(
    connection: sa.Connection, limits: Limits, references: int, level: float | None
) -> None:
    """Make a stored version the operation's current one."""
    proof = limits.curve and limits.curve.proof
    connection.execute(
        sa.update(operations).filter_by(id=limits.operation),
        {
            "limit_version": limits.version,
            "reference_count": references,
            "level": level,
            "proof": to_json(proof) if proof else None,
            "failure": None,
            "stale": False,
            "published": False,
        },
    )


def note_failure(connection: sa.Connection, operation: str, failure: str) -> bool:
    """True if it is not the failure that was noted last."""
    update = sa.update(operations).filter_by(id=operation).values(failure=failure)
    return bool(
        connection.execute(update.where(operations.c.failure.is_distinct_from(failure))).rowcount
    )


def due_for_late_judging(connection: sa.Connection) -> Sequence[sa.Row[str, str, int]]:
    """Each operation whose waiting cuts may have limits by now: its id, its machine, and the
    newest version that could be theirs.
    """
    return connection.execute(_due_for_late_judging()).all()


@cache
def _due_for_late_judging() -> sa.Executable:
    other = operations.alias()
    newest = sa.select(sa.func.max(other.c.limit_version)).where(other.c.reference_count > 0)
    in_scope = newest.where(other.c.scope == operations.c.scope).scalar_subquery()
    # A cut that missed its program's plan may belong to any scope.
    unplanned = operations.c.program.is_not(None) & operations.c.feature.is_(None)
    version = sa.case((unplanned, newest.scalar_subquery()), else_=in_scope)
    waiting = operations.c.id.in_(sa.select(cuts.c.operation).where(cuts.c.awaits_limits))
    query = sa.select(operations.c.id, operations.c.machine, version)
    untried = version > sa.func.coalesce(operations.c.tried_version, 0)
    return query.where(waiting, untried)


def try_again(connection: sa.Connection, *conditions: Any) -> None:
    """Have these operations' waiting cuts judged late, though no newer version exists."""
    tried = sa.update(operations).where(operations.c.tried_version.is_not(None), *conditions)
    connection.execute(tried.values(tried_version=None))


def note_tried(connection: sa.Connection, operation: str, version: int) -> None:
    connection.execute(sa.update(operations).filter_by(id=operation).values(tried_version=version))


def current_limits(connection: sa.Connection, *conditions: Any) -> list[Limits]:
    rows = connection.execute(CURRENT_LIMITS.where(*conditions))
    return [replace(decode(row.record, Limits), version=row.version) for row in rows]
