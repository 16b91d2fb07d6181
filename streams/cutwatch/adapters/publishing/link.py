"""One machine's way into Kafka, whatever its protocol. Not safe across threads."""

import secrets
import time
from dataclasses import replace
from operator import itemgetter
from typing import Any

import numpy as np

from cutwatch.adapters.publishing.backlog import Backlog
from cutwatch.adapters.publishing.missing_values import motion_roles, needed_roles, usable_rows
from cutwatch.adapters.publishing.notices import Notices
from cutwatch.adapters.publishing.outbox import Outbox
from cutwatch.adapters.publishing.pace import PaceCheck
from cutwatch.adapters.publishing.publisher import Publisher
from cutwatch.adapters.publishing.work import CurrentWork, with_all_work
from cutwatch.adapters.resampling.blocks import SPEEDS, STANDING_RPM, Columns, SampleBlock
from cutwatch.adapters.resampling.grid import Grid
from cutwatch.model.context import Context
from cutwatch.model.names import check_name
from cutwatch.model.recording import Stream
from cutwatch.model.roles import CHANNELS, SIGNALS, channel_role, channels_in, spindles_in
from cutwatch.settings import Settings
from cutwatch.settings.adapters import SourceSettings
from cutwatch.traces.sampling.clock import Indices
from cutwatch.traces.sampling.working_spindle import WorkingSpindles

# Alarms carry the source's time, so a clock that is further off than this misleads people.
WRONG_CLOCK_S = 30.0
# How often a program's file is looked at for edits.
REFRESH_S = 5.0
# A needed signal that is missing this long raises an event, as the silence of all of them does.
MISSING_S = 5.0
# The signals that a stream claims until its source has named its own: the fewest that are valid.
_PLACEHOLDERS = ("spindle_speed", "spindle_load", "cut_signal")
_PLACEHOLDER_PERIOD_S = 0.1


class Link:
    """Opens a stream whenever a source's counter, clock or signals start anew.

    A connector gives it samples through `send`, `resample` or `send_recording`.
    """

    def __init__(
        self, outbox: Outbox, machine: str, source: SourceSettings, settings: Settings
    ) -> None:
        self.machine = check_name("machine", machine)
        self.settings, self.is_trial, self.together = settings, outbox.is_trial, outbox.together
        reaction = settings.of_machine(machine).reaction
        self.is_armed = reaction is not None and reaction.armed
        self.notices = Notices(outbox, machine, source.simulated)
        self.work = CurrentWork(source, settings.home, lambda t: self.notices.warn("program", t))
        self.pace = PaceCheck(self.notices, period_is_stated="period_ms" in source.model_fields_set)
        self.backlog = Backlog()
        # Of the open stream, and of the last recording's end.
        self.context: Context | None = None
        self.recorded: Context | None = None
        self.samples = self.gaps = 0
        # The time that the samples sent so far span.
        self.sampled_s = 0.0
        # The work roles that follow from the spindles' speeds.
        self.inferred: list[str] = []
        self._outbox, self._simulated = outbox, source.simulated
        x_is_diameter = settings.of_machine(machine).x_is_diameter
        self._diameters = [channel_role(channel, "x") for channel in CHANNELS if x_is_diameter]
        self._publisher: Publisher | None = None
        self._published: Context | None = None
        self._work_in_context: dict[int, dict[str, Any]] = {}
        self._run: object = None
        self._signals: set[str] = set()
        self._last_sequence = -1
        # For how long each signal has had no value, while others had.
        self._missing_s: dict[str, float] = {}
        self._lost, self._lost_s = 0, 0.0
        self._refreshed = time.monotonic()

    @property
    def is_watched(self) -> bool:
        """Whether samples have come, with all that each channel needs."""
        too_slow = "source_too_slow" in self.notices.problems
        return self.samples > 0 and not too_slow and not self._lacking()

    def expect(self) -> None:
        """Open a stream with no samples, so that the monitor notices if none ever come."""
        if self.context is None:
            self._open(None, _PLACEHOLDER_PERIOD_S, _PLACEHOLDERS)
            self.beat()

    def resample(self, grid: Grid, by_speed: WorkingSpindles | None = None) -> None:
        """Send the samples that a message has completed. A signal that is too slow is missing.

        `by_speed` is for a source that cannot say which spindle a channel works on.
        """
        now, paces = time.monotonic(), grid.paces()
        grid.follow(self.pace.period_for(grid.sweep(paces), grid.asked_s))
        block = grid.take(now)
        if stuck := grid.stuck.roles(now):
            cause = f"values arrive, but the timestamps of {', '.join(stuck)} do not advance"
            self.notices.alert("source_unusable", f"not watched: {cause}; check the source's clock")
        self.inferred = by_speed.roles if by_speed else []
        if by_speed and (changes := by_speed.changes(block.signals)):
            moves = [(c.row, {channel_role(c.channel, "spindle"): c.spindle}) for c in changes]
            block = replace(block, changes=sorted([*block.changes, *moves], key=itemgetter(0)))
        if slow := self.pace.too_slow(paces, grid.period_s):
            fast = block.signals.keys() - slow
            motions = (motion_roles(channel, block.signals) for channel in channels_in(fast))
            can_watch = spindles_in(fast) and any(fast >= set(roles) for roles in motions)
            if not can_watch:
                for _, work in block.changes:
                    self.work.update(work)
                return
            missing = dict.fromkeys(slow, np.full(len(block.time), np.nan))
            block = replace(block, signals={**block.signals, **missing})
        self.send(block)

    def send(self, block: SampleBlock) -> None:
        """Raises InputError if the block's signals cannot make a stream."""
        done = 0
        for row, work in block.changes:
            if row > done:
                self._send_rows(block.at(slice(done, row)))
                done = row
            self.work.update(work)
        if done < len(block.sequence):
            self._send_rows(block.at(slice(done, None)) if done else block)

    def send_recording(self, stream: Stream) -> bool:
        """Publish a finished recording. Blocks, so call it in a thread. False unless all went."""
        *_, (_, self.recorded) = stream.sections()
        delivered = self._outbox.replay(stream)
        self.samples += len(stream.trace)
        return delivered

    def beat(self) -> None:
        """Call at least once a second."""
        self.backlog.tend(time.time())
        if time.monotonic() - self._refreshed >= REFRESH_S:
            self._refreshed = time.monotonic()
            self.work.refresh()
        if self.context and (publisher := self._ready(1)):
            publisher.beat()

    def close(self) -> None:
        """Sign off. Sending again opens a new stream."""
        self._report_loss()
        if self._publisher:
            self._publisher.close()
        self.context = self._publisher = self._published = self._run = None

    def _open(self, run: object, period_s: float, signals: tuple[str, ...]) -> None:
        self.context = Context(
            stream=secrets.token_hex(8),
            period_s=period_s,
            signals=signals,
            recorded=False,
            simulated=self._simulated,
        )
        self._signals, self._work_in_context, self._missing_s = set(signals), {}, {}
        self._run, self._last_sequence, self._clock_checked = run, -1, False
        self.backlog.forget()
        self._update_context()

    def _update_context(self) -> Context:
        assert self.context
        if (work := self.work.by_channel()) != self._work_in_context:
            self.context, self._work_in_context = with_all_work(self.context, work), work
        return self.context

    def _send_rows(self, block: SampleBlock) -> None:
        if block.run is not self._run or self._signals != {*block.signals}:
            self._open(block.run, block.period_s, tuple(r for r in SIGNALS if r in block.signals))
        assert self.context
        if not self._clock_checked:
            self._check_clock(block)
        sequence, times, roles = block.sequence, block.time, self.context.signals
        signals = Columns.of(block.signals, roles)
        if self._diameters:
            shares = [[0.5 if role in self._diameters else 1.0] for role in roles]
            signals = Columns(roles, signals.array * shares)
        if np.count_nonzero(np.isfinite(signals.array)) == signals.array.size:
            self._missing_s.clear()
        else:
            usable = usable_rows(signals)
            self._note_missing(signals, int(usable.sum()) * block.period_s)
            sequence, times, signals = sequence[usable], times[usable], signals.at(usable)
        if count := len(sequence):
            self._note_gaps(sequence, block.period_s)
            if publisher := self._ready(count):
                for piece, sent in self.backlog.pieces(times, time.time()):
                    if piece == slice(None):
                        publisher.send(sequence, times, signals, sent)
                    else:
                        publisher.send(sequence[piece], times[piece], signals.at(piece), sent)
                self._outbox.count_samples(count)
                self.samples += count
                self.sampled_s += count * block.period_s
            else:
                self._lost += count
                self._lost_s += count * block.period_s

    def _ready(self, count: int) -> Publisher | None:
        """The publisher, with the context up to date; None while there is no room."""
        if not self._outbox.has_room(count):
            self.notices.warn("kafka", "Kafka is away and the buffer is full: samples are lost")
            return None
        self._report_loss()
        context = self._update_context()
        if self._publisher and self._published and self._published.stream == context.stream:
            if self._published is not context:
                self._publisher.change(context)
        else:
            # The last stream gets no sign-off, which would say that the machine was switched off.
            self._publisher = Publisher(self._outbox, self.machine, context)
        self._published = context
        return self._publisher

    def _report_loss(self) -> None:
        if self._lost:
            self.notices.report(
                "samples_lost",
                f"not watched for {self._lost_s:.1f} s: {self._lost} samples were lost, as Kafka "
                f"was away for longer than the buffer of {self._outbox.bound} lasts",
            )
            self._lost, self._lost_s = 0, 0.0

    def _note_missing(self, signals: Columns, published_s: float) -> None:
        """While other signals flow, the monitor sees no silence, so the adapter must speak."""
        known = {role: np.isfinite(values) for role, values in signals.items()}
        absent = [role for role in signals if not known[role].any()]
        self._missing_s = {role: self._missing_s.get(role, 0.0) + published_s for role in absent}
        # A stream's first sample has no speed where that comes from an angle.
        patchy = [role for role in signals if not known[role].all()]
        if named := patchy if self._last_sequence >= 0 else absent:
            self.notices.warn("values", f"the source has no value for {', '.join(named)}")
        if lacking := self._lacking():
            cause = f"the source has had no value for {', '.join(lacking)} for {MISSING_S:g} s"
            self.notices.alert("source_unusable", f"not watched in full: {cause}")

    def _lacking(self) -> list[str]:
        lasting = [role for role, seconds in self._missing_s.items() if seconds >= MISSING_S]
        needed = needed_roles(self._update_context()) if lasting and self.context else set()
        return [role for role in lasting if role in needed]

    def _note_gaps(self, sequence: Indices, period_s: float) -> None:
        before = sequence.item(0) - 1 if self._last_sequence < 0 else self._last_sequence
        self._last_sequence = sequence.item(-1)
        if missing := self._last_sequence - before - len(sequence):
            self.gaps += 1
            seconds = missing * period_s
            self.notices.warn("gap", f"{seconds:.3f} s of samples are missing (gap {self.gaps})")

    def _check_clock(self, block: SampleBlock) -> None:
        """Only once a spindle turns: a standing machine's times go on from its last change."""
        speeds = (block.signals[role][-1] for role in SPEEDS if role in block.signals)
        self._clock_checked = any(abs(speed) >= STANDING_RPM for speed in speeds)
        if self._clock_checked and abs(ahead := block.time[-1] - time.time()) > WRONG_CLOCK_S:
            self.notices.warn(
                "clock", f"the source's clock is off by {ahead:+.0f} s, and alarms carry its time"
            )
