"""One live machine's way into Kafka, whatever its protocol. Not safe across threads."""

import secrets
import time
from collections.abc import Mapping

import numpy as np

from cutwatch.adapters.publishing.notices import Notices
from cutwatch.adapters.publishing.outbox import Outbox
from cutwatch.adapters.publishing.publisher import Publisher
from cutwatch.adapters.publishing.work import Naming
from cutwatch.adapters.resampling.blocks import SampleBlock
from cutwatch.adapters.resampling.grid import STANDING_RPM, Grid
from cutwatch.model.context import Context
from cutwatch.model.names import check_name
from cutwatch.model.roles import AXES, SIGNALS
from cutwatch.model.signals import LONGEST_PERIOD_S
from cutwatch.settings import Settings
from cutwatch.settings.adapters import SourceSettings
from cutwatch.traces.sampling.clock import Indices

# A server that is asked for 100 ms measures a little over it.
SLOWEST_PACE_S = 1.15 * LONGEST_PERIOD_S
WRONG_CLOCK_S = 30.0
REFRESH_S = 5.0
# What a stream claims to hold before its source has said: the least that a context allows.
_AWAITED = (LONGEST_PERIOD_S, ("spindle_speed", "spindle_load", "cut_signal"))


class Link:
    """Opens a stream for each run of a source's counter or clock, and keeps it alive."""

    def __init__(
        self, outbox: Outbox, machine: str, source: SourceSettings, settings: Settings
    ) -> None:
        self.machine = check_name("machine", machine)
        self.notices = Notices(outbox, machine, source.simulated)
        self.naming = Naming(source, settings.home, lambda text: self.notices.warn("program", text))
        self.context: Context | None = None
        self.samples = self.gaps = 0
        self.pace_s: float | None = None
        self._outbox = outbox
        self._x_is_diameter = settings.of_machine(machine).x_is_diameter
        self._publisher: Publisher | None = None
        self._published: Context | None = None
        self._described: dict[str, object] = {}
        self._run: object = None
        self._last = -1
        self._lost, self._lost_s = 0, 0.0
        self._refreshed = time.monotonic()

    def expect(self) -> None:
        """Open a stream with no samples, so that the monitor notices if none ever come."""
        if self.context is None:
            self._open(None, *_AWAITED)
            self.beat()

    def resample(self, grid: Grid) -> None:
        """Send what a message has completed, unless the source is too slow to be watched."""
        block = grid.take(time.monotonic())
        if self._keeps_pace(grid.paces(), grid.period_s):
            self.send(block)
        else:
            for _, work in block.changes:
                self.naming.update(work)

    def send(self, block: SampleBlock) -> None:
        """Raises InputError if the block cannot make a stream. Incomplete samples become gaps."""
        done = 0
        for row, work in block.changes:
            if row > done:
                self._send_rows(block, slice(done, row))
                done = row
            self.naming.update(work)
        if done < len(block.sequence):
            self._send_rows(block, slice(done, None))

    def beat(self) -> None:
        """Call at least once a second."""
        self.naming.collect()
        if time.monotonic() - self._refreshed >= REFRESH_S:
            self._refreshed = time.monotonic()
            self.naming.refresh()
        if self.context and (publisher := self._ready(1)):
            publisher.beat()

    def close(self) -> None:
        """Sign off. Sending again opens a new stream."""
        self._report_loss()
        if self._publisher:
            self._publisher.close()
        self.context = self._publisher = self._published = self._run = None

    def _open(self, run: object, period_s: float, signals: tuple[str, ...]) -> None:
        self._described = dict(self.naming.fields)
        self.context = self._context(secrets.token_hex(8), period_s, signals)
        self._run, self._last, self._clock_checked = run, -1, False
        watched = (*AXES, "spindle_speed", "cut_signal", self.context.load_role)
        self._needed = [role for role in watched if role in signals]

    def _context(self, stream: str, period_s: float, signals: tuple[str, ...]) -> Context:
        return Context(
            stream=stream, period_s=period_s, signals=signals, recorded=False, **self.naming.fields
        )

    def _send_rows(self, block: SampleBlock, rows: slice) -> None:
        if block.run is not self._run:
            self._open(block.run, block.period_s, tuple(r for r in SIGNALS if r in block.signals))
        assert self.context
        # A machine that stands may report nothing, and its samples go on from its last change.
        if not self._clock_checked and abs(block.signals["spindle_speed"][-1]) >= STANDING_RPM:
            self._check_clock(float(block.time[-1]))
        sequence, times = block.sequence[rows], block.time[rows]
        signals = {role: block.signals[role][rows] for role in self.context.signals}
        if self._x_is_diameter and "x" in signals:
            signals["x"] = signals["x"] / 2
        whole = np.isfinite([signals[role] for role in self._needed]).all(axis=0)
        if not whole.all():
            lacking = [role for role in self._needed if not np.isfinite(signals[role]).all()]
            if self._last >= 0 or not whole.any():
                self.notices.warn("values", f"the source has no value for {', '.join(lacking)}")
            sequence, times = sequence[whole], times[whole]
            signals = {role: values[whole] for role, values in signals.items()}
        if count := len(sequence):
            self._note_gaps(sequence)
            if publisher := self._ready(count):
                publisher.send(sequence, times, signals)
                self._outbox.count_samples(count)
                self.samples += count
            else:
                self._lost += count
                self._lost_s += count * block.period_s

    def _ready(self, count: int) -> Publisher | None:
        """The publisher, with the context up to date; None while there is no room."""
        assert self.context
        if not self._outbox.has_room(count):
            self.notices.warn("kafka", "Kafka is away and the buffer is full: samples are lost")
            return None
        self._report_loss()
        if self._described != self.naming.fields:
            self._described, old = dict(self.naming.fields), self.context
            self.context = self._context(old.stream, old.period_s, old.signals)
        if self._publisher and self._published and self._published.stream == self.context.stream:
            if self._published is not self.context:
                self._publisher.change(self.context)
        else:
            # The next stream's opening ends the last, with no moment of being signed off.
            self._publisher = Publisher(self._outbox, self.machine, self.context)
        self._published = self.context
        return self._publisher

    def _report_loss(self) -> None:
        if self._lost:
            self.notices.report(
                "samples_lost",
                f"not watched for {self._lost_s:.1f} s: {self._lost} samples were lost, as Kafka "
                f"was away for longer than the buffer of {self._outbox.bound} lasts",
            )
            self._lost, self._lost_s = 0, 0.0

    def _note_gaps(self, sequence: Indices) -> None:
        assert self.context
        first, last = int(sequence[0]), int(sequence[-1])
        missing = last - (first - 1 if self._last < 0 else self._last) - len(sequence)
        self._last = last
        if missing:
            self.gaps += 1
            seconds = missing * self.context.period_s
            self.notices.warn("gap", f"{seconds:.3f} s of samples are missing (gap {self.gaps})")

    def _check_clock(self, stamp: float) -> None:
        self._clock_checked = True
        if abs(ahead := stamp - time.time()) > WRONG_CLOCK_S:
            self.notices.warn(
                "clock", f"the source's clock is off by {ahead:+.0f} s, and alarms carry its time"
            )

    def _keeps_pace(self, paces: Mapping[str, float], period_s: float) -> bool:
        if not paces:
            return True
        role = max(paces, key=paces.__getitem__)
        known, self.pace_s = self.pace_s, paces[role]
        arrives = f"{role} arrives every {self.pace_s * 1e3:.0f} ms"
        if self.pace_s > SLOWEST_PACE_S:
            needed = f"cutwatch needs it every {LONGEST_PERIOD_S * 1e3:.0f} ms"
            self.notices.alert("source_too_slow", f"not watched: {arrives}, and {needed}")
            return False
        self.notices.resolve("source_too_slow", f"{arrives}, which is fast enough again")
        if self.pace_s > 1.5 * period_s:
            self.notices.alert(
                "source_slow",
                f"{arrives}, not every {period_s * 1e3:g} ms: set period_ms to match. "
                + visible_at(self.pace_s),
            )
        elif known is None:
            self.notices.tell(f"{arrives}. {visible_at(self.pace_s)}")
        return True


def visible_at(pace_s: float) -> str:
    """Only a change that outlasts two samples is sure to be seen whole by one of them."""
    return f"A change of load that lasts under {2 * pace_s * 1e3:.0f} ms can be missed."
