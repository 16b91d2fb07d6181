"""Which alarms fold into a flood, and how far a person's answer to one of them reaches.

Folding only shortens the list. An answer holds for the alarms that repeat the answered one, and
the others leave the flood, so that nothing is cleared or shelved unseen.
"""

import math
from collections.abc import Iterable, Sequence
from datetime import datetime, timedelta

from cutwatch.alarms.life_cycle import RANK, Standing
from cutwatch.model.alarm import Alarm

# A flood ends with a pause this long.
FLOOD = timedelta(minutes=10)
NEVER_FOLDED = ("signal_lost", "monitor_lost", "plc_lost")
# A load within this share of its lower limit from zero is none: the tool or the part is missing.
NO_LOAD_SHARE = 0.2
# Two alarms are at one place in a cut if their paths differ by less than this share.
SAME_PLACE_SHARE = 0.1


def choose_lead(alarm: Alarm, candidates: Iterable[Standing], now: datetime) -> Standing | None:
    """Which of its machine's unfolded alarms this one folds into, if any."""
    fitting = [lead for lead in candidates if _takes_in(lead, alarm, now)]
    return max(fitting, key=lambda lead: (RANK[lead.alarm.severity], lead.latest), default=None)


def repeats(alarm: Alarm, answered: Alarm) -> bool:
    """Whether `alarm` tells nothing new to a person who has seen `answered`.

    A breakage and a harmless hard spot can leave the same record, so a critical alarm is news
    unless both found no load at all at one place.
    """
    if _is_always_news(alarm) or not _is_like(alarm, answered) or alarm.program != answered.program:
        return False
    same_place = math.isclose(alarm.path or 0, answered.path or 0, rel_tol=SAME_PLACE_SHARE)
    return alarm.severity != "critical" or (_found_no_load(answered) and same_place)


def in_groups(members: Sequence[Standing]) -> list[list[Standing]]:
    """The members of a broken-up flood as new ones, each a lead followed by its repeats."""
    groups: list[list[Standing]] = []
    for each in sorted(members, key=lambda member: -RANK[member.alarm.severity]):
        homes = () if _is_always_news(each.alarm) else groups
        home = next((group for group in homes if repeats(each.alarm, group[0].alarm)), None)
        if home:
            home.append(each)
        else:
            groups.append([each])
    return groups


def _takes_in(lead: Standing, alarm: Alarm, now: datetime) -> bool:
    if alarm.id == lead.alarm.id or alarm.kind in NEVER_FOLDED or alarm.severity == "info":
        return False
    if until := lead.status.shelved_until:
        return now < until and alarm.severity != "critical" and repeats(alarm, lead.alarm)
    # Once a person has answered, the next alarm must call them again.
    waiting = lead.status.state == "raised" and abs(alarm.detected - lead.latest) <= FLOOD
    return waiting and _is_like(alarm, lead.alarm)


def _is_like(alarm: Alarm, lead: Alarm) -> bool:
    names = ("category", "kind", "channel", "signal", "tool", "simulated")
    same = all(getattr(alarm, name) == getattr(lead, name) for name in names)
    return same and RANK[alarm.severity] <= RANK[lead.severity]


def _is_always_news(alarm: Alarm) -> bool:
    return alarm.severity == "critical" and not _found_no_load(alarm)


def _found_no_load(alarm: Alarm) -> bool:
    """Whether the cut had no load from its start. One whose alarm escalated had some before."""
    if alarm.kind != "load_fell" or alarm.escalated or alarm.value is None or not alarm.limit:
        return False
    return abs(alarm.value) < NO_LOAD_SHARE * alarm.limit
