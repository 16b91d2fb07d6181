"""What machines are told to do: their signals, the steps taken, the trial report and overrides."""

from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter
from pydantic import BeforeValidator

from cutwatch.jobs.reactions import overriding, timeline
from cutwatch.jobs.reactions.overriding import MachineOverride
from cutwatch.jobs.reactions.states import ReactionState, states
from cutwatch.jobs.reactions.timeline import Timeline
from cutwatch.jobs.reactions.trial_report import MachineTrial, trial_report
from cutwatch.model.reactions import Action, Override, ReactionCause
from cutwatch.store.sql.alarms import alarm_list
from cutwatch.store.sql.reactions.steps import column
from cutwatch.web.routes.shapes import Limit, Name, OptionalName, Remark, Time
from cutwatch.web.security.access import Engineer
from cutwatch.web.services import Served

router = APIRouter(tags=["reactions"])


class OverrideScope(Remark):
    machine: Name
    tool: OptionalName = None
    operation: OptionalName = None
    cause: ReactionCause | None = None

    def to(self, *actions: Action) -> Override:
        return Override(tool=self.tool, operation=self.operation, cause=self.cause, actions=actions)


def _listed(actions: object) -> object:
    """A form has one field for them all."""
    return overriding.parse_actions(actions) if isinstance(actions, str) else actions


class NewOverride(OverrideScope):
    actions: Annotated[tuple[Action, ...], BeforeValidator(_listed)]


@dataclass(frozen=True)
class OverrideResult:
    message: str


@router.get("/reactions")
def list_reactions(
    services: Served, machine: OptionalName = None, before: Time | None = None, limit: Limit = 100
) -> list[Timeline]:
    """Newest first, each with its steps. To go on, pass the time of the last one's decision."""
    conditions: list[Any] = [column.machine == machine] if machine else []
    conditions += [column.time < before] if before else []
    with services.database.read() as connection:
        return timeline.timelines(connection, *conditions, limit=limit)


@router.get("/alarms/{alarm_id}/reactions")
def list_reactions_of_alarm(services: Served, alarm_id: str) -> list[Timeline]:
    """Its reaction and its escalation's, with when the slides stood and when cutting went on."""
    with services.database.read() as connection:
        return timeline.of_alarm(connection, alarm_list.get(connection, alarm_id).alarm.id)


@router.get("/reactions/states")
def list_reaction_states(services: Served, machine: OptionalName = None) -> list[ReactionState]:
    """Of each machine that has a `reaction` section: whether it is armed, and its signals now."""
    with services.database.read() as connection:
        return states(connection, services.settings, services.plcs.latest, machine)


@router.get("/reactions/report")
def get_trial_report(
    services: Served,
    machine: OptionalName = None,
    since: Time | None = None,
    before: Time | None = None,
) -> list[MachineTrial]:
    """What each machine was told, or would have been, against people's calls. By default a week."""
    known = [each.machine for each in list_reaction_states(services)]
    if machine and machine not in known:
        services.summary(machine)
    with services.database.read() as connection:
        return trial_report(connection, known, only=machine, since=since, before=before)


@router.get("/reactions/overrides")
def list_overrides(services: Served, machine: OptionalName = None) -> list[MachineOverride]:
    """Those that people have stored, and then those of cutwatch.toml."""
    with services.database.read() as connection:
        return overriding.list_overrides(connection, services.settings, machine)


@router.post("/reactions/overrides")
def set_override(services: Served, caller: Engineer, new: NewOverride) -> OverrideResult:
    """Other actions than the default. It replaces one of the same tool, operation and cause."""
    change = new.machine, new.to(*new.actions), new.as_author(caller)
    with services.database.write() as connection:
        return OverrideResult(overriding.set_override(connection, services.settings, *change))


@router.post("/reactions/overrides/remove")
def remove_override(services: Served, caller: Engineer, which: OverrideScope) -> OverrideResult:
    """Remove a stored override. Those of cutwatch.toml are removed there."""
    change = which.machine, which.to(), which.as_author(caller)
    with services.database.write() as connection:
        return OverrideResult(overriding.remove_override(connection, *change))
