"""The handshake with one machine: an action stays set until it is reset, and acts once. Pure.

Each step takes a state and returns the next, with the steps that are to be recorded.
"""

import re
from collections.abc import Callable, Collection
from dataclasses import replace
from datetime import datetime, timedelta

from cutwatch.model.handshakes import Handshake, Latch
from cutwatch.model.names import derive_id
from cutwatch.model.reactions import (
    CAUSE_CODES,
    Action,
    Ground,
    Reaction,
    ReactionStep,
    ResetSource,
    StepKind,
)
from cutwatch.reactions.policy import PROMPT_S, Whereabouts, too_late

Outcome = tuple[Handshake, list[ReactionStep]]

# An action has failed if it is not read back by then. One reconnect fits in.
ARRIVAL = timedelta(seconds=PROMPT_S)
# A reset that rises just as an action is written may be the PLC's quick answer, or a button that
# was pressed for something else. It counts once it has lasted longer than a press.
LONGER_THAN_A_PRESS = timedelta(seconds=1)
# Monitors repeat only their last seconds. A file that is replayed again repeats more.
MOST_ACTED = 200
# A PLC that never resets would otherwise make the state outgrow a message.
MOST_LATCHES = 100
# What fits a PLC's INT.
LARGEST_TOOL = 32767


def wanted(state: Handshake) -> set[Action]:
    return {action for each in shown(state) for action in each.reaction.actions}


def shown(state: Handshake) -> list[Latch]:
    return [latch for latch in state.latches if not latch.waiting]


def details(state: Handshake) -> dict[str, int | str]:
    """What goes with the actions: of the most urgent reaction, and the oldest of equals."""
    if (lead := _lead(state)) is None:
        return {"cause": 0, "channel": 0, "tool": 0, "tool_name": ""}
    digits = re.search("[0-9]+", lead.tool or "")
    number = int(digits[0]) if digits else 0
    return {
        "cause": CAUSE_CODES[lead.cause],
        "channel": lead.channel or 0,
        "tool": number if number <= LARGEST_TOOL else 0,
        "tool_name": lead.tool or "",
    }


def acted_key(reaction: Reaction) -> str:
    return f"{reaction.alarm}+" if reaction.escalated else reaction.alarm


def take(state: Handshake, reaction: Reaction, cut: str | None, now: datetime) -> Outcome:
    """A repeat changes nothing, though it may be late by now, or follow its own escalation."""
    steps = [_step(StepKind.DECIDED, reaction, now)]
    if not reaction.armed or Ground.NOT_ON_TRIAL in reaction.grounds:
        would_have = [_step(StepKind.WOULD_HAVE, reaction, now)] if reaction.actions else []
        return state, steps + would_have
    keys = acted_key(reaction), acted_key(replace(reaction, escalated=True))
    if any(key in state.acted for key in keys):
        return state, []
    latches = state.latches
    if reaction.actions:
        latches = (*latches, Latch(reaction=reaction, since=now, cut=cut))
    if len(latches) > MOST_LATCHES:
        spare = _adding_nothing(latches)
        latches = tuple(each for each in latches if each is not spare)
    return replace(state, latches=latches, acted=(*state.acted, keys[0])[-MOST_ACTED:]), steps


def note_written(state: Handshake, now: datetime, due: Collection[str]) -> Outcome:
    """`due` are the reactions that were shown when the write began."""
    new = [each for each in shown(state) if each.reaction.id in due and not each.written]
    steps = [_step(StepKind.WRITTEN, each.reaction, now) for each in new]
    return _changed(state, new, lambda each: replace(each, written=True)), steps


def note_read(state: Handshake, found: Collection[Action], now: datetime, *, calm: bool) -> Outcome:
    """`found` are set at the PLC. `calm`: before this, none was, and neither was reset."""
    unread = (each for each in shown(state) if each.written and not each.arrived)
    new = [each for each in unread if all(action in found for action in each.reaction.actions)]
    resettable = now + LONGER_THAN_A_PRESS if calm else None
    state = _changed(state, new, lambda each: replace(each, arrived=True, resettable=resettable))
    return state, [_step(StepKind.READ_BACK, each.reaction, now) for each in new]


def note_cleared(state: Handshake, cleared: Collection[Action]) -> Handshake:
    """`cleared` were read back as not set."""
    done = {*cleared, *wanted(state)}
    return replace(state, releasing=tuple(each for each in state.releasing if each not in done))


def note_reset_low(state: Handshake, now: datetime) -> Handshake:
    """From now on, reset answers all that has arrived."""
    early = [x for x in state.latches if x.arrived and (not x.resettable or x.resettable > now)]
    state = _changed(state, early, lambda each: replace(each, resettable=now))
    waiting = [each for each in state.latches if each.waiting]
    return _changed(state, waiting, lambda each: replace(each, waiting=False, since=now))


def note_reset_high(state: Handshake, now: datetime, *, rose: bool, names_tools: bool) -> Outcome:
    """A reset that is stuck, or older than an action, does not answer it.

    Where the PLC is told which tool to change, it has heard of one, so any other comes up next.
    """
    answered = [each for each in state.latches if each.resettable and each.resettable <= now]
    if not (answered or rose):
        return state, []
    lead = _lead(state)
    told = {(lead.channel, lead.tool)} if lead and Action.CHANGE_TOOL in lead.actions else set()
    state, steps = _release(state, answered, ResetSource.MACHINE, now)
    for reaction in (each.reaction for each in answered if names_tools):
        if Action.CHANGE_TOOL in reaction.actions and (reaction.channel, reaction.tool) not in told:
            told.add((reaction.channel, reaction.tool))
            following = replace(
                reaction,
                id=derive_id(reaction.id, "queued"),
                actions=(Action.CHANGE_TOOL,),
                grounds=(Ground.QUEUED,),
            )
            latch = Latch(reaction=following, since=now, waiting=True)
            state = replace(state, latches=(*state.latches, latch))
            steps.append(_step(StepKind.DECIDED, following, now))
    return state, steps


def clear(state: Handshake, reactions: Collection[str], now: datetime) -> Outcome:
    """A person has cleared the alarms of these reactions."""
    cleared = [each for each in state.latches if each.reaction.id in reactions]
    return _release(state, cleared, ResetSource.PERSON, now) if cleared else (state, [])


def review(state: Handshake, where: Whereabouts) -> Outcome:
    """What has not arrived in time has failed, and must not stop a later cut when it does."""
    overdue = [x for x in shown(state) if not x.arrived and where.now - x.since >= ARRIVAL]
    steps = [_step(StepKind.FAILED, x.reaction, where.now) for x in overdue if not x.failed]

    def failed(latch: Latch) -> Latch:
        reaction = latch.reaction
        if Action.STOP_NOW in reaction.actions and latch.cut not in where.cuts:
            grounds = (*reaction.grounds, Ground.LATE)
            reaction = replace(reaction, actions=too_late(reaction.actions), grounds=grounds)
        return replace(latch, reaction=reaction, failed=True)

    return _changed(state, overdue, failed), steps


def _release(state: Handshake, ended: list[Latch], by: ResetSource, now: datetime) -> Outcome:
    """Every action that is no longer wanted goes, even one whose latch was lost with a broker."""
    state = replace(state, latches=tuple(each for each in state.latches if each not in ended))
    state = replace(state, releasing=tuple(each for each in Action if each not in wanted(state)))
    steps = [replace(_step(StepKind.RESET, each.reaction, now), reset_by=by) for each in ended]
    return state, steps


def _lead(state: Handshake) -> Reaction | None:
    reactions = (each.reaction for each in shown(state))
    return min(reactions, key=lambda each: list(Action).index(each.actions[0]), default=None)


def _adding_nothing(latches: tuple[Latch, ...]) -> Latch:
    """The oldest whose actions a later one has too. There are few sets of actions, so one is."""
    sets = [each.reaction.actions for each in latches]
    return next(each for place, each in enumerate(latches) if sets[place] in sets[place + 1 :])


def _changed(state: Handshake, some: list[Latch], change: Callable[[Latch], Latch]) -> Handshake:
    if not some:
        return state
    return replace(state, latches=tuple(change(x) if x in some else x for x in state.latches))


def _step(kind: StepKind, reaction: Reaction, now: datetime) -> ReactionStep:
    return ReactionStep(kind=kind, time=now, reaction=reaction)
