"""Follow one channel of a machine: turn the kernel's events into cuts and alarms."""

import math
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from cutwatch.detection import chosen, levels, part_so_far, setup, timed_cuts, verdict
from cutwatch.detection.cut_limits import CutLimits
from cutwatch.detection.detectors import DETECTORS
from cutwatch.detection.detectors.detector import KINDS, SEVERITIES
from cutwatch.detection.kernel.state import LOST_SAMPLES, ChannelState
from cutwatch.detection.memory import KernelMemory
from cutwatch.detection.track import CutStatus, Event, OpenCut, Track
from cutwatch.limits.production.schedule import wanting_roles
from cutwatch.model.alarm import Alarm, alarm_context, alarm_id, finding_fields
from cutwatch.model.context import Context
from cutwatch.model.cut import Cut, name_of_cut
from cutwatch.model.findings import ALARM_KINDS, Finding, FindingKind
from cutwatch.model.machine import Machine
from cutwatch.model.names import derive_id
from cutwatch.model.reasons import Reason, Why, code_of
from cutwatch.model.samples import PIECE_SAMPLES, CutSamples
from cutwatch.model.ticks import LONG_GAP_S, Records

# The most that is kept around a cut, for its tare and for the filters of any method.
LEAD_IN_S = 1.0
LEAD_OUT_S = 0.3
# While a drive awaits its calibration, the lead-in also holds a retract and a change of tool.
CALIBRATING_LEAD_IN_S = 2.5
# A cut that has been paused for this many samples archives no more until it goes on.
LONGEST_PAUSE = 2 * PIECE_SAMPLES
# A source's time past this, in the year 2286, is no Unix time.
LATEST_TIME = 1e10


def lead_in_samples(context: Context, calibrating: bool) -> int:
    return round((CALIBRATING_LEAD_IN_S if calibrating else LEAD_IN_S) / context.period_s)


class ChannelTracker:
    """Each method that takes no argument handles one of the kernel's events."""

    def __init__(
        self,
        memory: KernelMemory,
        slot: int,
        track: Track,
        limits: CutLimits,
        clock: Callable[[], datetime],
    ) -> None:
        self.slot, self.track = slot, track
        self._memory, self._limits, self._clock = memory, limits, clock
        # The id of the archived cut that is being replayed, which has proved to be a cut already.
        self._replayed: str | None = None
        # Taking up its work failed, so its tool, calibration or plan may not be the present one.
        self.unprepared = False
        # A machine's record and a spindle, and whether a drive then awaits its calibration.
        self._wanting: tuple[Machine | None, int, bool] = (None, 0, False)

    @property
    def state(self) -> ChannelState:
        return self._memory.channels[self.slot]

    def status(self) -> CutStatus | None:
        return verdict.status_of(self.track.cut, self.state) if self.track.cut else None

    def start_cut(self, again: Cut | None = None) -> list[Event]:
        """`again` is the archived cut that this one is a replay of."""
        state, track = self.state, self.track
        start, sequence = state.cut.start_tick * state.tick.samples, state.input.sequence
        lead_in = start - lead_in_samples(track.context, self._is_calibrating())
        lead_in = max(lead_in, track.last_cut_end + 1)
        # One row short of the ring, so that the next sample overwrites none.
        first = max(lead_in, sequence + 2 - PIECE_SAMPLES)
        state.input.ring_pending = sequence + 1 - first
        self._replayed = again.id if again else self._replayed
        track.cut = cut = OpenCut(
            id=again.id if again else self._id(start),
            start_s=state.motion.start_time,
            start_sequence=start,
            first_sequence=first,
            signature=(again and again.signature) or part_so_far.placed_signature(track, state),
            air=None if state.cut.spindle_stands else setup.air_of(state),
            joined=state.motion.joined,
            feature=again.feature if again else None,
            number=again.number if again else track.tool_cuts + 1,
            recent_level=again.recent_level
            if again
            else levels.recent_level(track.tools, track.context),
        )
        if self.unprepared:
            return self.give_up()
        if again or track.machine.rework_until:
            # The switch is timed by the plant's clock, and a control's may be hours off.
            chosen.switch_rework(state, track.machine, self._dated(state.tick.sent), again)
        cut.unwatched = self._limits.find(track, cut)
        return []

    def name_again(self) -> list[Event]:
        if self.track.cut and not self.unprepared:
            self._limits.find_again(self.track, self.track.cut)
        return []

    def take_samples(self, last_sequence: int | None = None) -> list[Event]:
        """The open cut's raw samples since the last call, but none from a long standstill."""
        state, cut, signals = self.state, self.track.cut, self.track.context.signals
        rows = self._memory.take_rows(self.slot, signals)
        if not cut or state.cut.paused_ticks * state.tick.samples > LONGEST_PAUSE:
            return []
        end = (state.input.sequence if last_sequence is None else last_sequence) + 1
        rows = rows[slice(*rows["sequence"].searchsorted((cut.first_sequence, end)))]
        return self._pieces(cut.id, rows)

    def take_aftermath(self) -> list[Event]:
        """The samples since a collision outside any cut, which show how hard it was."""
        source = self.state.input
        struck, source.aftermath_ticks = source.collision_sequence, 0
        rows = self._newest_rows(source.sequence - struck)
        return self._pieces(self._id(struck, "rapid"), rows[rows["sequence"] > struck])

    def end_cut(self) -> list[Event]:
        state, track, cut = self.state, self.track, self.track.cut
        slot = self._memory.slots[self.slot]
        alarms = self.raise_alarm() if cut and timed_cuts.conclude_cut(slot, track.context) else []
        state.cut.open = False
        if not cut:
            return []
        end, period_s = self._end_sequence(), track.context.period_s
        loaded = verdict.is_loaded(state, cut.air)
        seconds = (end - cut.start_sequence) * period_s
        if cut.id != self._replayed and verdict.only_positions(cut, state, seconds, loaded):
            events: list[Event] = []
            part_so_far.note_end(track, state, cut, None)
        else:
            events = alarms + self.take_samples(end + int(LEAD_OUT_S / period_s))
            outcome, why = verdict.judge(cut, slot)
            tail = self._unseen_end(cut, why)
            outcome, why = ("ok", None) if tail else (outcome, why)
            record = self._ended(
                cut,
                verdict=outcome,
                why_not_ok=why,
                watch=cut.watch,
                signature=cut.signature,
                feature=cut.feature,
                air=cut.air,
                load=verdict.load_of(state),
                loaded=loaded,
                why_no_reference=verdict.why_no_reference(cut, state, loaded),
                learning=verdict.is_learning(cut, state),
                operation=cut.operation,
                limit_versions=cut.limit_versions,
                source_machines=cut.source_machines,
                shared_spindle=state.cut.shared_spindle,
                levels=levels.levels_of(slot, track.context),
                recent_level=cut.recent_level,
                number=cut.number,
            )
            track.tool_cuts = cut.number
            track.tools = levels.after_cut(track.tools, record)
            part_so_far.note_end(track, state, cut, record)
            events += [record, *tail]
        track.cut = None
        # A move with a standing spindle takes no lead-in from the cut after it. Nor does one that
        # was no cut, while the air before it is wanted for a calibration.
        ramp = state.timed.no_cut
        is_air = not events and (ramp or self._is_calibrating())
        track.last_cut_end = track.last_cut_end if state.cut.spindle_stands or is_air else end
        return events

    def end_lost_cut(self) -> list[Event]:
        """End a cut whose kernel state could not be restored."""
        if cut := self.track.cut:
            seen = self.state.cut
            seen.blind, seen.end_time = LOST_SAMPLES, cut.start_s
            seen.end_tick = cut.start_sequence // self.state.tick.samples
        return self.end_cut()

    def close(self) -> list[Event]:
        """The stream is over: end its open cut, and own up to invalid samples at its end."""
        events, tick = self.end_cut(), self.state.tick
        events += self.take_aftermath() if self.state.input.aftermath_ticks else []
        start, end = (tick.number + 1) * tick.samples, self.state.input.sequence
        if (seconds := (end - start) * self.track.context.period_s) >= LONG_GAP_S:
            events.append(self._unseen(start, end, tick.time + seconds, Why.LOST_SAMPLES))
        elif unseen := timed_cuts.unseen_at_end(self.state, self.track.part):
            events.append(self._unseen(end - unseen, end, tick.time, Why.NO_CUT))
        return events

    def gap(self) -> list[Event]:
        """A stretch between cuts that could have held one: it was lost, or it carried load."""
        tick = self.state.tick
        ticks, end = tick.missed or self.state.spindle.tare.refused, tick.number * tick.samples
        unsignalled = not (self.state.input.by_path or self.state.timed.has_signal)
        why = Why.LOST_SAMPLES if tick.missed else Why.NO_CUT if unsignalled else Why.STRAY_LOAD
        return [self._unseen(end - ticks * tick.samples, end - 1, tick.time, why)]

    def raise_alarm(self) -> list[Event]:
        """A cut's one alarm, or the same again, escalated; or that of a move outside any cut."""
        state, track, cut = self.state, self.track, self.track.cut
        finding, move = self._finding(), []
        if cut:
            findings = cut.findings = (*cut.findings, finding)
            where: dict[str, Any] = {
                "id": alarm_id(cut.id),
                "cut": cut.id,
                "line": cut.feature.line if cut.feature else None,
                "watch": "breakage" if finding.detector == "breakage" else cut.watch,
                "limit_version": max(cut.limit_versions, default=None),
                "source_machines": cut.source_machines,
                "operation": cut.operation or cut.named,
                "provisional": cut.provisional,
            }
        elif finding.kind is FindingKind.LOAD_IN_RAPID:
            findings, name = (finding,), self._id(finding.sequence, "rapid")
            where, move = {"id": alarm_id(name), "cut": name}, self._collided_move(name, finding)
        else:
            findings, motion = (finding,), state.motion
            since = motion.rapid_start_tick if motion.rapid_ticks else state.tick.number
            where = {"id": self._id(since, ALARM_KINDS[finding.kind])}
        fields = (
            alarm_context(track.machine.name, track.context)
            | finding_fields(
                findings, track.context.tool, name_of_cut(cut.number, cut.signature) if cut else ""
            )
            | where
        )
        return [Alarm(**fields, time=self._time(), detected=self._clock()), *move]

    def give_up(self) -> list[Event]:
        """After an exception: the cut concerned is unmonitored, and the next starts afresh."""
        state, cut, why = self.state, self.track.cut, Reason(Why.INTERNAL_ERROR)
        state.cut.checking = False
        if cut and state.cut.open:
            cut.unwatched, cut.learning = why, False
            return []
        self.track.cut = None
        if cut:
            outcome = "alarm" if cut.findings else "unmonitored"
            return [self._ended(cut, verdict=outcome, why_not_ok=why, why_no_reference=why)]
        start = state.tick.number * state.tick.samples
        return [self._unseen(start, max(start, state.input.sequence), state.tick.time, why.code)]

    def _is_calibrating(self) -> bool:
        machine, context = self.track.machine, self.track.context
        if self._wanting[0] is not machine or self._wanting[1] != context.spindle:
            self._wanting = machine, context.spindle, bool(wanting_roles(machine, context))
        return self._wanting[2]

    def _unseen_end(self, cut: OpenCut, why: Reason | None) -> list[Cut]:
        """End a slow source's cut where its tool was last known sound, and list the rest apart."""
        seen, places = self.state.cut, self._memory.slots[self.slot].places
        split = self.track.context.by_place and places.level_samples and cut.id != self._replayed
        if not (split and code_of(why) is Why.END_UNSEEN):
            return []
        rest = self._unseen(places.sound_tick + 1, seen.end_tick, seen.end_time, Why.END_UNSEEN)
        seen.end_tick, seen.end_time = places.sound_tick, places.sound_s
        return [rest]

    def _collided_move(self, name: str, finding: Finding) -> list[Event]:
        """A collision outside any cut is archived as one, so that it has samples and a curve."""
        state, period_s = self.state, self.track.context.period_s
        source, start = state.input, state.motion.start_tick * state.tick.samples
        source.collision_sequence = finding.sequence
        source.aftermath_ticks = math.ceil(LEAD_OUT_S / state.tick.seconds)
        move = self._cut(
            id=name,
            start_s=state.motion.start_time,
            end_s=finding.time_s,
            start_sequence=start,
            end_sequence=finding.sequence,
            length=state.motion.length,
            verdict="alarm",
            findings=(finding,),
            why_no_reference=Reason(Why.RAPID_MOVE),
        )
        rows = self._newest_rows(finding.sequence - start + round(LEAD_IN_S / period_s))
        return [*self._pieces(name, rows), move]

    def _newest_rows(self, count: int) -> Records:
        return self._memory.newest_rows(self.slot, self.track.context.signals, count)

    def _pieces(self, cut: str, rows: Records) -> list[Event]:
        if not len(rows):
            return []
        return [
            CutSamples(
                cut=cut,
                machine=self.track.machine.name,
                first_sequence=int(rows["sequence"][0]),
                signals=self.track.context.signals,
                rows=rows.view("u1").tobytes(),
            )
        ]

    def _finding(self) -> Finding:
        state, context = self.state, self.track.context
        seen = state.seen
        return Finding(
            kind=KINDS[seen.kind],
            detector=DETECTORS[seen.detector].name,
            severity=SEVERITIES[seen.severity],
            signal=context.drive_roles[seen.drive] or context.load_role,
            value=seen.value,
            limit=seen.limit,
            time_s=state.tick.time,
            sequence=state.input.sequence,
            window_s=seen.window_s or None,
            path=state.cut.path if self.track.cut else None,
            path_unit="mm" if context.by_path else "s",
        )

    def _id(self, *parts: object) -> str:
        context = self.track.context
        further = () if context.channel == 1 else (context.channel,)
        return derive_id(self.track.machine.name, context.stream, *parts, *further)

    def _end_sequence(self) -> int:
        return (self.state.cut.end_tick + 1) * self.state.tick.samples - 1

    def _ended(self, cut: OpenCut, **fields: Any) -> Cut:
        seen = self.state.cut
        return self._cut(
            id=cut.id,
            start_s=cut.start_s,
            end_s=seen.end_time,
            start_sequence=cut.start_sequence,
            end_sequence=self._end_sequence(),
            length=seen.end_path,
            findings=cut.findings,
            **fields,
        )

    def _unseen(self, start: int, end: int, end_s: float, why: Why) -> Cut:
        return self._cut(
            id=self._id(start, "gap"),
            start_s=end_s - (end + 1 - start) * self.track.context.period_s,
            end_s=end_s,
            start_sequence=start,
            end_sequence=end,
            length=0.0,
            verdict="unmonitored",
            why_not_ok=Reason(why),
            why_no_reference=Reason(why),
        )

    def _cut(self, **fields: Any) -> Cut:
        context = self.track.context
        if context.event != "state":
            context = replace(context, event="state")
        return Cut(machine=self.track.machine.name, context=context, time=self._time(), **fields)

    def _time(self) -> datetime:
        """The newest sample's time. A recording's own clock tells no date, so its sending does."""
        tick = self.state.tick
        return self._dated(tick.sent if self.track.context.recorded else tick.time)

    def _dated(self, seconds: float) -> datetime:
        # Dated 1970, it would be pruned from the archive at once.
        return datetime.fromtimestamp(seconds, UTC) if 0 < seconds < LATEST_TIME else self._clock()
