"""A machine's ledger: the monitors' stretches laid end to end, and what is missing between them.

Only a stretch can make time judged. Each says what holds after it, its sequel. Time that no stretch
covers is entered as that sequel, or as a hole if the next stretch should have followed at once. So
a failure shows even if it could report nothing.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from typing import Literal

from cutwatch.ledger.stretches import HoleCause, Sequel, Stretch, Watched
from cutwatch.model.alarm import Alarm
from cutwatch.model.findings import Severity
from cutwatch.model.names import derive_id
from cutwatch.model.ticks import LONG_GAP_S

EXPLANATIONS: dict[HoleCause, str] = {
    "overrun": "the broker dropped samples before a monitor had read them",
    "not_archived": "cuts or alarms were judged, but never reached the archive",
    "disk_full": "cuts were judged, but not archived, as the disk was full",
    "plant_down": "the plant went down without warning, and its broker kept nothing",
    "records_lost": "the monitor's reports on this time were lost, or undone by a restore",
    "unaccounted": "no monitor has reported on this time",
    "signal_lost": "no usable samples came",
    "samples_lost": "samples were lost on their way",
    "stopped": "the plant or the machine's adapter was stopped",
    "signed_off": "the machine's source had signed off",
    "plant_off": "the plant was stopped between two recordings",
    "cut_unmonitored": "a cut could not be judged at the time; see its record",
}
# Time with one of these findings is no hole, as every cut in it has a record.
_NO_HOLES = ("judged", "idle", "plant_off", "cut_unmonitored")
_UNARCHIVED = ("not_archived", "disk_full")
DELIBERATE = ("stopped", "signed_off")
HOLES = tuple(reason for reason in EXPLANATIONS if reason not in _NO_HOLES)

NOT_WATCHED = "not_watched"
# Holes of one reason that follow each other this closely share an event.
SAME_OUTAGE = timedelta(minutes=1)
# A shorter gap in a source's samples is only an `info` event.
BRIEF = timedelta(seconds=5)
LONG_GAP = timedelta(seconds=LONG_GAP_S)
# Two monitors that go over the same samples end their last stretches this near each other.
SAME_MOMENT = timedelta(milliseconds=10)


@dataclass(kw_only=True)
class Entry:
    """A stretch of the ledger. It has no end while it goes on."""

    machine: str
    start: datetime
    end: datetime | None
    finding: Watched
    # Of a hole: the parts that are known to have been in the machine.
    parts: tuple[str, ...] = ()

    @property
    def is_hole(self) -> bool:
        return self.finding in HOLES


@dataclass(frozen=True, kw_only=True)
class LedgerLine:
    """An entry as users read it."""

    machine: str
    start: datetime
    end: datetime | None
    state: Literal["judged", "idle", "unwatched"]
    reason: HoleCause | None
    # Whether cuts may have been missed.
    hole: bool
    parts: tuple[str, ...]
    message: str | None


@dataclass(kw_only=True)
class LedgerHead:
    """Where a machine's ledger ends, and what has held since."""

    machine: str
    # The Kafka partition of its samples. None if no monitor has seen any.
    partition: int | None = None
    end: datetime
    sequel: Sequel = "idle"
    # For a machine that sends only recordings: when the outage that `sequel` names was over.
    until: datetime | None = None
    part: str | None = None
    live: bool = False
    simulated: bool = False
    # The last entry's start and finding, so that it can be extended.
    last: tuple[datetime, Watched] | None = None
    # The reason and the end of the last hole for which an event was raised.
    told: tuple[Watched, datetime] | None = None


@dataclass
class Posting:
    """Extends a ledger. `entries` are new or longer, and `untold` the holes that need an event."""

    head: LedgerHead
    entries: list[Entry] = field(default_factory=list)
    untold: list[Entry] = field(default_factory=list)

    def add(self, stretch: Stretch, partition: int) -> None:
        """What the ledger holds already stands, so a stretch may come again, or overlap."""
        head = self.head
        if stretch.end < head.end - SAME_MOMENT:
            return
        # Two monitors that go over a stream's opening may place it a little apart.
        if head.sequel or stretch.start - head.end >= LONG_GAP:
            self.pass_to(stretch.start, stretch.first_part)
        # A cut that was not archived is of the part at its end, whatever came before it.
        first_part = None if stretch.finding in _UNARCHIVED else stretch.first_part
        self._enter(stretch.end, stretch.finding, first_part, stretch.last_part)
        head.partition, head.sequel, head.until = partition, stretch.sequel, None
        head.part, head.live, head.simulated = stretch.last_part, stretch.live, stretch.simulated

    def pass_to(self, time: datetime, next_part: str | None = None) -> None:
        """Enter the time from the ledger's end to `time`, which no stretch covers."""
        head = self.head
        parts = (head.part, next_part)
        # A source that signs off has finished its work, unless it returns with the same part.
        if head.sequel == "signed_off" and head.part != next_part:
            parts = (None, None)
        self._enter(min(head.until or time, time), head.sequel or "records_lost", *parts)
        self._enter(time, "idle")

    def interrupt(self, reason: HoleCause, start: datetime, end: datetime | None) -> None:
        """Between these times, whatever came to the machine's partition may have been lost."""
        head = self.head
        if head.sequel == "idle" or head.until:
            self.pass_to(start)
            head.sequel, head.until, head.part = None, None, None
        if head.sequel is None:
            head.sequel = reason
            self._tell(self._entry(None if head.live else end, reason, head.part))
        # A live machine is not watched until it is heard again.
        if not head.live and head.sequel != "signal_lost":
            head.until = end

    def events(self, now: datetime) -> list[Alarm]:
        return [_event(hole, now, simulated=self.head.simulated) for hole in self.untold]

    def _entry(self, end: datetime | None, finding: Watched, *parts: str | None) -> Entry:
        named = _distinct(filter(None, parts)) if finding in HOLES else ()
        head = self.head
        return Entry(machine=head.machine, start=head.end, end=end, finding=finding, parts=named)

    def _enter(self, end: datetime, finding: Watched, *parts: str | None) -> None:
        head = self.head
        if end <= head.end:
            return
        entry = self._entry(end, finding, *parts)
        self._tell(entry)
        if head.last and head.last[1] == finding:
            entry = replace(entry, start=head.last[0])
        self.entries[-1:] = joined([*self.entries[-1:], entry])
        head.end, head.last = end, (entry.start, finding)

    def _tell(self, hole: Entry) -> None:
        # A lost signal has an event of its own.
        if not hole.is_hole or hole.finding == "signal_lost":
            return
        told, self.head.told = self.head.told, (hole.finding, hole.end or hole.start)
        if not (told and told[0] == hole.finding and hole.start - told[1] <= SAME_OUTAGE):
            self.untold.append(replace(hole))
        elif self.untold and (same := self.untold[-1]).finding == hole.finding:
            same.end = hole.end


def joined(entries: Iterable[Entry]) -> list[Entry]:
    """One machine's entries in order, with neighbours of the same finding as one."""
    found: list[Entry] = []
    for entry in entries:
        if found and (before := found[-1]).finding == entry.finding:
            parts = _distinct((*before.parts, *entry.parts))
            found[-1] = replace(before, end=entry.end, parts=parts)
        else:
            found.append(entry)
    return found


def describe(hole: Entry, *, at_least: bool = False) -> str:
    start = f"{hole.start:%Y-%m-%d %H:%M:%S} UTC"
    if hole.end is None:
        return f"not watched since {start}: {explain(hole.finding)}"
    length = "at least " * at_least + spell_length(hole.end - hole.start)
    return f"not watched for {length} from {start}: {explain(hole.finding)}"


def line_of(entry: Entry) -> LedgerLine:
    reason = _reason(entry.finding)
    return LedgerLine(
        machine=entry.machine,
        start=entry.start,
        end=entry.end,
        state="unwatched" if reason else "idle" if entry.finding == "idle" else "judged",
        reason=reason,
        hole=entry.is_hole,
        parts=entry.parts,
        message=explain(entry.finding),
    )


def explain(finding: Watched) -> str | None:
    return EXPLANATIONS[reason] if (reason := _reason(finding)) else None


def spell_length(length: timedelta) -> str:
    seconds = length.total_seconds()
    if seconds < 120:
        return f"{max(seconds, 0.1):.1f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7200 else f"{seconds / 3600:.1f} h"


def _event(hole: Entry, now: datetime, *, simulated: bool) -> Alarm:
    brief = hole.finding == "samples_lost" and hole.end and hole.end - hole.start < BRIEF
    severity: Severity = "info" if brief or hole.finding in DELIBERATE else "warning"
    return Alarm(
        id=derive_id(hole.machine, NOT_WATCHED, hole.start.timestamp(), hole.finding),
        machine=hole.machine,
        category="link",
        kind=NOT_WATCHED,
        severity=severity,
        message=describe(hole, at_least=hole.finding not in DELIBERATE),
        time=hole.start,
        detected=now,
        simulated=simulated,
        part=hole.parts[0] if len(hole.parts) == 1 else None,
    )


def _reason(finding: Watched) -> HoleCause | None:
    return next((reason for reason in EXPLANATIONS if reason == finding), None)


def _distinct(parts: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(parts)))
