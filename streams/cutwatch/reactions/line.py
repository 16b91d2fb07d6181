"""Keep one PLC as its machine's handshake and vitals would have it, over a connection of its own.

An action is only ever cleared by a reset. So one that is found set with no latch, as after the
loss of a broker, stays until the next.
"""

import asyncio
import logging
import random
import time
from collections.abc import Mapping
from contextlib import suppress

from cutwatch.model.reactions import Action
from cutwatch.reactions import handshake
from cutwatch.reactions.plc import Caller, Plc, Value, connector_of
from cutwatch.reactions.reactor import Reactor
from cutwatch.settings.reactions import PlcSettings
from cutwatch.telemetry.clock import now
from cutwatch.telemetry.retry import Backoff, restarting, wait_for

log = logging.getLogger(__name__)

# How often the heartbeat changes, and the outputs are read even though nothing was written.
BEAT_S, CHECK_S = 0.5, 1.0
# How often reset is read while an action is set: less than the shortest press of a button.
RESET_POLL_S = 0.08
# A stop may be waiting, so a PLC is tried again soon. A refused password is not, as accounts lock.
RECONNECT, AFTER_REFUSAL = Backoff(0.02, 0.5), Backoff(2.0, 30.0)


class Line:
    def __init__(self, reactor: Reactor, settings: PlcSettings, caller: Caller) -> None:
        self._reactor, self._settings, self._caller = reactor, settings, caller
        self._connect = connector_of(settings)
        # The outputs as they were last written or read, and reset as it was last read.
        self._known: dict[str, Value | None] = {}
        self._reset: bool | None = None
        # Whether nothing was set, not even reset, when they were last read.
        self._calm = False
        self._beat_due = self._check_due = 0.0
        # The actions whose reset Kafka has. Were one cleared before that, a successor would set it
        # again.
        self._may_clear: tuple[Action, ...] = ()
        self._saving: asyncio.Task[None] | None = None
        self._closing = False

    async def keep(self) -> None:
        """Until cancelled."""
        await restarting(RECONNECT, self._report, refused=AFTER_REFUSAL)(self._serve)()

    def sign_off(self) -> None:
        """Have `watching` fall, before the connection ends. Actions stay as they are."""
        self._closing = True
        self._reactor.news.set()

    @property
    def has_signed_off(self) -> bool:
        return self._reactor.error is not None or not self._known.get("watching")

    async def _serve(self) -> None:
        reactor = self._reactor
        self._caller.check_turn()
        async with self._connect(self._settings, self._caller) as plc:
            self._known, self._reset, self._calm, self._check_due = {}, None, False, 0.0
            while True:
                reactor.news.clear()
                await self._exchange(plc)
                if reactor.error:
                    log.info("%s: connected to %s", self._caller.machine, self._settings.url)
                    reactor.error = None
                    # Machines that start together must not keep beating together.
                    self._check_due = time.monotonic() + random.uniform(0.0, CHECK_S)
                    self._beat_due = time.monotonic() + random.uniform(0.0, BEAT_S)
                await wait_for(reactor.news, self._pause_s())

    async def _exchange(self, plc: Plc) -> None:
        reactor = self._reactor
        reactor.review()
        await self._write_actions(plc)
        # A stop that has come meanwhile goes before the rest.
        if any(not each.written for each in handshake.shown(reactor.state)):
            return
        await self._write_signals(plc)
        state, is_due = reactor.state, time.monotonic() >= self._check_due
        if is_due or state.releasing or any(not each.arrived for each in state.latches):
            self._take_outputs(await plc.read(), plc)
        if is_due or self._awaits_reset():
            self._take_reset(await plc.read_reset(), plc)
        if is_due:
            self._check_due = time.monotonic() + CHECK_S

    async def _write_actions(self, plc: Plc) -> None:
        """A stop goes first. The details go before the other actions, which need them."""
        state = self._reactor.state
        wanted, details = handshake.wanted(state), handshake.details(state)
        self._may_clear = tuple(each for each in self._may_clear if each not in wanted)
        values: dict[str, Value] = (
            {Action.STOP_NOW.value: True} if Action.STOP_NOW in wanted else {}
        )
        values |= {each.value: False for each in state.releasing if each in self._may_clear}
        if wanted or not state.releasing:
            values |= {name: details[name] for name in plc.details}
        values |= {each.value: True for each in Action if each in wanted}
        await self._write(plc, values)
        due = [each.reaction.id for each in handshake.shown(state)]
        self._reactor.move(*handshake.note_written(self._reactor.state, now(), due))
        if set(state.releasing) - set(self._may_clear) - wanted and not self._saving:
            self._saving = asyncio.create_task(self._allow_clearing(state.releasing))

    async def _write_signals(self, plc: Plc) -> None:
        vitals, seconds = self._reactor.vitals, time.time()
        values: dict[str, Value] = {"watching": vitals.is_watching(seconds) and not self._closing}
        if time.monotonic() >= self._beat_due:
            self._beat_due = time.monotonic() + BEAT_S
            # Until it has been read, a write might be no change.
            if vitals.is_alive(seconds) and "heartbeat" in self._known and not self._closing:
                values["heartbeat"] = not self._known["heartbeat"]
        await self._write(plc, values)

    async def _write(self, plc: Plc, values: dict[str, Value]) -> None:
        if changes := {name: x for name, x in values.items() if self._known.get(name) != x}:
            await plc.write(changes)
            self._known |= changes

    async def _allow_clearing(self, actions: tuple[Action, ...]) -> None:
        # A producer that has failed ends the worker, at its next renewal of the lease.
        with suppress(Exception):
            await self._reactor.journal.settled()
            self._may_clear, self._saving = actions, None
            self._reactor.news.set()

    def _take_outputs(self, outputs: Mapping[str, Value | None], plc: Plc) -> None:
        self._known = dict(outputs)
        state = self._reactor.state
        details = handshake.details(state)
        whole = all(outputs[name] == details[name] for name in plc.details)
        found = [action for action in Action if outputs[action] and whole]
        state, steps = handshake.note_read(state, found, now(), calm=self._calm)
        cleared = [action for action in self._may_clear if outputs[action] is False]
        state = handshake.note_cleared(state, cleared)
        self._may_clear = tuple(each for each in self._may_clear if each in state.releasing)
        self._reactor.move(state, steps)

    def _take_reset(self, high: bool, plc: Plc) -> None:
        reactor, rose = self._reactor, high and self._reset is False and self._has_actions()
        before = reactor.state
        if high:
            tools = bool(plc.details)
            reactor.move(*handshake.note_reset_high(before, now(), rose=rose, names_tools=tools))
        else:
            reactor.move(handshake.note_reset_low(before, now()), [])
        self._reset = high
        self._calm = not high and not any(each.arrived for each in reactor.state.latches)
        if reactor.state != before:
            reactor.news.set()

    def _has_actions(self) -> bool:
        return any(self._known.get(action) for action in Action)

    def _awaits_reset(self) -> bool:
        state = self._reactor.state
        return bool(state.latches or state.releasing or self._reset or self._has_actions())

    def _pause_s(self) -> float:
        pause_s = min(self._beat_due, self._check_due) - time.monotonic()
        return min(pause_s, RESET_POLL_S) if self._awaits_reset() else pause_s

    def _report(self, error: Exception) -> None:
        cause = str(error) or type(error).__name__
        if cause != self._reactor.error:
            log.warning("%s: %s: %s; trying again", self._caller.machine, self._settings.url, cause)
        self._reactor.error = cause
