"""Operations and their limits: versions, roll-back and sensitivity."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from cutwatch.admin.places import Place, place_of
from cutwatch.jobs import review
from cutwatch.jobs.cut_feedback import roll_back
from cutwatch.jobs.editing.sensitivity import set_operation_sensitivity
from cutwatch.jobs.plant import SENSITIVITY
from cutwatch.limits.proof.wording import describe_proof
from cutwatch.model.changes import ChangeKind
from cutwatch.model.limits import ReferenceCurve
from cutwatch.store.sql import tables
from cutwatch.store.sql.archive import changes, operations, versions
from cutwatch.store.sql.archive.operations import Operation
from cutwatch.web.routes.shapes import Limit, Position, Remark, Typed
from cutwatch.web.security.access import Engineer
from cutwatch.web.services import Served

router = APIRouter(tags=["limits"])

MOST_PREVIEWED = 200

Sensitivity = Annotated[float, Field(ge=SENSITIVITY[0], le=SENSITIVITY[1])]


@dataclass(frozen=True, kw_only=True)
class PlacedOperation(Operation, Place):
    """An operation with its channel, spindle, tool and signal."""


@dataclass(frozen=True)
class OperationPage:
    operations: list[PlacedOperation]
    cursor: str | None


@dataclass(frozen=True, kw_only=True)
class LimitVersion:
    version: int
    current: bool
    created: datetime
    references: list[str]
    # How many of them an operator has approved as good.
    vouched: int
    sensitivity: float | None
    sees: str | None


class SensitivityChange(Remark):
    sensitivity: Sensitivity | None = Field(description="null gives it the machine's again.")


class RollBack(Remark):
    version: Position


@router.get("/operations")
def list_operations(
    services: Served, machine: Typed | None = None, cursor: str = "", limit: Limit = 100
) -> OperationPage:
    """The operations that have been cut or taught, with what their limits are proved to see."""
    column = tables.operations.c
    query = tables.operations.select().with_only_columns(column.id).where(column.id > cursor)
    query = query.where(column.machine == machine) if machine else query
    with services.database.read() as connection:
        ids = connection.scalars(query.order_by(column.id).limit(limit + 1)).all()
        found = operations.select(connection, column.id.in_(ids[:limit]))
    return OperationPage(list(map(placed, found)), ids[limit - 1] if len(ids) > limit else None)


@router.get("/operations/{operation}")
def get_operation(services: Served, operation: str) -> PlacedOperation:
    """One operation."""
    with services.database.read() as connection:
        return placed(versions.get_operation(connection, operation))


@router.get("/operations/{operation}/limits")
def list_versions(services: Served, operation: str, limit: Limit = 100) -> list[LimitVersion]:
    """Newest first."""
    with services.database.read() as connection:
        current = versions.get_operation(connection, operation).limit_version
        own = tables.limit_versions.c.operation == operation
        return [
            LimitVersion(
                version=each.limits.version,
                current=each.limits.version == current,
                created=each.created,
                references=each.cuts,
                vouched=len(each.limits.curve.approved) if each.limits.curve else 0,
                sensitivity=each.limits.sensitivity,
                sees=_sight(each.limits.curve),
            )
            for each in versions.select(connection, own, limit=limit)
        ]


def placed(operation: Operation) -> PlacedOperation:
    return PlacedOperation(**vars(operation), **vars(place_of(operation)))


def _sight(curve: ReferenceCurve | None) -> str | None:
    return describe_proof(curve.proof) if curve and curve.proof else None


@router.post("/operations/{operation}/roll-back")
def roll_back_limits(
    services: Served, by: Engineer, operation: str, to: RollBack
) -> PlacedOperation:
    """Make a version current again, with its references and sensitivity.

    If one of those has since been called bad, a new version is built from the others.
    """
    with services.database.write() as connection:
        roll_back(connection, operation, to.version)
        where = versions.get_operation(connection, operation).machine, operation
        changes.record(
            connection, to.as_author(by), ChangeKind.ROLLED_BACK, *where, version=to.version
        )
    services.rebuild()
    return get_operation(services, operation)


@router.get("/operations/{operation}/preview")
def preview_sensitivity(
    services: Served,
    operation: str,
    sensitivity: Sensitivity,
    cuts: Annotated[int, Query(ge=1, le=MOST_PREVIEWED)] = 100,
) -> list[review.Previewed]:
    """What the present limits make of the newest cuts at this sensitivity. It stores nothing."""
    with services.heavy_job():
        return review.preview(services.database, operation, sensitivity, cuts)


@router.post("/operations/{operation}/sensitivity")
def set_sensitivity(
    services: Served, by: Engineer, operation: str, change: SensitivityChange
) -> PlacedOperation:
    """Every margin is divided by it."""
    with services.database.write() as connection:
        set_operation_sensitivity(connection, operation, change.sensitivity, change.as_author(by))
    services.rebuild()
    return get_operation(services, operation)
