"""A monitor's reports to the ledger: for each partition, its stretches and how far it has read."""

import time
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from cutwatch.ledger.stretches import Round, Stretch
from cutwatch.telemetry.clock import now

# An empty round goes with a checkpoint this often, and by itself if none has gone for this long.
ROUND_S, HEARTBEAT_S = 2.0, 2.5
# In one round, so that encoding it holds no alarm up.
MOST_STRETCHES = 50
# A stream that is first met this soon after an overrun may have begun within it.
AFTERMATH = timedelta(minutes=1)


@dataclass
class _Partition:
    # The rounds whose delivery is not confirmed yet.
    unsent: list[Round] = field(default_factory=list)
    confirmed: datetime | None = None
    next_round: float = 0.0
    next_heartbeat: float = 0.0
    overrun: tuple[datetime, datetime] | None = None


class Rounds:
    def __init__(self, broker: str, read_to: Mapping[int, datetime]) -> None:
        self._broker, self._read_to = broker, read_to
        self._held: dict[int, _Partition] = {}

    def hold(self, partition: int) -> None:
        self._held[partition] = _Partition()

    def release(self, partition: int) -> None:
        self._held.pop(partition, None)

    def heartbeats(self) -> list[Round]:
        """Rounds that say only that the monitor runs, where checkpoints are slow to come."""
        seconds = time.monotonic()
        late = [n for n, each in self._held.items() if seconds >= each.next_heartbeat]
        return [self._round(number) for number in late]

    def overrun(self, partition: int, until: datetime, stretches: Sequence[Stretch]) -> None:
        """`stretches` are all that there are from before the loss, and those that cover it."""
        self._held[partition].overrun = (min(self._read_to.get(partition, until), until), until)
        self._add(partition, stretches, overrun_until=until)

    def overrun_since(self, partition: int, sent: datetime) -> datetime | None:
        lately = self._held[partition].overrun
        return lately[0] if lately and sent - lately[1] < AFTERMATH else None

    def due(self, partition: int, stretches: Sequence[Stretch], *, last: bool) -> list[Round]:
        """What to send with a checkpoint. It is given again until it is confirmed."""
        held = self._held[partition]
        if stretches or last or (not held.unsent and time.monotonic() >= held.next_round):
            self._add(partition, stretches, last=last)
        return held.unsent.copy()

    def confirm(self, partition: int, sent: Sequence[Round]) -> None:
        if sent:
            held = self._held[partition]
            held.confirmed, held.unsent = sent[-1].time, held.unsent[len(sent) :]

    def _add(
        self,
        partition: int,
        stretches: Sequence[Stretch],
        overrun_until: datetime | None = None,
        *,
        last: bool = False,
    ) -> None:
        starts = range(0, len(stretches), MOST_STRETCHES)
        *first, final = [tuple(stretches[at : at + MOST_STRETCHES]) for at in starts] or [()]
        self._held[partition].next_round = time.monotonic() + ROUND_S
        unsent = self._held[partition].unsent
        unsent += [self._round(partition, stretches=each) for each in first]
        read_to = self._read_to.get(partition)
        unsent.append(
            self._round(
                partition, stretches=final, read_to=read_to, overrun_until=overrun_until, last=last
            )
        )

    def _round(self, partition: int, **fields: Any) -> Round:
        held = self._held[partition]
        held.next_heartbeat = time.monotonic() + HEARTBEAT_S
        return Round(
            broker=self._broker, partition=partition, time=now(), previous=held.confirmed, **fields
        )
