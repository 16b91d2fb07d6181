"""The pages on reactions: the trial report, and what one machine is told to do."""

from itertools import product

from fastapi import APIRouter, Request
from fastapi.responses import Response

from cutwatch.jobs.reactions import overriding
from cutwatch.jobs.reactions.trial_report import trial_report
from cutwatch.model.changes import ChangeKind
from cutwatch.model.reactions import Action
from cutwatch.reactions.policy import DEFAULTS
from cutwatch.store.sql import tables
from cutwatch.store.sql.archive import changes, operations
from cutwatch.web.lists import ROWS, Searched
from cutwatch.web.render import render
from cutwatch.web.routes import reactions
from cutwatch.web.routes.shapes import Typed
from cutwatch.web.services import Served

router = APIRouter()

RECENT = 10
_STOPS = ((Action.STOP_NOW,), (Action.STOP_AFTER_PART,), ())
_FURTHER = (
    (Action.CHANGE_TOOL, Action.REJECT_PART),
    (Action.CHANGE_TOOL,),
    (Action.REJECT_PART,),
    (),
)
CHOICES = [stop + further for stop, further in product(_STOPS, _FURTHER)]


@router.get("/reactions")
def trial_page(request: Request, services: Served, search: Searched, after: str = "") -> Response:
    states = {each.machine: each for each in reactions.list_reaction_states(services)}
    one = search.machine in states or search.machine in services.board.names()

    def one_page(names: list[str]) -> list[str]:
        sought = search.machine.casefold()
        return [name for name in names if name > after and sought in name.casefold()][: ROWS + 1]

    with services.database.read() as connection:
        found = trial_report(
            connection,
            states,
            only=search.machine if one else None,
            since=search.since,
            before=search.before,
            choose=one_page,
        )
    trials = found[:ROWS]
    outcomes = sorted((x for each in trials for x in each.outcomes), key=lambda x: x.time)
    return render(
        request,
        "reactions",
        search=search,
        states=states,
        trials=trials,
        more=len(found) > ROWS,
        outcomes=outcomes[: -ROWS - 1 : -1],
        total=len(outcomes),
    )


@router.get("/reaction")
def machine_reactions(request: Request, services: Served, machine: Typed) -> Response:
    state = next((x for x in reactions.list_reaction_states(services, machine) if machine), None)
    name = state.machine if state else services.summary(machine).name
    column, kinds = tables.changes.c, (ChangeKind.REACTION_SET, ChangeKind.REACTION_REMOVED)
    with services.database.read() as connection:
        own = operations.select(connection, tables.operations.c.machine == name)
        made = changes.select(
            connection, column.machine == name, column.kind.in_(kinds), limit=ROWS
        )
        tools = overriding.tools_of(connection, name)
    return render(
        request,
        "reaction",
        machine=name,
        state=state,
        defaults=DEFAULTS,
        overrides=reactions.list_overrides(services, name),
        operations={each.id: each for each in own},
        tools=tools,
        choices=CHOICES,
        changes=made,
        timelines=reactions.list_reactions(services, name, limit=RECENT),
    )
