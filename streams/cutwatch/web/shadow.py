"""Do again what a monitor does for one machine, keeping what the kernel compared."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from confluent_kafka import Message

from cutwatch.bus.codec import Checkpoint
from cutwatch.detection.logging_engine import LoggingEngine
from cutwatch.detection.track import CutStatus, Event
from cutwatch.jobs.curves import Chart, chart_of
from cutwatch.limits.transfer.sources import Catalogue
from cutwatch.model.context import Context
from cutwatch.model.cut import Cut
from cutwatch.model.findings import describe_alarm
from cutwatch.processors.monitor.intake import Intake
from cutwatch.telemetry.clock import now
from cutwatch.web.activity import in_cut


@dataclass(frozen=True, kw_only=True)
class LiveCut:
    """The cut in progress or, between cuts, the last one."""

    cut: str
    running: bool
    # cutting, learning or unwatched while it runs; then its verdict; alarm as soon as there is one.
    state: str
    reason: str | None
    context: Context
    # How far its references go.
    length: float | None
    curve: Chart


class Shadow:
    """It starts from the monitor's checkpoint, so both have the same limits. It sends nothing."""

    def __init__(self, checkpoint: Checkpoint, partition: int, catalogue: Catalogue) -> None:
        self.partition = partition
        # Of the next message that it needs.
        self.offset = checkpoint.offset
        self._machine = checkpoint.machine
        self._engine = LoggingEngine(catalogue, now, checkpoint.machine)
        self._intake = Intake(self._engine, self._note, lambda message, cause: None)
        self._intake.machines[partition] = set()
        self._intake.admit(checkpoint.machine, partition)
        # By channel.
        self._last: dict[int, Cut] = {}
        if checkpoint.snapshot:
            self._engine.restore(checkpoint.machine, checkpoint.snapshot)

    def take(self, messages: Sequence[Message]) -> None:
        """This machine's messages. Those that it has had are passed over."""
        if new := [each for each in messages if (each.offset() or 0) >= self.offset]:
            self._engine.refresh()
            self._intake.take(new)
            self.offset = (new[-1].offset() or 0) + 1

    def views(self) -> list[LiveCut]:
        """One for each channel that has cut."""
        shown = {channel: self._ended(cut) for channel, cut in self._last.items()}
        contexts, statuses = (
            self._engine.contexts(self._machine),
            self._engine.statuses(self._machine),
        )
        for context, status in zip(contexts, statuses, strict=True):
            if status:
                shown[context.channel] = self._running(context, status)
        return [shown[channel] for channel in sorted(shown)]

    def _running(self, context: Context, status: CutStatus) -> LiveCut:
        ticks = self._engine.ticks(context, status.start_sequence, math.inf)
        alarm = status.findings and describe_alarm(status.findings, context.tool)
        state, reason = ("alarm", alarm) if alarm else in_cut(status)
        return LiveCut(
            cut=status.cut,
            running=True,
            state=state,
            reason=reason,
            context=context,
            length=status.length or None,
            curve=chart_of(ticks, context, status.findings[-1] if alarm else None),
        )

    def _ended(self, cut: Cut) -> LiveCut:
        ticks = self._engine.ticks(cut.context, cut.start_sequence, cut.end_sequence)
        return LiveCut(
            cut=cut.id,
            running=False,
            state=cut.verdict,
            reason=cut.reason,
            context=cut.context,
            length=cut.length,
            curve=chart_of(ticks, cut.context, cut.findings[-1] if cut.findings else None),
        )

    def _note(self, event: Event) -> None:
        if isinstance(event, Cut):
            self._last[event.context.channel] = event
