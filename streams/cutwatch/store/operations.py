"""Operations and the versions of their limits in SQL."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cache
from typing import Any

import sqlalchemy as sa

from cutwatch.bus.codec import decode, encode
from cutwatch.method.operations import (
    SAME_PLACE_MM,
    START_MM,
    Difference,
    same_feature,
    same_operation,
    scope_of,
    unlike_layers,
)
from cutwatch.method.records import Context, Cut, Feature, Limits, Signature, derive_id
from cutwatch.store.database import from_json, insert_new, to_json
from cutwatch.store.tables import cuts, limit_versions, operations

CURRENT_LIMITS = sa.select(limit_versions.c.version, limit_versions.c.record).join(
    operations, operations.c.limit_version == limit_versions.c.version
)
_STATES = sa.select(*operations.c["id", "state"]).where(operations.c.id.in_(sa.bindparam("ids")))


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


def select(connection: sa.Connection, *conditions: Any) -> list[Operation]:
    candidates = sa.select(sa.func.count()).where(
        cuts.c.operation == operations.c.id, cuts.c.role == "candidate"
    )
    query = sa.select(operations, candidates.scalar_subquery().label("candidates"))
    query = query.where(*conditions).order_by(*operations.c["machine", "program", "tool", "id"])
    return [from_json(Operation, dict(row._mapping)) for row in connection.execute(query)]


def operation_of(connection: sa.Connection, cut: Cut, *, create: bool) -> str | None:
    """The operation that a cut's feature, or else its start, names. Claim its machine first."""
    if (signature := cut.signature) is None:
        return None
    rows = _starting_near(connection, cut, signature)
    if cut.feature:
        same = [
            row.id for row in rows if same_feature(cut.feature, from_json(Feature, row.feature))
        ]
    else:
        known = {row.id: from_json(Signature, row.signature) for row in rows}
        programmed = cut.context.program_digest is not None
        same = [name for name in known if same_operation(signature, known[name], programmed)]
        same.sort(key=lambda name: Difference(signature, known[name]).size)
    if same or not create:
        return str(same[0]) if same else None
    return _create(connection, cut, signature, derive_id(cut.id, "operation"), "learning")


def _starting_near(
    connection: sa.Connection, cut: Cut, signature: Signature
) -> Sequence[sa.Row[Any]]:
    """The scope's operations, but for those that start too far away to be the cut's."""
    if cut.feature:
        column, start, reach = "feature", cut.feature.start, SAME_PLACE_MM
    else:
        column, start, reach = "signature", signature.start, START_MM
    # With no program, another Z may be another layer of the same operation.
    axes = 3 if cut.feature or cut.context.program_digest is not None else 2
    scope = scope_of(cut.machine, cut.context, cut.feature)
    values = {f"axis{axis}": start[axis] for axis in range(axes)}
    given = {"scope": scope, "machine": cut.machine, "reach": reach, **values}
    return connection.execute(_near(column, axes), given).all()


@cache
def _near(column: str, axes: int) -> sa.Executable:
    query = sa.select(*operations.c["id", "signature", "feature"]).order_by("id")
    query = query.filter_by(scope=sa.bindparam("scope"), machine=sa.bindparam("machine"))
    for axis in range(axes):
        apart = operations.c[column][("start", axis)].as_float() - sa.bindparam(f"axis{axis}")
        query = query.where(sa.func.abs(apart) <= sa.bindparam("reach", type_=sa.Double))
    return query


def split_layers(connection: sa.Connection, operation: str, members: list[Cut]) -> list[str]:
    """Give each layer an operation of its own, if these cuts show that the layers are unlike.

    Returns the operations that the cuts now have. The first layer keeps the old one.
    """
    names = [operation]
    state = state_of(connection, operation) or "learning"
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


def _create(
    connection: sa.Connection, cut: Cut, signature: Signature, name: str, state: str
) -> str:
    insert_new(
        connection,
        operations,
        id=name[:12],
        machine=cut.machine,
        scope=scope_of(cut.machine, cut.context, cut.feature),
        program=cut.context.program,
        tool=cut.context.tool,
        material=cut.context.material,
        context=to_json(cut.context),
        signature=to_json(signature),
        feature=to_json(cut.feature) if cut.feature else None,
        state=state,
    )
    return name[:12]


def state_of(connection: sa.Connection, operation: str) -> str | None:
    return states_of(connection, [operation]).get(operation)


def states_of(connection: sa.Connection, names: Collection[str]) -> dict[str, str]:
    """Of those that exist."""
    return dict(connection.execute(_STATES, {"ids": list(names)}).all()) if names else {}


def change(connection: sa.Connection, operation: str, **values: Any) -> None:
    """Change something that the operation's limits depend on."""
    update = sa.update(operations).where(operations.c.id == operation)
    connection.execute(update.values(stale=True, **values))


def add_version(
    connection: sa.Connection, limits: Limits, cuts: list[str], level: float | None, now: datetime
) -> int:
    """Make these the operation's current limits; returns the version that they were given."""
    values = {"operation": limits.operation, "created": now, "cuts": cuts, "record": encode(limits)}
    insert = sa.insert(limit_versions).returning(limit_versions.c.version)
    version: int = connection.execute(insert, values).scalar_one()
    connection.execute(
        sa.update(operations).where(operations.c.id == limits.operation),
        {
            "limit_version": version,
            "reference_count": len(cuts),
            "level": level,
            "stale": False,
            "published": False,
        },
    )
    return version


def current_limits(connection: sa.Connection, *conditions: Any) -> list[Limits]:
    rows = connection.execute(CURRENT_LIMITS.where(*conditions))
    return [replace(decode(row.record, Limits), version=row.version) for row in rows]
