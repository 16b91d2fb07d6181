"""Reactions in an operator's words."""

from collections.abc import Collection
from datetime import timedelta

from cutwatch.ledger.rules import spell_length
from cutwatch.model.reactions import (
    Action,
    Ground,
    Override,
    ReactionCause,
    ReactionStep,
    ResetSource,
    StepKind,
)

ACTIONS = {
    Action.STOP_NOW: "stop now",
    Action.STOP_AFTER_PART: "stop after this part",
    Action.CHANGE_TOOL: "change the tool",
    Action.REJECT_PART: "reject the part",
}
CAUSES = {
    ReactionCause.BREAKAGE: "breakage",
    ReactionCause.COLLISION: "collision",
    ReactionCause.NO_CONTACT: "missing tool or part",
    ReactionCause.OVERLOAD: "overload",
    ReactionCause.CHIPPING: "chipping",
    ReactionCause.HIGH_LOAD: "high load",
    ReactionCause.UNKNOWN: "unusual cut",
    ReactionCause.WEAR: "wear",
    ReactionCause.UNWATCHED_PARTS: "a run of unwatched parts",
    ReactionCause.SIGNAL_LOST: "lost signal",
}
GROUNDS = {
    Ground.OVERRIDDEN: "an override applies",
    Ground.UNCONFIRMED_LIMITS: "its limits are borrowed, scaled or provisional",
    Ground.LATE: "it came too late to stop its cut",
    Ground.LONG_GONE: "its part is long gone",
    Ground.NOT_ON_TRIAL: "its stream is replayed or simulated, and the machine is not on trial",
    Ground.QUEUED: "it waited for the change of another tool",
}
# Of an alarm's gravest action.
RESULTS = {
    "told": "no action",
    "would_have": "not armed",
    "pending": "on its way",
    "failed": "did not arrive",
    "set": "set",
    "reset": "set, and reset since",
}


def describe_actions(actions: Collection[Action]) -> str:
    return (
        ", ".join(ACTIONS[action] for action in Action if action in actions) or "only tell people"
    )


def describe_scope(override: Override) -> str:
    scope = CAUSES[override.cause] if override.cause else "any alarm of a cut"
    scope += f" of {override.tool}" if override.tool else ""
    return scope + (f" in the operation {override.operation}" if override.operation else "")


def describe_delay(seconds: float) -> str:
    if abs(seconds) < 1:
        return f"{1000 * seconds:.{1 if abs(seconds) < 0.1 else 0}f} ms"
    return f"{seconds:.1f} s" if seconds < 60 else spell_length(timedelta(seconds=seconds))


def describe_step(step: ReactionStep) -> str:
    reaction, plc = step.reaction, step.plc or "the machine"
    actions = describe_actions(reaction.actions)
    grounds = " and ".join(GROUNDS[ground] for ground in reaction.grounds)
    match step.kind:
        case StepKind.DECIDED:
            return f"decided on {CAUSES[reaction.cause]}: {actions}{grounds and f', as {grounds}'}"
        case StepKind.WOULD_HAVE:
            return f"not armed, or it would have been told: {actions}"
        case StepKind.WRITTEN:
            return f"written to {plc}: {actions}"
        case StepKind.READ_BACK:
            return f"read back from {plc}"
        case StepKind.FAILED:
            return f"{plc} was not told to {actions}: {step.error}"
        case StepKind.RESET if step.reset_by is ResetSource.PERSON:
            return "reset, as a person cleared the alarm"
        case StepKind.RESET:
            return f"reset at the machine, through {plc}"
