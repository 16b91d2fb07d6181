"""Change how an operation or a machine is watched. Each change is recorded with who and why."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated

from fastapi import APIRouter
from pydantic import Field

from cutwatch.errors import InputError
from cutwatch.jobs.editing.operations import Edited, OperationEditor
from cutwatch.jobs.editing.rework import switch_rework
from cutwatch.model.choices import LONGEST_REWORK_MINUTES, USUAL_REWORK_MINUTES, Span
from cutwatch.model.names import LONGEST_NAME
from cutwatch.web.routes.operations import PlacedOperation, placed
from cutwatch.web.routes.shapes import OptionalName, Remark, Typed
from cutwatch.web.security.access import Caller, Engineer, Operator
from cutwatch.web.services import Served, Services

router = APIRouter(tags=["jobs"])

Finite = Annotated[float, Field(allow_inf_nan=False)]


class Naming(Remark):
    name: str = Field(max_length=LONGEST_NAME, description="Empty takes its name away.")


class Exclusion(Remark):
    """With neither `start` nor `end`, the whole operation."""

    start: Finite | None = Field(None, description="In mm from the cut's start; s with no axes.")
    end: Finite | None = Field(None, description="Where the stretch ends.")


class SignalChoice(Remark):
    signals: list[str] = Field(description="Roles of loads. Empty for all that can see the cut.")


class FixedLimitChange(Remark):
    most: Finite | None = Field(description="In the signal's unit. Null takes the limit away.")
    signal: OptionalName = Field(None, description="The role of a load; by default the spindle's.")


class ReworkSwitch(Remark):
    on: bool = Field(description="False switches it off.")
    minutes: float = Field(
        USUAL_REWORK_MINUTES, gt=0, le=LONGEST_REWORK_MINUTES, description="It then goes off."
    )


@dataclass(frozen=True)
class EditResult:
    operation: PlacedOperation | None
    message: str


@dataclass(frozen=True)
class ReworkState:
    rework_until: datetime | None
    message: str


@router.post("/operations/{operation}/name")
def name_operation(services: Served, by: Engineer, operation: str, change: Naming) -> EditResult:
    """What people are to call it."""
    return _result(_editor(services, by, operation, change).name(change.name))


@router.post("/operations/{operation}/exclude")
def exclude_operation(
    services: Served, by: Engineer, operation: str, change: Exclusion
) -> EditResult:
    """Learned limits raise no alarm in it, or in a stretch of it. Its cuts are then unmonitored."""
    editor = _editor(services, by, operation, change)
    if change.start is None and change.end is None:
        return _result(editor.exclude())
    if change.start is None or change.end is None:
        raise InputError("a stretch needs both its start and its end")
    return _result(editor.exclude(Span(start=change.start, end=change.end)))


@router.post("/operations/{operation}/include")
def include_operation(services: Served, by: Engineer, operation: str, remark: Remark) -> EditResult:
    """Watch all of it again."""
    return _result(_editor(services, by, operation, remark).include())


@router.post("/operations/{operation}/signals")
def choose_signals(
    services: Served, by: Engineer, operation: str, change: SignalChoice
) -> EditResult:
    """Watch it by these loads alone. Its limits are proved again."""
    return _result(_editor(services, by, operation, change).watch_by(change.signals))


@router.post("/operations/{operation}/fixed-limit")
def fix_limit(
    services: Served, by: Engineer, operation: str, change: FixedLimitChange
) -> EditResult:
    """Alarm above this cutting load too. It is refused if a reference would alarm."""
    editor = _editor(services, by, operation, change)
    return _result(editor.fix_limit(change.most, change.signal))


@router.post("/operations/{operation}/teach-again")
def teach_again(services: Served, by: Engineer, operation: str, remark: Remark) -> EditResult:
    """Drop its references, so that it learns from its next cuts. A roll-back undoes that."""
    return _result(_editor(services, by, operation, remark).teach_again())


@router.post("/operations/{operation}/remove")
def remove_operation(services: Served, by: Engineer, operation: str, remark: Remark) -> EditResult:
    """Remove it with its limits, for good. Its cuts stay in the archive."""
    return _result(_editor(services, by, operation, remark).remove())


@router.post("/machines/{machine:path}/rework")
def set_rework(services: Served, by: Operator, machine: Typed, switch: ReworkSwitch) -> ReworkState:
    """While it is on, a lack of load raises no alarm, and the machine's cuts are unmonitored."""
    minutes, author = switch.minutes if switch.on else 0, switch.as_author(by)
    until = switch_rework(services.settings, services.database, machine, minutes, author)
    state = f"on for {minutes:g} minutes" if until else "off"
    return ReworkState(until, f"Rework is {state}, from the next cut.")


def _editor(services: Services, by: Caller, operation: str, remark: Remark) -> OperationEditor:
    return OperationEditor(services.settings, services.database, operation, remark.as_author(by))


def _result(edited: Edited) -> EditResult:
    return EditResult(placed(edited.operation) if edited.operation else None, edited.message)
