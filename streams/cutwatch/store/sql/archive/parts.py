"""A part's record: was every cut watched, and was each ok."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from cutwatch.alarms.life_cycle import OUTLIER
from cutwatch.errors import InputError, NotFoundError
from cutwatch.ledger.rules import Entry, LedgerLine, describe, line_of
from cutwatch.model.alarm import Alarm
from cutwatch.model.cut import Verdict
from cutwatch.store.sql import tables
from cutwatch.store.sql.alarms import alarm_list, feedback
from cutwatch.store.sql.alarms.alarm_events import stored_time
from cutwatch.store.sql.archive import cut_list
from cutwatch.store.sql.archive.cut_list import Archived
from cutwatch.store.sql.ledger import ledger
from cutwatch.telemetry.clock import now

# No real part has more: its id was then not changed between parts.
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
    holes: list[LedgerLine]


def record_of(connection: sa.Connection, part: str) -> PartRecord:
    """Operator feedback overrules a verdict, but nothing makes an unwatched cut a watched one."""
    page = cut_list.page(connection, cut_list.CutFilter(part=part), limit=MOST_CUTS)
    if page.cursor:
        raise InputError(f"more than {MOST_CUTS} cuts carry this part's id; list them by page")
    cuts, own = page.cuts[::-1], tables.alarms.c.part == part
    alarms = [each.alarm for each in alarm_list.select(connection, own)]
    holes = holes_of(connection, part)
    if not (cuts or alarms or holes):
        raise NotFoundError(f"no cut of the part {part[:40]!r} is archived")

    apart = alarms_apart(connection, own)
    calls = feedback.of(connection, [feedback.subject_of(alarm) for alarm in apart])
    unwatched = [str(each.cut.reason) for each in cuts if each.cut.verdict == "unmonitored"]
    unwatched += [describe(hole) for hole in holes]
    unwatched += [] if cuts else ["no cut of it is archived"]
    faults = [fault for each in cuts if (fault := _fault(each))]
    for alarm in apart:
        if alarm.category == "link":
            unwatched.append(alarm.message)
        elif not ((call := calls.get(feedback.subject_of(alarm))) and call.good):
            faults.append(alarm.message)
    return PartRecord(
        part=part,
        verdict="alarm" if faults else "unmonitored" if unwatched else "ok",
        every_cut_watched=not unwatched,
        every_cut_ok=not (faults or unwatched),
        reasons=list(dict.fromkeys(faults + unwatched)),
        cuts=cuts,
        alarms=alarms,
        holes=[line_of(hole) for hole in holes],
    )


def alarms_apart(connection: sa.Connection, *conditions: Any) -> list[Alarm]:
    """The alarms that keep a part from being ok, and that no archived cut shows.

    A collision and a lost signal have no cut, and an alarm is archived before its cut is.
    """
    alarm = tables.alarms.c
    of_a_cut = (alarm.category == "cut") & (alarm.kind != OUTLIER)
    shown = sa.exists().where(tables.cuts.c.id == alarm.cut)
    spoiling = (of_a_cut & ~shown) | (alarm.kind == "signal_lost")
    found = alarm_list.select(connection, alarm.part.is_not(None), spoiling, *conditions)
    return [each.alarm for each in found]


def holes_of(connection: sa.Connection, part: str) -> list[Entry]:
    cut = tables.cuts.c
    query = sa.select(cut.machine, cut.time).where(*cut_list.CutFilter(part=part).conditions())
    times = defaultdict(list)
    for machine, time in connection.execute(query.order_by(cut.time)):
        times[machine].append(stored_time(time))
    return ledger.holes_of_part(connection, part, times, now())


def _fault(each: Archived) -> str | None:
    if each.call:
        return None if each.call.good else f"{each.call.who} called a cut bad"
    return each.cut.reason if each.cut.verdict == "alarm" else None
