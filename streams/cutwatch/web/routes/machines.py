"""Machines: what they are doing, how alike they are, and what an MES says that they work on."""

from dataclasses import dataclass, replace
from datetime import datetime

from fastapi import APIRouter

from cutwatch.admin.drives import MachineDrive, drives_of
from cutwatch.admin.ledger_lines import DAY
from cutwatch.ledger.rules import LedgerLine, line_of
from cutwatch.limits.transfer.similarity import objection, similarity
from cutwatch.model.context import Work
from cutwatch.model.machine import Machine
from cutwatch.store.sql.archive import machines
from cutwatch.store.sql.database import to_json
from cutwatch.store.sql.ledger import ledger
from cutwatch.store.sql.tools.tool_health import ToolHealth, replace_tool, tool_health
from cutwatch.telemetry.clock import now
from cutwatch.web.board import MachineSummary
from cutwatch.web.routes.shapes import Body, Channel, Limit, OptionalName, Time, Typed
from cutwatch.web.security.access import OPERATOR
from cutwatch.web.services import Served
from cutwatch.web.shadow import LiveCut

router = APIRouter(tags=["machines"])


@dataclass(frozen=True, kw_only=True)
class MachineDetail(MachineSummary):
    # Whether any of its drives is.
    calibrated: bool
    drives: list[MachineDrive]
    healthy: bool
    sensitivity: float
    work: Work | None
    rework_until: datetime | None
    # Those of the last day, newest first.
    holes: list[LedgerLine]


@dataclass(frozen=True)
class LiveView:
    cut: LiveCut | None
    # Seconds since its last sample; null if none has come since the first look.
    quiet_s: float | None


@dataclass(frozen=True)
class SimilarMachine:
    machine: str
    similarity: float
    # Why its limits are not borrowed, if they are not.
    objection: str | None


class WorkChange(Body):
    """A field that is left out stays as it is; null withdraws it."""

    order: OptionalName = None
    part: OptionalName = None
    material: OptionalName = None
    tool: OptionalName = None


class ToolChange(Body):
    """With no tool, all of the machine's; with no time, now."""

    tool: OptionalName = None
    time: Time | None = None


@router.get("/machines")
def list_machines(services: Served) -> list[MachineSummary]:
    """Alarms first, then those that are not watched."""
    return list(services.board.summaries().values())


@router.get("/machines/{machine:path}")
def get_machine(services: Served, machine: Typed) -> MachineDetail:
    """One machine, with its drives, its work and its latest holes."""
    summary = services.summary(machine)
    with services.database.read() as connection:
        known = machines.find(connection, machine) or Machine(name=machine)
        since = now() - DAY
        holes = ledger.entries(connection, now(), machines=[machine], since=since, holes_only=True)
    return MachineDetail(
        **vars(summary),
        calibrated=bool(known.calibrations),
        drives=drives_of(known, summary.signals),
        healthy=known.healthy,
        sensitivity=known.sensitivity,
        work=known.work,
        rework_until=known.rework_until if known.reworks_at(now()) else None,
        holes=[line_of(hole) for hole in reversed(holes)],
    )


@router.post("/machines/{machine:path}/work", dependencies=[OPERATOR])
def set_work(services: Served, machine: Typed, change: WorkChange) -> Work:
    """Order, part, material and tool for the machine's next cuts. A new machine is created."""
    with services.database.write() as connection:
        before = machines.claim(connection, machine).work or Work()
        work = replace(before, **change.model_dump(exclude_unset=True))
        machines.change(connection, machine, work=to_json(work))
    services.publish()
    return work


@router.post("/machines/{machine:path}/tool-change", dependencies=[OPERATOR])
def change_tool(services: Served, machine: Typed, change: ToolChange) -> list[ToolHealth]:
    """A tool was replaced, so its wear trend and its cutter's state start again."""
    services.summary(machine)
    with services.database.write() as connection:
        # A time in the future would leave the worn tool's trend running until then.
        time = min(change.time or now(), now())
        replace_tool(connection, machine, change.tool, time, any_tool=True)
    return list_tools(services, machine)


@router.get("/tools")
def list_tools(services: Served, machine: Typed | None = None) -> list[ToolHealth]:
    """Each tool's edges with their share of the usual life, its wear trend and its cutter state."""
    with services.database.read() as connection:
        return tool_health(connection, now(), machine)


@router.get("/live")
def get_live(services: Served, machine: Typed, channel: Channel | None = None) -> LiveView:
    """The cut in progress between its limits. Ask again to keep the machine followed.

    With no `channel`, it is that of the first channel that is cutting.
    """
    cuts, silent_s = services.live.look(services.summary(machine).name)
    cuts = [cut for cut in cuts if channel in (None, cut.context.channel)]
    return LiveView(max(cuts, key=lambda cut: cut.running, default=None), silent_s)


@router.get("/similarity")
def get_similarity(services: Served, machine: Typed, limit: Limit = 20) -> list[SimilarMachine]:
    """The other machines, most similar first, from 0 to 1."""
    services.summary(machine)
    with services.database.read() as connection:
        known = {each.name: each for each in machines.every(connection)}
    target = known.pop(machine, Machine(name=machine))
    role, found = target.main_load, []
    for name, other in known.items():
        refusal = objection(target, other, role)
        text = refusal.as_objection() if refusal else None
        found.append(SimilarMachine(name, similarity(target, other, role), text))
    return sorted(found, key=lambda each: -each.similarity)[:limit]
