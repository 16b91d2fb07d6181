"""Judge recordings as the live monitor would."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from cutwatch.detection.engine import Engine
from cutwatch.detection.memory import NO_LOG
from cutwatch.detection.track import Event
from cutwatch.jobs.curves import Chart, chart_of, collision_chart, name_for_source, shown_check
from cutwatch.jobs.reactions.rehearsal import WouldDo
from cutwatch.model.alarm import Alarm
from cutwatch.model.cut import Cut, Verdict
from cutwatch.model.findings import FindingKind
from cutwatch.model.reasons import Reason, Why
from cutwatch.model.recording import Stream
from cutwatch.model.roles import channels_in
from cutwatch.model.signals import Floats
from cutwatch.model.ticks import LOG, Records
from cutwatch.store.sql.archive.catalogue import StoredCatalogue
from cutwatch.telemetry.clock import now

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
    # The references' load, where the method has one.
    expected: Floats | None = None
    # The loads that the channel was judged by, one for each spindle that it worked on.
    signals: tuple[str, ...] = ()


@dataclass(frozen=True)
class Report:
    """What was found in one recording."""

    stream: Stream
    cuts: list[Cut]
    alarms: list[Alarm]
    # Only if they were asked for.
    channel_curves: Mapping[int, Curves] = field(default_factory=dict, repr=False)
    channel_logs: Mapping[int, Records] = field(default_factory=dict, repr=False)
    # By id: the warning that each escalated alarm began as.
    warnings: Mapping[str, Alarm] = field(default_factory=dict, repr=False)
    # Only from a backtest: what is no alarm of these cuts, such as a warning of wear.
    events: Sequence[Alarm] = ()
    # Only from a backtest: what its alarms and events would have made an armed machine do.
    reactions: Sequence[WouldDo] = ()

    @property
    def curves(self) -> Curves | None:
        """The first channel's."""
        return next(iter(self.channel_curves.values()), None)

    def chart(self, cut: Cut) -> Chart:
        """One of its cuts as the console draws it. The report must have been made with curves."""
        trace, log = self.stream.trace, self.channel_logs[cut.context.channel]
        within = (trace.sequence >= cut.start_sequence) & (trace.sequence <= cut.end_sequence)
        last = next(reversed(cut.findings), None)
        if last and last.kind is FindingKind.LOAD_IN_RAPID:
            ticks = within & (log["sequence"] > 0)
            return collision_chart(log[ticks], trace.time[ticks], cut.context, last)
        return chart_of(log[within & log["cutting"]], cut.context, last)

    def raised_s(self, alarm: Alarm) -> float | None:
        """When an alarm was first raised. Once it is escalated, its own time is that event's."""
        return self.warnings.get(alarm.id, alarm).time_s

    @property
    def verdict(self) -> Verdict:
        if self.alarms:
            return "alarm"
        return (
            "ok" if self.cuts and all(cut.verdict == "ok" for cut in self.cuts) else "unmonitored"
        )


def check(catalogue: StoredCatalogue, streams: Iterable[Stream], curves: bool) -> Iterator[Report]:
    engine = Engine(catalogue, now)
    for stream in streams:
        catalogue.include(stream.program)
        channels = channels_in(stream.context.signals)
        log = np.zeros((len(stream.trace), len(channels)), LOG) if curves else NO_LOG
        events = [each for each in engine.follow(stream, log) if isinstance(each, Cut | Alarm)]
        engine.set_tool_levels(stream.machine, {})
        report = report_of(stream, events)
        cuts = report.cuts
        if stream.machine not in catalogue.machines:
            why = Reason(Why.UNKNOWN_MACHINE, (stream.machine,))
            cuts = [replace(cut, why_not_ok=why) if cut.learning else cut for cut in cuts]
        raised = [event for event in events if isinstance(event, Alarm)]
        shown = {
            channel: _curves(catalogue, stream, log[:, lane], channel, raised)
            for lane, channel in enumerate(channels if curves else ())
        }
        logs = {channel: log[:, lane] for lane, channel in enumerate(shown)}
        yield replace(report, cuts=cuts, channel_curves=shown, channel_logs=logs)


def report_of(stream: Stream, events: Sequence[Event]) -> Report:
    cuts = [event for event in events if isinstance(event, Cut)]
    cuts.sort(key=lambda cut: cut.start_sequence)
    raised = [event for event in events if isinstance(event, Alarm)]
    # An escalation repeats its alarm's id, and takes its place.
    latest = {alarm.id: alarm for alarm in raised}
    warnings = {alarm.id: alarm for alarm in raised if latest[alarm.id] is not alarm}
    return Report(stream, cuts, list(latest.values()), warnings=warnings)


def _curves(
    catalogue: StoredCatalogue, stream: Stream, log: Records, channel: int, alarms: list[Alarm]
) -> Curves:
    machine = catalogue.machine(stream.machine)
    loads = {context.of_channel(channel).load_role for _, context in stream.sections()}
    isolated = all(map(machine.calibration_for, loads))
    name = ISOLATED if isolated else "less the idle load (not calibrated)"
    first = next(
        (
            alarm
            for alarm in alarms
            if alarm.cut and alarm.channel == channel and alarm.signal in loads
        ),
        None,
    )
    ticks = log["load"] != 0
    log = log[ticks]
    shown = shown_check(log, first)._asdict()
    shown["value_name"] = name_for_source(shown["value_name"], stream.context)
    return Curves(
        stream.trace.time[ticks], log["load"], name, **shown, signals=tuple(sorted(loads))
    )
