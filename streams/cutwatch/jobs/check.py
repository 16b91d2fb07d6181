"""Judge recordings as the live monitor would."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

import numpy as np

from cutwatch.clock import now
from cutwatch.method.bank import NO_LOG
from cutwatch.method.layout import LEVEL, LOG, WINDOWS_S, Records
from cutwatch.method.records import Alarm, Cut, Verdict
from cutwatch.method.samples import Stream
from cutwatch.method.watcher import Watcher
from cutwatch.signals import Floats
from cutwatch.store.catalogue import StoredCatalogue

USUAL_WINDOW = 1
ISOLATED = "without friction and inertia"


@dataclass(frozen=True)
class Curves:
    """What a method saw, over the trace's time. NaN marks where nothing was checked."""

    time: Floats
    load: Floats
    load_name: str
    # What was compared with the limits.
    value: Floats
    value_name: str
    low: Floats
    high: Floats


@dataclass(frozen=True)
class Report:
    """What was found in one recording."""

    stream: Stream
    cuts: list[Cut]
    alarms: list[Alarm]
    # Only if they were asked for.
    curves: Curves | None = field(default=None, repr=False)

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
        catalogue.include(stream.program)
        log = np.zeros(len(stream.trace), LOG) if curves else NO_LOG
        events = watcher.watch(stream, log)
        cuts = [event for event in events if isinstance(event, Cut)]
        if stream.machine not in catalogue.machines:
            reason = f"the plant has no machine {stream.machine!r}: `calibrate` or `learn` adds it"
            cuts = [replace(cut, reason=reason) if cut.learning else cut for cut in cuts]
        # An escalation repeats its alarm's id, and takes its place.
        alarms = list({event.id: event for event in events if isinstance(event, Alarm)}.values())
        shown = _curves(catalogue, stream, log, alarms) if curves else None
        yield Report(stream, cuts, alarms, shown)


def shown_check(log: Records, alarm: Alarm | None) -> tuple[Floats, str, Floats, Floats]:
    """Of the five checks, the one that raised the alarm: its values, its name and its limits."""
    window = USUAL_WINDOW
    if alarm:
        window = (
            LEVEL
            if alarm.window_s is None
            else int(np.searchsorted(WINDOWS_S, alarm.window_s, "right")) - 1
        )
    checked = log["high"][:, window] != log["low"][:, window]
    value, low, high = (
        np.where(checked, log[name][:, window], np.nan) for name in ("value", "low", "high")
    )
    name = "the cut's level" if window == LEVEL else f"mean over {WINDOWS_S[window] * 1000:.0f} ms"
    return value, name, low, high


def _curves(
    catalogue: StoredCatalogue, stream: Stream, log: Records, alarms: list[Alarm]
) -> Curves:
    calibration = catalogue.machine(stream.machine).calibration_for(stream.context.load_role)
    name = ISOLATED if calibration else "less the idle load (not calibrated)"
    ticks = log["load"] != 0
    log = log[ticks]
    first = next((alarm for alarm in alarms if alarm.cut), None)
    return Curves(stream.trace.time[ticks], log["load"], name, *shown_check(log, first))
