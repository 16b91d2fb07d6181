"""A part's record: was every cut watched, and was each ok."""

from dataclasses import dataclass

import sqlalchemy as sa

from cutwatch.errors import InputError, NotFoundError
from cutwatch.method.life_cycle import OUTLIER
from cutwatch.method.records import Alarm, Verdict
from cutwatch.store import alarm_list, cut_list, tables, verdicts
from cutwatch.store.cut_list import Archived

MOST_CUTS = 10_000


@dataclass(frozen=True, kw_only=True)
class PartRecord:
    part: str
    verdict: Verdict
    every_cut_watched: bool
    every_cut_ok: bool
    # What stands in the way of `ok`.
    reasons: list[str]
    cuts: list[Archived]
    alarms: list[Alarm]


def record_of(connection: sa.Connection, part: str) -> PartRecord:
    """A person's word overrules a verdict, but nothing makes an unwatched cut a watched one."""
    page = cut_list.page(connection, cut_list.Filter(part=part), limit=MOST_CUTS)
    if page.cursor:
        raise InputError(f"more than {MOST_CUTS} cuts carry this part's id; list them by page")
    cuts = page.cuts[::-1]
    alarms = [each.alarm for each in alarm_list.select(connection, tables.alarms.c.part == part)]
    if not (cuts or alarms):
        raise NotFoundError(f"no cut of the part {part[:40]!r} is archived")

    unwatched = [str(each.cut.reason) for each in cuts if each.cut.verdict == "unmonitored"]
    unwatched += [alarm.message for alarm in alarms if alarm.kind == "signal_lost"]
    unwatched += [] if cuts else ["no cut of it is archived"]
    faults = [fault for each in cuts if (fault := _fault(each))]
    # A collision has no cut, and an alarm is archived before its cut is.
    archived = {each.cut.id for each in cuts}
    apart = [a for a in alarms if a.category == "cut" and a.kind != OUTLIER]
    apart = [alarm for alarm in apart if alarm.cut not in archived]
    calls = verdicts.of(connection, [alarm.id for alarm in apart])
    faults += [a.message for a in apart if not (a.id in calls and calls[a.id].good)]
    return PartRecord(
        part=part,
        verdict="alarm" if faults else "unmonitored" if unwatched else "ok",
        every_cut_watched=not unwatched,
        every_cut_ok=not (faults or unwatched),
        reasons=list(dict.fromkeys(faults + unwatched)),
        cuts=cuts,
        alarms=alarms,
    )


def _fault(each: Archived) -> str | None:
    if each.call:
        return None if each.call.good else f"{each.call.who} called a cut bad"
    return each.cut.reason if each.cut.verdict == "alarm" else None
