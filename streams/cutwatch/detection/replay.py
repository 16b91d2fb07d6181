"""Run an archived cut through the monitor's own code again.

Late judging, previews, charts, reference curves and proofs all come through here, so that none of
them can disagree with the monitor.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from cutwatch.detection.channel import ChannelTracker
from cutwatch.detection.engine import Engine
from cutwatch.detection.memory import NO_LOG, air_of, assume_air
from cutwatch.detection.track import Event
from cutwatch.detection.verdict import JOINED, LOST
from cutwatch.limits.transfer.sources import Catalogue
from cutwatch.model.alarm import Alarm
from cutwatch.model.cut import Cut
from cutwatch.model.layout import LOG, LOST_SAMPLES, STARTED, Records
from cutwatch.model.program import Guess
from cutwatch.model.recording import Recording, from_trace


@dataclass(frozen=True)
class Replayed:
    # With the archived cut's id, and the verdict that it has now.
    cut: Cut
    # Its alarm, and then the same again if it was escalated.
    alarms: list[Alarm]
    # If asked for: the cut's `layout.LOG` rows, and the recording's row that each came from.
    ticks: Records
    rows: NDArray[np.intp]
    # The idle load that was taken off; None if the load was left whole.
    air_load: float | None


class Replay(Engine):
    """The lead-in that is archived with a cut is short, so what the monitor knew at its start is
    put back: its tare, where it began, and the planned cut that it was.
    """

    _archived: Cut
    _air_load: float | None

    def __init__(self, catalogue: Catalogue) -> None:
        super().__init__(catalogue, lambda: self._archived.time)
        self._guesses: tuple[str, tuple[Guess, ...]] = ("", ())

    def run(
        self,
        recording: Recording,
        *,
        logged: bool = False,
        tared: bool = True,
        inertia: float = 0.0,
    ) -> Replayed | None:
        """None if the rows do not hold the cut.

        For an uncalibrated cut with no limits: whether its tare is taken off, and what inertia.
        """
        self._archived, self._air_load = recording.cut, None
        self._tared, self._inertia = tared, inertia
        cut, sequence = recording.cut, recording.rows["sequence"]
        if not len(sequence):
            return None
        context = replace(cut.context, event="open")
        samples = from_trace(recording.trace(), context)
        samples["sent"] = cut.time.timestamp()
        log = np.zeros(len(samples), LOG) if logged else NO_LOG
        slot = self.slot(cut.machine)
        self.apply(cut.machine, context)
        if cut.feature:
            self.memory.expect(slot, [cut.feature])
        events = list(self.feed(samples, np.full(len(samples), slot, np.intp), log))
        events += self.apply(cut.machine, replace(context, event="end"))

        found = [event for event in events if isinstance(event, Cut) and event.id == cut.id]
        if not found:
            return None
        again = max(found, key=lambda each: each.end_sequence - each.start_sequence)
        alarms = [event for event in events if isinstance(event, Alarm) and event.cut == cut.id]
        rows = np.zeros(0, np.intp)
        if logged:
            within = (sequence >= again.start_sequence) & (sequence <= again.end_sequence)
            rows = np.flatnonzero(within & log["cutting"])
        return Replayed(again, alarms, log[rows], rows, self._air_load)

    def _events(self, slot: int, raised: int) -> Iterator[Event]:
        s = self.memory.states[slot]
        # What starts any later is the next cut, in the rows that lead out of this one.
        ours = raised & STARTED and s["sequence"] <= self._archived.end_sequence
        yield from super()._events(slot, raised & ~STARTED if ours else raised)
        if ours:
            self._start_as_before(self.tracks[slot], slot)

    def _start_as_before(self, track: ChannelTracker, slot: int) -> None:
        s, cut = self.memory.states[slot], self._archived
        calibration = track.machine.calibration_for(cut.context.load_role)
        s["joined"] = cut.disturbance == JOINED
        if cut.disturbance == LOST:
            s["blind"] |= LOST_SAMPLES
        if cut.signature and cut.context.by_path:
            # The move may have begun before the lead-in does, as when a cut signal comes on late.
            s["origin"] = cut.signature.start
            along = float((s["position"] - s["origin"]) @ cut.signature.direction)
            s["path"] = s["anchor_path"] = s["end_path"] = max(along, 0.0)
        if cut.air:
            assume_air(s, cut.air, calibration)
        else:
            s["air_ticks"] = 0.0
        air = air_of(s)
        s["untared"] = not calibration and not (air and self._tared)
        s["cut_inertia"] = self._inertia
        self._air_load = None if s["untared"] else air.load if air else 0.0
        # The cuts of a stream tell each other's place in its program.
        stream, guesses = self._guesses
        track.guesses = guesses if stream == cut.context.stream else ()
        track.start_cut(self.memory, slot, self._catalogue, again=cut)
        self._guesses = cut.context.stream, track.guesses
