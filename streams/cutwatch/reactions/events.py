"""The events that `react` raises itself."""

from datetime import datetime

from cutwatch.model.alarm import Alarm
from cutwatch.model.names import derive_id
from cutwatch.model.reactions import ReactionStep
from cutwatch.reactions.wording import describe_step


def failure_event(step: ReactionStep) -> Alarm:
    reaction = step.reaction
    return Alarm(
        id=derive_id(reaction.id, "reaction_failed"),
        machine=step.machine,
        category="link",
        kind="reaction_failed",
        severity="critical",
        message=describe_step(step),
        time=step.time,
        detected=step.time,
        simulated=reaction.simulated,
        recorded=reaction.recorded,
        channel=reaction.channel,
        tool=reaction.tool,
        part=reaction.part,
    )


def link_event(machine: str, plc: str, error: str | None, now: datetime) -> Alarm:
    """That a running machine's PLC is out of reach or, with no error, that it is back."""
    kind = "plc_lost" if error else "plc_restored"
    return Alarm(
        id=derive_id(machine, kind, now.timestamp()),
        machine=machine,
        category="link",
        kind=kind,
        severity="warning" if error else "info",
        message=f"it cannot be stopped: {plc}: {error}" if error else f"{plc} answers again",
        time=now,
        detected=now,
    )
