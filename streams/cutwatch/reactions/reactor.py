"""One machine's reactions: decide on its alarms, and keep its handshake and its record."""

import asyncio
import time
from dataclasses import replace

from cutwatch.model.alarm import Alarm
from cutwatch.model.handshakes import Handshake, Pulse
from cutwatch.model.reactions import Directives, ReactionStep, StepKind
from cutwatch.reactions import handshake
from cutwatch.reactions.events import failure_event, link_event
from cutwatch.reactions.journal import Journal
from cutwatch.reactions.policy import decide
from cutwatch.reactions.vitals import Vitals
from cutwatch.settings.reactions import PlcSettings, ReactionSettings
from cutwatch.telemetry.clock import now

# People are told of a PLC that has been out of reach for this long while its machine was heard.
LOST_S = 5.0
NOT_YET = "it has not answered yet"


class Reactor:
    """Never waits, so that it keeps up with its machine whatever becomes of the PLC."""

    def __init__(self, state: Handshake, settings: ReactionSettings, journal: Journal) -> None:
        self.state, self.settings, self.journal = state, settings, journal
        self.vitals = Vitals(trial=settings.trial)
        # Set when the PLC has something to be told.
        self.news = asyncio.Event()
        # Why the PLC is out of reach; None while it is not.
        self.error: str | None = NOT_YET
        self._directives = Directives(machine=state.machine)
        self._url = settings.url if isinstance(settings, PlcSettings) else None
        self._last_sound = time.monotonic()

    def take_alarm(self, alarm: Alarm) -> None:
        where = self.vitals.whereabouts(now())
        if reaction := decide(alarm, where, self.settings, self._directives.overrides):
            self.move(*handshake.take(self.state, reaction, alarm.cut, where.now))
            self.news.set()

    def take_pulse(self, pulse: Pulse) -> None:
        seconds = time.time()
        before = self.vitals.is_alive(seconds), self.vitals.is_watching(seconds)
        self.vitals.take(pulse, seconds)
        if before != (self.vitals.is_alive(seconds), self.vitals.is_watching(seconds)):
            self.news.set()

    def take_directives(self, directives: Directives) -> None:
        self._directives = directives
        self.move(*handshake.clear(self.state, directives.cleared, now()))
        self.news.set()

    def review(self) -> None:
        """Call several times a second while it is armed, and before each write."""
        if any(not latch.arrived for latch in self.state.latches):
            self.move(*handshake.review(self.state, self.vitals.whereabouts(now())))
        if self.error not in (self.state.plc_error, NOT_YET):
            self.move(replace(self.state, plc_error=self.error), [])
        if not (self.error and self.vitals.is_alive(time.time())):
            self._last_sound = time.monotonic()
        lost = time.monotonic() - self._last_sound >= LOST_S
        if (lost and not self.state.plc_lost) or (self.state.plc_lost and not self.error):
            self.journal.note(link_event(self.state.machine, self._url or "", self.error, now()))
            self.move(replace(self.state, plc_lost=lost), [])

    def move(self, state: Handshake, steps: list[ReactionStep]) -> None:
        for step in steps:
            if step.kind is StepKind.FAILED:
                error = self.error or "the action was not read back"
                failure = replace(step, plc=self._url, error=error)
                self.journal.note(failure, failure_event(failure))
            else:
                self.journal.note(replace(step, plc=self._url))
        if state != self.state:
            self.state = state
            self.journal.save(state)
