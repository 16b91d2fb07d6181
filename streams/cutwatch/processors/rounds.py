"""A monitor's reports to the ledger: for each partition, its stretches and how far it has read."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import Any

from cutwatch.clock import now
from cutwatch.method.stretches import Round, Stretch

ROUND_S = 2.0
# So few that encoding them holds no alarm up.
MOST_STRETCHES = 50
# A partition has been read to its end once a running monitor has had nothing from it for so long.
QUIET = timedelta(seconds=3)
STALL_S = 1.5
# A stream that is first met this soon after an overrun may have begun within it.
AFTERMATH = timedelta(minutes=1)


@dataclass
class _Partition:
    # What has yet to be known to have reached Kafka.
    unsent: list[Round] = field(default_factory=list)
    confirmed: datetime | None = None
    next_round: float = 0.0
    offset: int | None = None
    quiet_since: datetime = field(default_factory=now)
    overrun: tuple[datetime, datetime] | None = None


class Rounds:
    def __init__(self, broker: str) -> None:
        self._broker = broker
        self._held: dict[int, _Partition] = {}
        # It outlives the loss of a partition, which a monitor that stalled may get back.
        self._read_to: dict[int, datetime] = {}
        self._reviewed = time.monotonic()

    def hold(self, partition: int) -> None:
        self._held[partition] = _Partition()

    def release(self, partition: int) -> None:
        self._held.pop(partition, None)

    def read(self, partition: int, sent: datetime) -> None:
        """All that was sent to the partition before then has been taken in."""
        self._read_to[partition] = max(self._read_to.get(partition, sent), sent)

    def review(self, offsets: dict[int, int], *, listening: bool) -> None:
        """`listening` is false if there may be messages that could not be fetched."""
        moment, before, self._reviewed = now(), self._reviewed, time.monotonic()
        listening &= self._reviewed - before < STALL_S
        for number, each in self._held.items():
            if not listening or each.offset != offsets.get(number):
                each.offset, each.quiet_since = offsets.get(number), moment
            elif moment - each.quiet_since >= QUIET:
                self.read(number, moment - QUIET)

    def heartbeats(self) -> list[Round]:
        """For partitions whose checkpoints are slow to come. They say only that it runs."""
        seconds = time.monotonic()
        late = [n for n, each in self._held.items() if seconds >= each.next_round + ROUND_S / 4]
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
        held.next_round = time.monotonic() + ROUND_S
        return Round(
            broker=self._broker, partition=partition, time=now(), previous=held.confirmed, **fields
        )
