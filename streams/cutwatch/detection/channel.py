"""Follow one machine's stream: turn the kernel's events into cuts and alarms."""

import math
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from cutwatch.detection import verdict
from cutwatch.detection.kernel.tare import TURNING_RPM
from cutwatch.detection.memory import KernelMemory, air_of
from cutwatch.detection.track import Event, OpenCut, Track
from cutwatch.limits.calibration import at_tick
from cutwatch.limits.naming.editions import running_plan
from cutwatch.limits.naming.labels import AIR, label, moves_as_diameter
from cutwatch.limits.naming.operations import SAME_FEED, Difference
from cutwatch.limits.transfer.sources import Catalogue, Choice, choose
from cutwatch.model.alarm import Alarm
from cutwatch.model.context import Context
from cutwatch.model.cut import Air, Cut, CutSamples, Signature
from cutwatch.model.layout import LONG_GAP_S, LOST_SAMPLES, RAW_RING, WINDOWS, State
from cutwatch.model.limits import FEWEST_TO_ALARM
from cutwatch.model.names import derive_id

# The most that is kept around a cut, for its tare and for the filters of any method.
LEAD_IN_S = 1.0
LEAD_OUT_S = 0.3
# Air noise is measured on few samples, so only a clear rise over the calibration's counts.
NOISE_ALLOWANCE = 1.3
# A cut that was joined this near its start has had no less watch than any other.
UNSEEN_MM = 0.5
LATEST_TIME = 1e10


class ChannelTracker(Track):
    """A track, with what it does at each of the kernel's events."""

    # The id of the archived cut that is being replayed, which has proved to be a cut already.
    replayed: str | None = None

    def start_cut(
        self, memory: KernelMemory, slot: int, catalogue: Catalogue, again: Cut | None = None
    ) -> None:
        """`again` is the archived cut that this one is a replay of."""
        s = memory.states[slot]
        size = int(s["samples_per_tick"])
        start = int(s["start_tick"]) * size
        first = max(start - round(LEAD_IN_S / self.context.period_s), self.last_cut_end + 1)
        # Whole ticks, and one row short of the ring, so that the next sample overwrites none.
        first = max(first, int(s["sequence"]) + 2 - RAW_RING)
        s["raw_pending"] = s["sequence"] + 1 - first
        if again:
            self.replayed = again.id
        self.cut = cut = OpenCut(
            id=again.id if again else derive_id(self.machine.name, self.context.stream, start),
            start_s=float(s["move_time"]),
            start_sequence=start,
            first_sequence=first,
            signature=(again and again.signature) or signature_of(s),
            air=air_of(s),
            joined=bool(s["joined"]),
            feature=again.feature if again else None,
        )
        if cut.signature.speed_rpm < TURNING_RPM:
            cut.unwatched = verdict.STANDING
        elif cut.joined and not self.context.by_path:
            cut.unwatched = verdict.JOINED
        else:
            uncertainty = 0.0 if cut.feature else self._label(cut, catalogue)
            choice = self._choose(cut, cut.signature, catalogue)
            if cut.feature and moves_as_diameter(cut.signature, cut.feature):
                cut.unwatched = verdict.DIAMETER
            elif choice.reason:
                cut.unwatched = verdict.JOINED if cut.joined else choice.reason
                cut.learning = True
                cut.watch = "breakage" if s["air_ticks"] else None
            else:
                unsure = (
                    replace(x, uncertainty=math.hypot(x.uncertainty, uncertainty))
                    for x in choice.sources
                )
                self._pin(
                    memory,
                    slot,
                    cut,
                    replace(choice, sources=tuple(unsure)) if uncertainty else choice,
                )

    def name_again(self, memory: KernelMemory, slot: int, catalogue: Catalogue) -> None:
        """Look for limits at the feed that the cut has now, while it has only crossed air."""
        assert self.cut
        s, cut = memory.states[slot], self.cut
        if cut.feature or cut.alarm:
            return
        signature = replace(cut.signature, feed_mm_rev=signature_of(s).feed_mm_rev)
        choice = self._choose(cut, signature, catalogue)
        curve = choice.sources[0].curve if choice.sources else None
        if curve and s["path"] < curve.air_length + curve.tolerance:
            cut.unwatched = None
            self._pin(memory, slot, cut, choice)

    def take_samples(
        self, memory: KernelMemory, slot: int, last_sequence: int = 2**62
    ) -> list[Event]:
        """The open cut's raw samples since the last call, but none from a long standstill."""
        assert self.cut
        rows = memory.take_rows(slot)
        s = memory.states[slot]
        stood = s["standing"] * s["samples_per_tick"] > 2 * RAW_RING
        first, last = rows["sequence"].searchsorted((self.cut.first_sequence, last_sequence + 1))
        rows = rows[first:last]
        if stood or not len(rows):
            return []
        return [
            CutSamples(
                cut=self.cut.id,
                machine=self.machine.name,
                first_sequence=int(rows["sequence"][0]),
                rows=rows.view("u1").tobytes(),
            )
        ]

    def end_cut(self, memory: KernelMemory, slot: int) -> list[Event]:
        assert self.cut
        s, cut = memory.states[slot], self.cut
        end = (int(s["end_tick"]) + 1) * int(s["samples_per_tick"]) - 1
        events = self.take_samples(memory, slot, end + int(LEAD_OUT_S / self.context.period_s))
        self.cut, self.last_cut_end = None, end
        s["cutting"] = False

        loaded = verdict.is_loaded(s, cut.air)
        seconds = (end - cut.start_sequence) * self.context.period_s
        if cut.id != self.replayed and verdict.only_positions(cut, s, seconds, loaded):
            return []
        outcome, reason = verdict.judge(cut, s)
        record = self._cut(
            s,
            id=cut.id,
            start_s=cut.start_s,
            end_s=float(s["end_time"]),
            start_sequence=cut.start_sequence,
            end_sequence=end,
            length=float(s["end_path"]),
            verdict=outcome,
            reason=reason,
            watch=cut.watch,
            signature=cut.signature,
            feature=cut.feature,
            air=cut.air,
            load=float(s["feeding_load"] / max(s["feeding_ticks"], 1.0)),
            loaded=loaded,
            disturbance=verdict.disturbance(cut, s, loaded),
            learning=cut.learning,
            operation=cut.operation,
            limit_versions=cut.limit_versions,
            source_machines=cut.source_machines,
        )
        return [*events, record]

    def close(self, memory: KernelMemory, slot: int) -> list[Event]:
        """The stream is over: end its open cut, and own up to invalid samples at its end."""
        events = self.end_cut(memory, slot) if self.cut else []
        s = memory.states[slot]
        start, end = (int(s["tick"]) + 1) * int(s["samples_per_tick"]), int(s["sequence"])
        if (seconds := (end - start) * self.context.period_s) >= LONG_GAP_S:
            events.append(self._unseen(s, start, end, float(s["time"]) + seconds, verdict.LOST))
        return events

    def gap(self, s: State) -> Cut:
        """A stretch between cuts that could have held one: it was lost, or it carried load."""
        size = int(s["samples_per_tick"])
        ticks, cause = (
            (s["missed"], verdict.LOST) if s["missed"] else (s["air_refused"], verdict.STRAY)
        )
        end = int(s["tick"]) * size
        return self._unseen(s, end - int(ticks) * size, end - 1, float(s["time"]), cause)

    def _unseen(self, s: State, start: int, end: int, end_s: float, cause: str) -> Cut:
        return self._cut(
            s,
            id=derive_id(self.machine.name, self.context.stream, start, "gap"),
            start_s=end_s - (end + 1 - start) * self.context.period_s,
            end_s=end_s,
            start_sequence=start,
            end_sequence=end,
            length=0.0,
            verdict="unmonitored",
            reason=cause,
            disturbance=cause,
        )

    def violation(self, s: State, now: datetime) -> list[Event]:
        """The cut's one alarm, or the same again, escalated."""
        assert self.cut
        kind, message = verdict.describe_violation(s, self.context.load_role)
        alarm = self._alarm(
            s,
            now,
            id=alarm_id(self.cut.id),
            kind=kind,
            message=message,
            severity=verdict.severity_of(s),
            cut=self.cut.id,
            window_s=verdict.window_of(s),
            path=float(s["path"]),
            line=self.cut.feature.line if self.cut.feature else None,
            watch=self.cut.watch if verdict.by_limits(s) else "breakage",
            limit_version=max(self.cut.limit_versions, default=None),
            source_machines=self.cut.source_machines,
        )
        if first := self.cut.alarm:
            alarm = replace(alarm, message=f"{first.message}; then {message}", escalated=True)
        self.cut.alarm = alarm
        return [alarm]

    def collision(self, s: State, now: datetime) -> Alarm:
        kind, message = verdict.describe_collision(s, self.context.load_role)
        name = derive_id(self.machine.name, self.context.stream, int(s["rapid_tick"]), kind)
        return self._alarm(s, now, id=name, kind=kind, message=message, severity="critical")

    def _label(self, cut: OpenCut, catalogue: Catalogue) -> float:
        """Match the cut to its program's plan; returns the doubt that this leaves on its load."""
        program = running_plan(self.context, self.reported, catalogue)
        if program is None or not self.context.by_path:
            return 0.0
        if not (
            found := label(program, cut.signature, self.context.block, self.guesses, cut.joined)
        ):
            return 0.0
        self.guesses, feature = found.guesses, found.feature
        cut.planned_air = feature.kind == AIR
        if cut.planned_air:
            return 0.0
        cut.feature = feature.of_job(self.context)
        feed = cut.signature.feed_mm_rev
        cut.overridden = abs(math.log(feed / (feature.feed_mm_rev or feed))) > SAME_FEED
        return found.uncertainty

    def _choose(self, cut: OpenCut, signature: Signature, catalogue: Catalogue) -> Choice:
        return choose(catalogue, self.machine, self.context, signature, cut.joined, cut.feature)

    def _pin(self, memory: KernelMemory, slot: int, cut: OpenCut, choice: Choice) -> None:
        s = memory.states[slot]
        noise = self._noise(float(s["tick_s"]), cut.air)
        envelope = memory.envelopes[slot].get(
            self.context.program_digest,
            (
                choice.limits[0].operation,
                cut.feature and cut.feature.start,
                choice.sources[0].uncertainty,
            ),
            (choice.sources, noise, self.context.period_s, choice.sensitivity(self.machine)),
        )
        known = choice.limits[0].signature
        if cut.joined and not cut.feature:
            # The path counts from where the references began, which this stream did not see.
            ahead = float((s["origin"] - known.start) @ known.direction)
            s["origin"] -= ahead * s["direction"]
            s["path"] = s["anchor_path"] = max(s["path"] + ahead, 0.0)
            if ahead > envelope.air_path + UNSEEN_MM:
                s["blind"] |= LOST_SAMPLES
        memory.pin(slot, envelope)
        cut.operation = choice.own.operation if choice.own and choice.own.curve else None
        cut.watch = choice.watch
        if not cut.feature:
            cut.overridden = not Difference(cut.signature, known).same_data
        cut.limit_versions = tuple(limits.version for limits in choice.limits)
        cut.source_machines = tuple(limits.machine for limits in choice.limits)
        cut.references, cut.length, cut.flaw = envelope.references, envelope.length, envelope.flaw
        # Limits that fall short must not keep a machine from learning better ones of its own.
        settled = choice.watch == "own" and envelope.references >= FEWEST_TO_ALARM
        cut.learning = not settled and (envelope.flaw is not None or envelope.alarms != "limits")

    def _noise(self, tick_s: float, air: Air | None) -> tuple[float, ...]:
        """The machine's noise for each window: as calibrated, or more if its air shows more."""
        calibration = self.machine.calibration_for(self.context.load_role)
        if calibration is None:
            return (0.0,) * WINDOWS
        noise = at_tick(calibration, tick_s).noise
        rise = air.noise / noise[0] if air and air.ticks >= 16 else 1.0
        # In coarse steps, so that cuts can share one envelope.
        factor = math.ceil(2 * rise) / 2 if rise > NOISE_ALLOWANCE else 1.0
        return tuple(value * factor for value in noise)

    def _time(self, s: State) -> datetime:
        """The newest sample's time. A recording's own clock tells no date, so its sending does."""
        seconds = float(s["sent"] if self.context.recorded else s["time"])
        return datetime.fromtimestamp(seconds if 0 < seconds < LATEST_TIME else 0, UTC)

    def _cut(self, s: State, **fields: Any) -> Cut:
        context = self.context
        if context.event != "state":
            context = replace(context, event="state")
        return Cut(machine=self.machine.name, context=context, time=self._time(s), **fields)

    def _alarm(self, s: State, now: datetime, **fields: Any) -> Alarm:
        return Alarm(
            **alarm_context(self.machine.name, self.context),
            time=self._time(s),
            detected=now,
            time_s=float(s["time"]),
            sequence=int(s["sequence"]),
            value=float(s["value"]),
            limit=float(s["limit"]),
            **fields,
        )


def alarm_id(cut_id: str) -> str:
    return derive_id(cut_id, "alarm")


def alarm_context(machine: str, context: Context) -> dict[str, Any]:
    """The fields of an alarm that say where it arose."""
    names = ("stream", "simulated", "program", "block", "tool", "material", "part")
    where = {name: getattr(context, name) for name in names}
    return where | {"machine": machine, "signal": context.load_role}


def signature_of(s: State) -> Signature:
    speed = abs(float(s["speed"]))
    return Signature(
        start=tuple(s["origin"].tolist()),
        direction=tuple(s["direction"].tolist()),
        speed_rpm=speed,
        feed_mm_rev=float(s["feed"]) / speed if s["by_path"] else 1.0,
    )
