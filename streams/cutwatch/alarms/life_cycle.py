"""An alarm's life after ISA-18.2: its states, and what moves it between them.

ISA-18.2's "returned to normal, unacknowledged" is `cleared` with `acknowledged` false.
"""

import re
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from typing import Literal

from cutwatch.errors import InputError
from cutwatch.model.alarm import Alarm
from cutwatch.model.findings import Severity
from cutwatch.model.kinds import Change
from cutwatch.model.names import check_name

State = Literal["raised", "acknowledged", "shelved", "cleared"]
# Operator feedback. It shows in an alarm's history; subscribers hear only of the step it causes.
Called = Literal["called_true", "called_false"]
# These steps of a flood's lead are also those of the alarms that are folded into it.
FLOOD_WIDE = ("acknowledged", "shelved", "unshelved", "cleared", "commented", "undone")
# The steps that a person can take back.
ANSWERS = ("acknowledged", "shelved", "unshelved", "cleared")

RANK: dict[Severity, int] = {"info": 0, "warning": 1, "critical": 2}
# Who made a change that no person made.
SYSTEM = "cutwatch"
LONGEST_SHELF = timedelta(days=7)
# Two shelves that end this close together are one request that came twice.
SAME_SHELF = timedelta(seconds=10)
LONGEST_REASON = 2000
# The kinds of event that say that no usable samples arrive.
BLIND = ("signal_lost", "source_unusable", "source_too_slow")
# The kinds of event that end a machine's alarms of other kinds.
ENDS = {
    "signal_restored": BLIND,
    "monitor_restored": ("monitor_lost",),
    "plc_restored": ("plc_lost",),
    "disk_ok": ("disk_low", "disk_full"),
    "cutter_recognised": ("cutter_unknown",),
}
# The alarm about an odd reference. Its cut may be long past, so it says nothing of the present.
OUTLIER = "reference_outlier"


class StateError(InputError):
    """The alarm's state does not allow what was asked."""


@dataclass(frozen=True, kw_only=True)
class Status:
    """Where an alarm stands. A folded alarm follows the one that it is folded into."""

    state: State = "raised"
    acknowledged: bool = False
    shelved_until: datetime | None = None
    folded_into: str | None = None
    # The alarm itself and those that are folded into it.
    count: int = 1


@dataclass(frozen=True, kw_only=True)
class Standing:
    """An alarm as it is now. `latest` is when it, or the last one folded into it, was detected."""

    alarm: Alarm
    status: Status
    latest: datetime


@dataclass(frozen=True, kw_only=True)
class AlarmEvent:
    """One step in an alarm's life, with the alarm and its status as that step left them."""

    id: str
    change: Change | Called
    time: datetime
    who: str
    why: str | None
    status: Status
    alarm: Alarm


def arrival(alarm: Alarm) -> tuple[str, Change]:
    """The id and change of the event that a record on the alarm topic is."""
    return (f"{alarm.id}-escalated", "escalated") if alarm.escalated else (alarm.id, "raised")


def check_author(who: str, why: str | None) -> tuple[str, str | None]:
    """Who acts and why, fit to store. A blank reason is none."""
    if why and (
        len(why) > LONGEST_REASON or re.search(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff]", why)
    ):
        raise InputError(f"the reason must be text of at most {LONGEST_REASON} characters")
    return check_name("user", who), (why or "").strip() or None


def first_status(alarm: Alarm, lead: Standing | None) -> Status:
    if lead:
        return replace(lead.status, folded_into=lead.alarm.id, count=1)
    # An `info` event needs no answer.
    return Status(state="cleared", acknowledged=True) if alarm.severity == "info" else Status()


def acknowledge(status: Status) -> Status:
    state = "acknowledged" if status.state == "raised" else status.state
    return replace(status, state=state, acknowledged=True)


def clear(status: Status) -> Status:
    """A person who clears an alarm has also seen it."""
    return acknowledge(return_to_normal(status))


def reopen(status: Status) -> Status:
    """For an alarm that was taken for false and is true after all: seen, but not dealt with."""
    return replace(status, state="acknowledged", acknowledged=True, shelved_until=None)


def return_to_normal(status: Status) -> Status:
    return replace(status, state="cleared", shelved_until=None)


def shelve(status: Status, until: datetime, now: datetime) -> Status:
    if until.utcoffset() is None:
        raise InputError("the end of a shelf needs a time zone")
    if not now < until <= now + LONGEST_SHELF:
        raise InputError(f"a shelf must end in the future, within {LONGEST_SHELF.days} days")
    if status.state == "cleared":
        raise StateError("a cleared alarm cannot be shelved")
    if status.shelved_until and abs(until - status.shelved_until) < SAME_SHELF:
        return status
    return replace(status, state="shelved", shelved_until=until)


def unshelve(status: Status) -> Status:
    """A person who takes an alarm off its shelf has seen it."""
    return reopen(status) if status.state == "shelved" else status


def end_shelf(status: Status) -> Status:
    """When its time is up it is unacknowledged, as more may have folded into it meanwhile."""
    return Status(count=status.count) if status.state == "shelved" else status


def restore(status: Status, earlier: Status, now: datetime) -> Status:
    """As it stood before an answer, but in the flood that it is in now."""
    if earlier.shelved_until and earlier.shelved_until <= now:
        earlier = end_shelf(earlier)
    return replace(earlier, folded_into=status.folded_into, count=status.count)
