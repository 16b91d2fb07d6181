"""What a plant has archived of the parts made, and whether its ledger shows the rest as holes."""

import json
import math
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime

import numpy as np

from cutwatch.detection.engine import Engine
from cutwatch.model.alarm import Alarm
from cutwatch.model.cut import Cut
from cutwatch.store.sql import tables
from cutwatch.store.sql.archive.catalogue import StoredCatalogue
from cutwatch.store.sql.database import Database
from cutwatch.telemetry.clock import now

# Samples are sent in bursts, and a ledger's times are those of sending.
TOLERANCE_S = 0.05


@dataclass(frozen=True)
class Expected:
    """A cut or an alarm of an undisturbed run, and when the samples behind it were sent."""

    id: str
    machine: str
    outcome: str
    start: float
    end: float


@dataclass(frozen=True)
class Unwatched:
    start: float
    end: float
    hole: bool
    reason: str


def outside_holes(missing, unwatched):
    """Those that touch no hole, or of which the ledger calls any moment judged or idle."""

    def is_in_ledger(each):
        own = [u for u in unwatched[each.machine] if u.start <= each.end and u.end >= each.start]
        covered_to = each.start
        for stretch in own:
            if stretch.start <= covered_to + TOLERANCE_S:
                covered_to = max(covered_to, stretch.end)
        return any(u.hole for u in own) and covered_to >= each.end - TOLERANCE_S

    return [each for each in missing if not is_in_ledger(each)]


class LedgerAudit:
    def __init__(self, site):
        self._site = site
        self.cuts, self.alarms = {}, {}

    def expect(self, streams, sent):
        """`sent` has when each sample was sent, by machine and stream."""
        with Database(self._site.settings) as database:
            engine = Engine(StoredCatalogue(database), now)
            for stream in streams:
                for event in sorted(engine.watch(stream), key=lambda e: isinstance(e, Alarm)):
                    times = sent[stream.machine, stream.context.stream]
                    self._expect(event, stream.trace.sequence, times)

    def _expect(self, event, sequences, sent):
        def when(sequence):
            return float(sent[min(np.searchsorted(sequences, sequence), len(sent) - 1)])

        if isinstance(event, Cut):
            times = when(event.start_sequence), when(event.end_sequence)
            self.cuts[event.id] = Expected(event.id, event.machine, event.verdict, *times)
        elif isinstance(event, Alarm) and event.category == "cut":
            # An alarm spans its cut: a hole anywhere in the cut can cost the alarm.
            cut, end = self.cuts.get(event.cut), when(event.sequence)
            times = (min(cut.start, end), cut.end) if cut else (end, end)
            self.alarms[event.id] = Expected(event.id, event.machine, event.severity, *times)

    def missing_cuts(self):
        """One that is archived with another verdict is missing too."""
        archived = {row.id: row.verdict for row in self._site.rows(tables.cuts)}
        return [each for each in self.cuts.values() if archived.get(each.id) != each.outcome]

    def missing_alarms(self):
        archived = self.archived_alarms()
        return [each for each in self.alarms.values() if archived.get(each.id) != each.outcome]

    def archived_alarms(self):
        return {row.id: row.severity for row in self._site.rows(tables.alarms, category="cut")}

    def unwatched(self):
        """By machine and in order, as `cutwatch ledger` tells a user."""
        found = defaultdict(list)
        for line in map(json.loads, self._site.ask("ledger", "--json").stdout.splitlines()):
            if line["state"] == "unwatched":
                start, end = (_seconds(line[key]) for key in ("start", "end"))
                found[line["machine"]].append(Unwatched(start, end, line["hole"], line["reason"]))
        return found


def _seconds(time):
    return datetime.fromisoformat(time).timestamp() if time else math.inf
