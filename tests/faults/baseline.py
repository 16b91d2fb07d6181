"""The cuts and alarms of an undisturbed run, and how the plant's differ from them."""

import hashlib
from collections import Counter, defaultdict
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
import sqlalchemy as sa
from numpy.lib.recfunctions import structured_to_unstructured

from cutwatch.bus.cloud_events import decode_with_headers
from cutwatch.bus.codec import MessageError
from cutwatch.detection.engine import Engine
from cutwatch.model.alarm import Alarm
from cutwatch.model.cut import Cut
from cutwatch.model.samples import unpack
from cutwatch.store.sql import tables
from cutwatch.store.sql.archive.catalogue import StoredCatalogue
from cutwatch.store.sql.database import from_json
from cutwatch.telemetry.clock import now

# The rig checks these against how long machines have really waited.
ABOUT_MONITORS = ("monitor_lost", "monitor_restored")


@dataclass(frozen=True)
class Difference:
    """Ids. A record that is there, but is not as it should be, counts as lost and as invented."""

    alarms_lost: set
    alarms_invented: set
    cuts_lost: set
    cuts_invented: set


def comparable(record):
    """The record without what differs from run to run: its times and its limits' versions."""
    if isinstance(record, Cut):
        return replace(record, time=None, limit_versions=())
    return replace(record, time=None, sent=None, detected=None, late=False, limit_version=None)


def _digest(rows):
    """Of samples' roles, sequence and values. Adding zero makes -0.0 the 0.0 that it equals."""
    values = structured_to_unstructured(rows, np.float64) + 0.0
    return rows.dtype.names, hashlib.md5(values.tobytes()).hexdigest()


def published(site, topic, kind):
    """Each record of this kind, repeats included, with the time at which it was published."""
    found = []
    for message in site.messages(topic):
        with suppress(MessageError):
            record = decode_with_headers(message.value(), message.headers(), kind)
            found.append((record, message.timestamp()[1] / 1000))
    return found


class Baseline:
    def __init__(self, site, database):
        self._site, self._database = site, database
        # The engine that `check` runs. Its reports would leave out the cuts' samples.
        self._engine = Engine(StoredCatalogue(database), now)
        # An alarm that escalates has two forms, and the archive keeps the last.
        self.alarms = defaultdict(list)
        self.cuts = {}
        self._samples = defaultdict(set)
        # Expected `signal_lost` and `signal_restored` events. They are counted by machine and kind,
        # as their ids depend on where a signal broke off.
        self.link_events = Counter()
        self._references = set(self._archived_cuts())

    def expect(self, streams):
        for event in (event for stream in streams for event in self._engine.watch(stream)):
            if isinstance(event, Alarm):
                self.alarms[event.id].append(comparable(event))
            elif isinstance(event, Cut):
                self.cuts[event.id] = comparable(event)
            else:
                rows = event.array()
                self._samples[event.cut].add((event.first_sequence, len(rows), _digest(rows)))

    def compare(self):
        """With the archive, and with what a subscriber to the alarm topic has been told."""
        archived = {
            row.id: comparable(from_json(Alarm, row.record)) for row in self._rows(tables.alarms)
        }
        told = [comparable(alarm) for alarm, _ in published(self._site, "alarms", Alarm)]
        heard = set(told)
        lost = {
            name
            for name, forms in self.alarms.items()
            if archived.get(name) != forms[-1] or not heard.issuperset(forms)
        }
        others = {
            a.id: a
            for a in (*told, *archived.values())
            if a not in self.alarms.get(a.id, ()) and a.kind not in ABOUT_MONITORS
        }
        awaited, invented = self.link_events.copy(), set()
        for name, alarm in others.items():
            if awaited[alarm.machine, alarm.kind] and name in archived and alarm in heard:
                awaited[alarm.machine, alarm.kind] -= 1
            else:
                invented.add(f"{name} {alarm.machine} {alarm.kind}")
        lost |= {f"{machine} {kind}" for machine, kind in awaited.elements()}

        cuts = self._archived_cuts()
        right = {
            name for name, cut in self.cuts.items() if cuts.get(name) == (cut, self._samples[name])
        }
        return Difference(
            lost, invented, self.cuts.keys() - right, cuts.keys() - right - self._references
        )

    def _archived_cuts(self):
        pieces, samples = tables.cut_samples.c, defaultdict(set)
        for cut, first, count, signals, packed in self._rows(
            *pieces["cut", "first_sequence", "count", "signals", "rows"]
        ):
            samples[cut].add((first, count, _digest(unpack(count, tuple(signals.split()), packed))))
        return {
            row.id: (
                comparable(from_json(Cut, row.record | {"verdict": row.verdict})),
                samples[row.id],
            )
            for row in self._rows(tables.cuts)
        }

    def _rows(self, *columns):
        with self._database.read() as connection:
            return connection.execute(sa.select(*columns)).all()
