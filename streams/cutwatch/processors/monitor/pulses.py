"""Tell `react` what the monitor sees of the machines that have a reaction."""

import math
import time
from collections.abc import Mapping
from itertools import islice, takewhile

from cutwatch.bus.codec import encode, prepare
from cutwatch.bus.kafka import ONLY_PARTITION, Kafka
from cutwatch.bus.sender import Sender
from cutwatch.detection.engine import Engine
from cutwatch.detection.memory import Marks
from cutwatch.model.alarm import Alarm
from cutwatch.model.cut import Cut
from cutwatch.model.handshakes import Pulse, Pulses
from cutwatch.processors.monitor.lateness import last_sent
from cutwatch.reactions.parts import PartCounter
from cutwatch.settings.reactions import ReactionSettings
from cutwatch.telemetry.clock import now

# How often cuts are looked at for a change, which is how far `watching` may lag behind them.
LOOK_S = 0.04
# A machine with no change has a pulse this often. At most this share of them have theirs in one
# message, so that no alarm waits for a long one.
PULSE_S, MOST_SHARE = 0.4, 0.15
# A pulse that is older is of no use, so none is kept through an outage.
_HASTY = {"enable.idempotence": False, "acks": 1, "message.timeout.ms": 2000}


class PulseSender:
    def __init__(
        self,
        kafka: Kafka,
        engine: Engine,
        heard: Mapping[int, int],
        reacting: Mapping[str, ReactionSettings],
    ) -> None:
        """`heard` has, by slot, when each machine's last context was sent, in milliseconds."""
        self._engine, self._heard, self._reacting = engine, heard, reacting
        self._sender = Sender(kafka, **_HASTY)
        self._parts: dict[str, PartCounter] = {}
        # When each had its last pulse, the longest ago first.
        self._pulsed = dict.fromkeys(reacting, 0.0)
        self._marks: Marks | None = None
        self.next_look = 0.0
        prepare(Pulses)

    def count(self, cut: Cut) -> Alarm | None:
        """Returns the event of a run of unwatched parts, if this cut has shown one."""
        if not (section := self._reacting.get(cut.machine)):
            return None
        counter = self._parts.setdefault(cut.machine, PartCounter(section.unwatched_parts))
        return counter.take(cut, last_sent(self._engine, cut.machine) or now())

    def send_due(self) -> None:
        """Call after each fetch, and while there is none."""
        if (seconds := time.monotonic()) < self.next_look:
            return
        self.next_look = seconds + LOOK_S
        stirred, self._marks = self._engine.stirred(self._marks)
        overdue = takewhile(lambda name: seconds - self._pulsed[name] >= PULSE_S, self._pulsed)
        due = {*islice(overdue, math.ceil(MOST_SHARE * len(self._pulsed)))}
        pulses = []
        for machine in due | (stirred & self._pulsed.keys()):
            del self._pulsed[machine]
            self._pulsed[machine] = seconds
            if machine in self._engine.machines:
                pulses.append(self._pulse(machine))
            else:
                self._parts.pop(machine, None)
        if pulses:
            self._sender.send("pulses", "", [encode(Pulses(pulses=tuple(pulses)))], ONLY_PARTITION)

    def _pulse(self, machine: str) -> Pulse:
        contexts, sampled = self._engine.contexts(machine), self._engine.progress(machine).sent
        cuts = [status for status in self._engine.statuses(machine) if status]
        began = counter.began if (counter := self._parts.get(machine)) else ()
        return Pulse(
            machine=machine,
            open=bool(contexts),
            heard=max(self._heard.get(self._engine.slot(machine), 0) / 1000, sampled),
            sampled=sampled,
            period_s=contexts[0].period_s if contexts else 0.0,
            real=not any(each.recorded or each.simulated for each in contexts),
            watching=bool(cuts) and all(each.coverage == "watched" for each in cuts),
            cuts=tuple(each.cut for each in cuts),
            parts_began=tuple(each.timestamp() for each in began),
        )
