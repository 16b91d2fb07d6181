from dataclasses import replace
from datetime import timedelta

import pytest

from cutwatch.model.reactions import Override, ReactionStep, ResetSource, StepKind
from cutwatch.processors.agents.reactions import acknowledge_resets, archive_steps
from cutwatch.reactions.policy import Whereabouts, decide
from cutwatch.settings.reactions import ReactionSettings
from cutwatch.store.sql import pruning
from cutwatch.store.sql.alarms import alarm_actions, alarm_events
from cutwatch.store.sql.reactions import overrides, standing, steps
from cutwatch.telemetry.clock import now
from reacting import alarm


def decided(event):
    reaction = decide(event, Whereabouts(now=now()), ReactionSettings(armed=True))
    return ReactionStep(kind=StepKind.DECIDED, time=now(), reaction=reaction)


def reset(step):
    return replace(step, kind=StepKind.RESET, reset_by=ResetSource.MACHINE, plc="modbus://plc")


def test_a_reset_acknowledges_its_alarm_once_though_it_is_archived_before_it(database, store):
    step = decided(alarm())
    archive_steps(database, step, reset(step))
    acknowledge_resets(database)
    store(alarm())

    for _ in range(2):
        acknowledge_resets(database)
        archive_steps(database, step, reset(step))

    with database.read() as connection:
        [_, answer] = alarm_events.concerning(connection, "a")
        assert not steps.select(connection, steps.column.open)
    assert answer.change == "acknowledged"
    assert answer.why == "reset at the machine, through modbus://plc"


def test_a_cleared_warning_does_not_release_the_stop_of_its_escalation(database, store):
    warning, escalation = alarm(severity="warning", cause="chipping"), alarm(escalated=True)
    first, override = decided(warning), Override(tool="T3", actions=())
    store(warning)
    archive_steps(database, first, decided(escalation))

    with database.write() as connection:
        alarm_actions.clear(connection, "a", who="Ada", now=now())
        overrides.put(connection, "lathe-1", override, who="Ada", now=now())
        [directives] = standing.directives_of(connection, ["lathe-1"])

    assert (directives.cleared, directives.overrides) == ((first.reaction.id,), (override,))


def test_retention_keeps_a_reaction_that_waits_for_its_reset(database):
    ended, held = decided(alarm("a")), decided(alarm("b"))
    archive_steps(database, ended, reset(ended), held)

    list(pruning.old_reactions(database, now() + timedelta(days=1)))

    with database.read() as connection:
        assert steps.select(connection) == [held]


@pytest.mark.parametrize("by_person", [False, True])
def test_only_a_person_lifts_the_stop_for_a_lost_signal(database, store, by_person):
    link = {"category": "link", "cause": None, "cut": None}
    lost = alarm(kind="signal_lost", **link)
    settings = ReactionSettings(armed=True, actions={"signal_lost": ["stop_after_part"]})
    reaction = decide(lost, Whereabouts(now=now()), settings)
    store(lost)
    archive_steps(database, ReactionStep(kind=StepKind.DECIDED, time=now(), reaction=reaction))
    with database.write() as connection:
        answer = alarm_actions.clear if by_person else alarm_actions.acknowledge
        answer(connection, "a", who="Ada", now=now())

    store(alarm("b", kind="signal_restored", severity="info", **link))

    with database.read() as connection:
        [directives] = standing.directives_of(connection, ["lathe-1"])
    assert directives.cleared == (reaction.id,) * by_person
