"""Which actions an alarm calls for. Pure, so that `react` and `backtest` cannot disagree."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from cutwatch.alarms.life_cycle import BLIND, OUTLIER
from cutwatch.model.alarm import Alarm
from cutwatch.model.names import derive_id, name_key
from cutwatch.model.reactions import Action, Ground, Override, Reaction, ReactionCause
from cutwatch.model.roles import CHANNELS
from cutwatch.reactions.parts import PARTS_UNWATCHED
from cutwatch.settings.reactions import ReactionSettings

# A warning stops nothing: a night lost to a hard bar costs more than a part set aside.
DEFAULTS: dict[ReactionCause, tuple[Action, ...]] = {
    ReactionCause.BREAKAGE: (Action.STOP_NOW, Action.CHANGE_TOOL, Action.REJECT_PART),
    ReactionCause.COLLISION: (Action.STOP_NOW, Action.REJECT_PART),
    ReactionCause.NO_CONTACT: (Action.STOP_NOW, Action.REJECT_PART),
    ReactionCause.OVERLOAD: (Action.STOP_NOW, Action.REJECT_PART),
    ReactionCause.CHIPPING: (Action.CHANGE_TOOL, Action.REJECT_PART),
    ReactionCause.HIGH_LOAD: (Action.REJECT_PART,),
    ReactionCause.UNKNOWN: (Action.REJECT_PART,),
    ReactionCause.WEAR: (Action.CHANGE_TOOL,),
    ReactionCause.UNWATCHED_PARTS: (Action.STOP_AFTER_PART,),
    # A gateway that rests with its machine raises it every evening.
    ReactionCause.SIGNAL_LOST: (),
}
# These show plainly whoever's limits found them.
PLAIN_CAUSES = (ReactionCause.BREAKAGE, ReactionCause.COLLISION)
# A stop that comes later than this after its sample may halt another cut. It is the second after
# which a monitor calls an alarm late, and as much again for the way from there.
PROMPT_S = 2.0
# Once so many parts have begun since, the part in hand says more of the tool than the alarm does.
GONE_PARTS = 2


@dataclass(frozen=True, kw_only=True)
class Whereabouts:
    """Where the machine is as an alarm is decided on, as far as that is known."""

    now: datetime
    # A monitor has its samples up to now.
    followed: bool = False
    # The ids of the cuts that are open, and when the latest parts began.
    cuts: tuple[str, ...] = ()
    parts_began: tuple[datetime, ...] = ()


def decide(
    alarm: Alarm, where: Whereabouts, settings: ReactionSettings, stored: Sequence[Override] = ()
) -> Reaction | None:
    """None for an event that is never acted on. A reaction with no actions only tells people.

    `stored` are the console's overrides, which beat equally specific ones of the settings.
    """
    if (cause := cause_of(alarm)) is None:
        return None
    override = _override(alarm, cause, (*stored, *settings.overrides))
    actions = override.actions if override else DEFAULTS[cause]
    grounds = [Ground.OVERRIDDEN] if override else []
    unconfirmed = alarm.provisional or alarm.watch in ("borrowed", "scaled")
    if (alarm.simulated or alarm.recorded) and not settings.trial:
        actions, grounds = (), [Ground.NOT_ON_TRIAL]
    elif _is_late(alarm, where) and _is_long_gone(alarm, where, settings.longest_part_s):
        actions, grounds = (), [Ground.LONG_GONE]
    elif Action.STOP_NOW in actions and _is_late(alarm, where):
        actions, grounds = too_late(actions), [*grounds, Ground.LATE]
    elif Action.STOP_NOW in actions and unconfirmed and cause not in PLAIN_CAUSES:
        actions, grounds = _deferred(actions), [*grounds, Ground.UNCONFIRMED_LIMITS]
    return Reaction(
        id=derive_id(alarm.id, alarm.escalated, settings.armed, settings.trial),
        machine=alarm.machine,
        alarm=alarm.id,
        escalated=alarm.escalated,
        cause=cause,
        actions=tuple(action for action in Action if action in actions),
        grounds=tuple(grounds),
        armed=settings.armed,
        shown=shown_at(alarm),
        detected=alarm.detected,
        channel=alarm.channel if alarm.channel in CHANNELS else None,
        tool=alarm.tool,
        operation=alarm.operation,
        part=alarm.part,
        simulated=alarm.simulated,
        recorded=alarm.recorded,
    )


def cause_of(alarm: Alarm) -> ReactionCause | None:
    if alarm.category == "cut" and alarm.kind != OUTLIER:
        if alarm.cause == "overload" and alarm.severity != "critical":
            return ReactionCause.HIGH_LOAD
        return ReactionCause(alarm.cause or "unknown")
    if alarm.category == "wear":
        return ReactionCause.WEAR
    if alarm.kind == PARTS_UNWATCHED:
        return ReactionCause.UNWATCHED_PARTS
    return ReactionCause.SIGNAL_LOST if alarm.kind in BLIND else None


def too_late(actions: Sequence[Action]) -> tuple[Action, ...]:
    """What takes the place of actions whose stop would no longer halt the cut at fault."""
    return _deferred((*actions, Action.REJECT_PART))


def shown_at(alarm: Alarm) -> datetime:
    """When the fault showed. `time` is by the control's clock, so it is the last resort."""
    return alarm.sent or (alarm.time if alarm.late else alarm.detected)


def _deferred(actions: Sequence[Action]) -> tuple[Action, ...]:
    wanted = {*actions, Action.STOP_AFTER_PART} - {Action.STOP_NOW}
    return tuple(action for action in Action if action in wanted)


def _override(alarm: Alarm, cause: ReactionCause, every: Sequence[Override]) -> Override | None:
    """An operation's beats a tool's, and that a machine's; then one that names the cause."""
    causes = (cause, None) if alarm.category == "cut" else (cause,)
    fitting = (
        each
        for each in every
        if each.cause in causes
        and each.operation in (None, alarm.operation)
        and (each.tool is None or name_key(each.tool) == name_key(alarm.tool))
    )
    return max(
        fitting, key=lambda x: (bool(x.operation), bool(x.tool), bool(x.cause)), default=None
    )


def _age_s(alarm: Alarm, where: Whereabouts) -> float:
    return (where.now - shown_at(alarm)).total_seconds()


def _is_late(alarm: Alarm, where: Whereabouts) -> bool:
    return alarm.late or (_age_s(alarm, where) > PROMPT_S and alarm.cut not in where.cuts)


def _is_long_gone(alarm: Alarm, where: Whereabouts, longest_part_s: float) -> bool:
    since = sum(began > shown_at(alarm) for began in where.parts_began)
    in_hand = where.followed and bool(where.parts_began) and since == 0
    # An edge stays worn from part to part, and is warned of only once.
    overtaken = since >= GONE_PARTS and alarm.category != "wear"
    return overtaken or (not in_hand and _age_s(alarm, where) > longest_part_s)
