"""Deliver one subscriber's events: in order for each machine, at least once, by one worker."""

import asyncio
import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from functools import partial
from typing import Any, TypeVar

from cutwatch.errors import ServerError
from cutwatch.mes import policy
from cutwatch.mes.policy import UndeliveredError
from cutwatch.mes.shared_call import SharedCall
from cutwatch.mes.transport import Transport
from cutwatch.settings.subscribers import Interest
from cutwatch.store.sql.alarms.deliveries import Delivery
from cutwatch.store.sql.alarms.outbox import DeliveryQueue
from cutwatch.telemetry.clock import now
from cutwatch.telemetry.retry import Backoff, restarting, wait_for

log = logging.getLogger(__name__)
Result = TypeVar("Result")

# The worker that delivers to a subscriber holds a lease in SQL, and renews it this often.
BEAT_S = 1.0
# A holder whose beat has stood still this long is dead. No two hosts' clocks are compared.
LEASE_S = 5.0
RESTART = Backoff(BEAT_S, BEAT_S)
# Machines whose events are being sent at one time, which bounds the load on an endpoint.
AT_ONCE = 8
# Machines whose events are read or recorded at one time: more, so that they share SQL statements.
IN_HAND = 64
# Deliveries are recorded after so many, or so long. A crash repeats those not yet recorded.
BATCH = 20
UNRECORDED_S = 0.25
# Keeps a thousand machines' retries from hammering an endpoint that is trying to come back.
PAUSE_S = 0.2
# How long a worker that is stopping goes on sending what is queued.
LAST_CHANCE_S = 5.0


class Courier:
    """`run` takes a thread and an event loop for itself, so no subscriber waits for another."""

    def __init__(
        self, name: str, interest: Interest, transport: Transport, outbox: DeliveryQueue
    ) -> None:
        self.name = name
        self._wanted = partial(policy.wants, interest)
        self._transport, self._outbox = transport, outbox
        self._loop = asyncio.new_event_loop()
        self._sql = ThreadPoolExecutor(1, f"{name} SQL")
        self._woken, self._stopping = asyncio.Event(), asyncio.Event()
        self._slots = asyncio.Semaphore(AT_ONCE)
        self._in_hand = asyncio.Semaphore(IN_HAND)
        self._oldest: SharedCall[str, list[Delivery]] = SharedCall(
            lambda machines: self._ask(outbox.oldest, machines, BATCH)
        )
        self._delivered: SharedCall[int, None] = SharedCall(partial(self._ask, outbox.delivered))
        self._reported: str | None = None
        # The subscriber's word that it is gone. It stands until it takes an event that is resent.
        self._gone: UndeliveredError | None = None

    def run(self) -> None:
        with self._sql, asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            again = restarting(RESTART, self._report_failure, stop=self._stopping)
            runner.run(again(self._session)())

    def wake(self) -> None:
        """There are new events. Any thread may call this."""
        self._call_soon(self._woken.set, self._transport.notice)

    def stop(self) -> None:
        """Give what is queued a last chance, and then end `run`."""
        self._call_soon(self._stopping.set, self._woken.set, self._transport.notice)

    def _call_soon(self, *callbacks: Callable[[], None]) -> None:
        with suppress(RuntimeError):  # The loop is closed.
            for callback in callbacks:
                self._loop.call_soon_threadsafe(callback)

    async def _session(self) -> None:
        if await self._take_lease():
            async with self._transport.opened():
                await self._serve()
            await self._ask(self._outbox.release)

    def _report_failure(self, error: Exception) -> None:
        first = error
        while isinstance(first, ExceptionGroup):
            first = first.exceptions[0]
        if isinstance(first, ServerError):
            self._report(str(first))
        else:
            log.error("%s: internal error; starting again", self.name, exc_info=error)

    async def _take_lease(self) -> bool:
        """False if stopped while another worker holds it."""
        seen, since = None, 0.0
        while True:
            if (beat := await self._ask(self._outbox.beat)) != seen:
                seen, since = beat, time.monotonic()
            dead = time.monotonic() - since >= LEASE_S
            if await self._ask(self._outbox.take, seen if dead else None):
                return True
            if self._stopping.is_set():
                return False
            await wait_for(self._stopping, BEAT_S / 2)

    async def _serve(self) -> None:
        """Until stopped, or until the lease is lost."""
        lanes: dict[str, asyncio.Task[None]] = {}
        waiting: set[str] = set()
        next_beat = 0.0

        def lane_ended(_: object) -> None:
            if waiting:
                self._woken.set()

        async with asyncio.TaskGroup() as tasks:
            while not self._stopping.is_set():
                self._woken.clear()
                if time.monotonic() < next_beat:
                    waiting |= await self._ask(self._outbox.fill, self._wanted)
                elif (has_work := await self._ask(self._outbox.renew)) is None:
                    break
                else:
                    if has_work:
                        waiting |= await self._ask(self._outbox.fill, self._wanted)
                        waiting |= await self._ask(self._outbox.machines_due, now())
                    next_beat = time.monotonic() + BEAT_S
                lanes = {machine: lane for machine, lane in lanes.items() if not lane.done()}
                # A machine whose lane is running stays waiting, as that lane may be about to end.
                for machine in waiting - lanes.keys():
                    waiting.remove(machine)
                    lanes[machine] = tasks.create_task(self._lane(machine))
                    lanes[machine].add_done_callback(lane_ended)
                await wait_for(self._woken, next_beat - time.monotonic())
            else:
                await self._last_chance(lanes)
            for lane in lanes.values():
                lane.cancel()

    async def _last_chance(self, lanes: dict[str, asyncio.Task[None]]) -> None:
        async def finish(machine: str) -> None:
            if machine in lanes:
                await lanes[machine]
            await self._lane(machine, early=True)

        await self._ask(self._outbox.fill, self._wanted)
        ever = now() + timedelta(days=1)
        with suppress(TimeoutError):
            async with asyncio.timeout(LAST_CHANCE_S), asyncio.TaskGroup() as tasks:
                for machine in await self._ask(self._outbox.machines_due, ever):
                    tasks.create_task(finish(machine))
        if left := await self._ask(self._outbox.machines_due, ever):
            log.warning("%s has not taken the events of %d machine(s)", self.name, len(left))

    async def _lane(self, machine: str, *, early: bool = False) -> None:
        """Send the machine's events, oldest first, until one fails or is not due."""
        more = True
        while more:
            async with self._in_hand:
                found = await self._oldest(machine)
                batch = [each for each in found if each.event.alarm.machine == machine]
                if not batch or (batch[0].due and batch[0].due > now() and not early):
                    return
                async with self._slots:
                    sent, failure = await self._send(batch)
                    if failure:
                        await self._record_sent(batch[:sent])
                        await self._postpone(batch[sent], failure)
                        await wait_for(self._stopping, PAUSE_S)
                        return
                await self._record_sent(batch[:sent])
                if batch[0].attempts:
                    self._report(None)
                more = sent < len(batch) or len(batch) == BATCH

    async def _record_sent(self, sent: list[Delivery]) -> None:
        if sent:
            await self._delivered(*(each.number for each in sent))

    async def _send(self, batch: list[Delivery]) -> tuple[int, UndeliveredError | None]:
        """How many went, one after the other, before a failure or the time to record them."""
        end = time.monotonic() + UNRECORDED_S
        for sent, delivery in enumerate(batch):
            if sent and time.monotonic() > end:
                return sent, None
            gone = None if delivery.attempts else self._gone
            if failure := gone or await self._attempt(delivery):
                self._gone = failure if failure.gone else None
                return sent, failure
            self._gone = None
        return len(batch), None

    async def _attempt(self, delivery: Delivery) -> UndeliveredError | None:
        try:
            async with asyncio.timeout(self._transport.timeout_s):
                await self._transport.send(delivery.event)
        except UndeliveredError as error:
            return error
        except TimeoutError:
            return UndeliveredError(f"no answer within {self._transport.timeout_s:g} s")
        except Exception as error:  # One odd event must not stop the other machines'.
            return UndeliveredError(f"it cannot be sent ({type(error).__name__})", refused=True)
        return None

    async def _postpone(self, delivery: Delivery, failure: UndeliveredError) -> None:
        refusals = delivery.refusals + failure.refused
        wait = policy.retry_after(delivery.attempts, refusals, failure.asked_s)
        due = None if wait is None or failure.gone else now() + timedelta(seconds=wait)
        await self._ask(self._outbox.failed, delivery, str(failure), refusals, due)
        if due:
            self._report(str(failure))
        elif failure.gone:
            self._report(str(failure), "its events are set aside until they are resent")
        else:
            log.warning("%s keeps refusing the event %s; set aside", self.name, delivery.event.id)

    def _report(self, problem: str | None, sequel: str = "trying again") -> None:
        """An outage is logged when it begins and when it ends, not at each attempt."""
        if problem != self._reported:
            said = f"{problem}; {sequel}" if problem else "delivering again"
            log.warning("%s: %s", self.name, said)
        self._reported = problem

    async def _ask(self, call: Callable[..., Result], *arguments: Any) -> Result:
        return await self._loop.run_in_executor(self._sql, call, *arguments)
