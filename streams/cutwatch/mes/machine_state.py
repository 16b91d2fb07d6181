"""What an andon light needs to know of a machine, from its open alarms and its ledger."""

from collections.abc import Sequence
from dataclasses import dataclass

from cutwatch.alarms.life_cycle import BLIND, Standing
from cutwatch.alarms.urgency import holds, most_urgent
from cutwatch.ledger.rules import NOT_WATCHED
from cutwatch.model.findings import Severity


@dataclass(frozen=True, kw_only=True)
class MachineState:
    machine: str
    hold: bool
    link_lost: bool
    watched: bool
    # The code of the reason, while it is not watched.
    unwatched: str | None
    # Whether a hole in its ledger has an event that nobody has cleared.
    hole: bool
    open: int
    unacknowledged: int
    # Of the alarm that most needs a person.
    alarm: str | None
    severity: Severity | None
    kind: str | None
    message: str | None


def state_of(
    machine: str, open_alarms: Sequence[Standing], unwatched: str | None = None
) -> MachineState:
    """`unwatched` is the reason that the ledger gives for the present, if it gives one."""
    kinds = [each.alarm.kind for each in open_alarms]
    unwatched = next((kind for kind in kinds if kind in BLIND), unwatched)
    shown = [each for each in open_alarms if each.status.state != "shelved"]
    worst = first.alarm if (first := most_urgent(shown)) else None
    return MachineState(
        machine=machine,
        hold=any(map(holds, shown)),
        # Shelving quiets the alarm, but the machine is no better watched for that.
        link_lost=unwatched not in (None, "signed_off"),
        watched=unwatched is None,
        unwatched=unwatched,
        hole=NOT_WATCHED in kinds,
        open=len(shown),
        unacknowledged=sum(not each.status.acknowledged for each in shown),
        alarm=worst.id if worst else None,
        severity=worst.severity if worst else None,
        kind=worst.kind if worst else None,
        message=worst.message if worst else None,
    )
