"""Judge recordings as the live monitor would."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from cutwatch.clock import now
from cutwatch.method.bank import NO_LOG
from cutwatch.method.layout import LOG, Records
from cutwatch.method.records import Alarm, Cut, Verdict
from cutwatch.method.samples import Stream
from cutwatch.method.watcher import Watcher
from cutwatch.store.catalogue import StoredCatalogue


@dataclass(frozen=True)
class Report:
    """What was found in one recording."""

    stream: Stream
    cuts: list[Cut]
    alarms: list[Alarm]
    # A `layout.LOG` row for each sample, if curves were asked for.
    log: Records = field(repr=False)

    @property
    def verdict(self) -> Verdict:
        if self.alarms:
            return "alarm"
        return (
            "ok" if self.cuts and all(cut.verdict == "ok" for cut in self.cuts) else "unmonitored"
        )


def check(catalogue: StoredCatalogue, streams: Iterable[Stream], curves: bool) -> Iterator[Report]:
    watcher = Watcher(catalogue, now)
    for stream in streams:
        log = np.zeros(len(stream.trace), LOG) if curves else NO_LOG
        events = watcher.watch(stream, log)
        cuts = [event for event in events if isinstance(event, Cut)]
        if stream.machine not in catalogue.machines:
            reason = f"the plant has no machine {stream.machine!r}: `calibrate` or `learn` adds it"
            cuts = [replace(cut, reason=reason) if cut.learning else cut for cut in cuts]
        # An escalation repeats its alarm's id, and takes its place.
        alarms = {event.id: event for event in events if isinstance(event, Alarm)}
        yield Report(stream, cuts, list(alarms.values()), log)
