"""Run an archived cut through the monitor's own engine again.

Late judging, previews, charts, reference curves and proofs all come through here, so that none of
them can disagree with the monitor.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from cutwatch.detection import setup, timed_cuts
from cutwatch.detection.channel import ChannelTracker
from cutwatch.detection.engine import Engine
from cutwatch.detection.kernel.state import LOST_SAMPLES, STARTED
from cutwatch.detection.kernel.tare import TRUSTED_TICKS
from cutwatch.detection.memory import NO_LOG
from cutwatch.detection.track import Event
from cutwatch.limits.naming.vectors import dot, minus
from cutwatch.limits.proof.replayer import Replayed
from cutwatch.limits.transfer.sources import Catalogue
from cutwatch.model.alarm import Alarm
from cutwatch.model.context import Context
from cutwatch.model.cut import Cut
from cutwatch.model.frames import frames_of
from cutwatch.model.program import Guess
from cutwatch.model.reasons import Why, code_of
from cutwatch.model.recording import Recording
from cutwatch.model.ticks import LOG, Records
from cutwatch.model.windows import spans

# A row of the log takes over 500 bytes, so it is made for few samples at a time.
LOGGED_ROWS = 8192


class Replay(Engine):
    """The lead-in that is archived with a cut is short, and only its own channel is run. So what
    the monitor knew is put back: its tare, where it began, its place in the part, the planned
    cut that it was, and whether its spindle was shared.
    """

    _archived: Cut
    _air_load: float | None

    def __init__(self, catalogue: Catalogue) -> None:
        super().__init__(catalogue, lambda: self._archived.time)
        # The last cut's stream and channel, and its place in their program.
        self._guesses: tuple[object, tuple[Guess, ...]] = (None, ())

    def run(
        self,
        recording: Recording,
        *,
        logged: Sequence[str] = (),
        tared: bool = True,
        inertia: float = 0.0,
    ) -> Replayed | None:
        """None if the rows do not hold the cut. `logged` names the fields of `LOG` to keep.

        For an uncalibrated cut with no limits: whether its tare is taken off, and what inertia.
        """
        self._archived, self._air_load = recording.cut, None
        self._tared, self._inertia = tared, inertia
        cut, sequence = recording.cut, recording.rows["sequence"]
        if not len(sequence):
            return None
        context = replace(cut.context, event="open")
        slot = self.slot(cut.machine)
        self.apply(cut.machine, context)
        if sequence[0] > 0:
            setup.leave_cut(self._trackers[slot].state)
        if not context.by_path:
            timed_cuts.replay(self._trackers[slot].state, cut)
        self._assume_axis_warmths(self._trackers[slot])
        if expected := cut.feature or cut.signature:
            setup.expect_cuts(self._trackers[slot].state, [expected])
        events, ticks, rows = self._run_rows(recording, slot, logged)
        events += self.apply(cut.machine, replace(context, event="end"))

        found = [event for event in events if isinstance(event, Cut) and event.id == cut.id]
        if not found:
            return None
        again = max(found, key=lambda each: each.end_sequence - each.start_sequence)
        alarms = [event for event in events if isinstance(event, Alarm) and event.cut == cut.id]
        first = sequence[rows].searchsorted(again.start_sequence)
        end = sequence[rows].searchsorted(again.end_sequence, "right")
        if logged and not context.by_path:
            # After a cut signal, the path begins again at the entry.
            first += (np.flatnonzero(np.diff(ticks["path"][first:end]) < 0.0) + 1).max(initial=0)
        return Replayed(again, alarms, ticks[first:end], rows[first:end], self._air_load)

    def _run_rows(
        self, recording: Recording, slot: int, logged: Sequence[str]
    ) -> tuple[list[Event], Records, NDArray[np.intp]]:
        """Its cuts and alarms, and its ticks of cutting with their rows."""
        cut, room, count = recording.cut, len(recording.rows) if logged else 0, 0
        ticks, rows = np.empty(room, _narrowed(tuple(logged))), np.empty(room, np.intp)
        events: list[Event] = []
        for span in spans(len(recording.rows), most=LOGGED_ROWS):
            trace = Recording(cut, recording.rows[span]).trace()
            frames = frames_of(trace, cut.context.stream, cut.time.timestamp())
            log = np.zeros(len(trace), LOG) if logged else NO_LOG
            fed = self.feed(frames, np.full(len(frames.heads), slot, np.intp), log)
            events += (event for event in fed if isinstance(event, Cut | Alarm))
            cutting = np.flatnonzero(log["cutting"])
            kept, count = slice(count, count + len(cutting)), count + len(cutting)
            rows[kept] = span.start + cutting
            for name in logged:
                ticks[name][kept] = log[name][cutting]
        return events, ticks[:count], rows[:count]

    def _channels_of(self, context: Context) -> tuple[int, ...]:
        return (context.channel,)

    def _handle(self, tracker: ChannelTracker, raised: int) -> Iterator[Event]:
        # What starts any later is the next cut, in the rows that lead out of this one. Moves that
        # were no cuts, or had a standing spindle, may also come before it.
        state, cut = tracker.state, self._archived
        stood = code_of(cut.why_no_reference) in (Why.SPINDLE_STANDS, Why.SPINDLE_UNRECORDED)
        ours = raised & STARTED and cut.start_sequence <= state.input.sequence <= cut.end_sequence
        ours = ours and state.cut.spindle_stands == stood
        yield from super()._handle(tracker, raised & ~STARTED if ours else raised)
        if ours:
            self._start_as_before(tracker)

    def _assume_axis_warmths(self, tracker: ChannelTracker) -> None:
        air, role = self._archived.air, self._archived.context.load_role
        calibration = tracker.track.machine.calibration_for(role)
        if air and calibration and setup.is_tared_with(air, calibration):
            setup.assume_axis_warmths(tracker.state, air)

    def _start_as_before(self, tracker: ChannelTracker) -> None:
        state, track, cut = tracker.state, tracker.track, self._archived
        seen, disturbance = state.cut, code_of(cut.why_no_reference)
        calibration = track.machine.calibration_for(cut.context.load_role)
        state.motion.joined = disturbance is Why.JOINED
        if disturbance is Why.LOST_SAMPLES:
            seen.blind |= LOST_SAMPLES
        # The spindle was still the cut's own if it raised the alarm.
        by_spindle = any(each.signal == cut.context.load_role for each in cut.findings)
        seen.shared_spindle = cut.shared_spindle and not by_spindle
        if cut.signature and cut.context.by_path:
            # The move may have begun before the lead-in does, as when a cut signal comes on late.
            seen.origin[:] = cut.signature.start
            along = dot(minus(state.tick.position, seen.origin), cut.signature.direction)
            seen.path = seen.anchor_path = seen.end_path = max(along, 0.0)
        # A tare from before the calibration is poorer than the one that the lead-in now gives.
        outdated = cut.air and calibration and not setup.is_tared_with(cut.air, calibration)
        if cut.air and not (outdated and state.spindle.tare.ticks >= TRUSTED_TICKS):
            setup.assume_air(state, cut.air, calibration)
        elif not calibration:
            state.spindle.tare.ticks = 0.0
        self._assume_axis_warmths(tracker)
        air = setup.air_of(state)
        seen.untared, seen.inertia = not calibration and not (air and self._tared), self._inertia
        self._air_load = None if seen.untared else air.load if air else 0.0
        # The cuts of a channel tell each other's place in its program.
        source, (last_source, guesses) = (cut.context.stream, cut.context.channel), self._guesses
        track.guesses = guesses if last_source == source else ()
        tracker.start_cut(again=cut)
        self._guesses = source, track.guesses
        seen.known_length, seen.may_recut = cut.length, disturbance is Why.REWORK


@cache
def _narrowed(fields: tuple[str, ...]) -> np.dtype[np.void]:
    return np.dtype([(name, LOG[name]) for name in fields], align=True)
