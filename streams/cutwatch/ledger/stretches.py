"""What monitors report to the ledger. schemas/ defines and documents each as a message."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

# Why a stretch of a machine's time was not watched.
HoleCause = Literal[
    "overrun",
    "not_archived",
    "disk_full",
    "plant_down",
    "records_lost",
    "unaccounted",
    "signal_lost",
    "samples_lost",
    "stopped",
    "signed_off",
    "plant_off",
    "cut_unmonitored",
]
Watched = Literal["judged", "idle"] | HoleCause
# What holds from a stretch's end until the next one's start. None: the next follows at once.
Sequel = Literal["idle"] | HoleCause | None


@dataclass(frozen=True, kw_only=True)
class Stretch:
    """Some of a machine's time. One of no length only gives a new `sequel`."""

    machine: str
    start: datetime
    end: datetime
    finding: Watched
    sequel: Sequel = None
    cut: str | None = None
    alarms: tuple[str, ...] = ()
    first_part: str | None = None
    last_part: str | None = None
    live: bool = False
    simulated: bool = False


@dataclass(frozen=True, kw_only=True)
class Round:
    """A monitor's report on one partition of the samples. An empty one is a heartbeat."""

    broker: str
    partition: int
    time: datetime
    previous: datetime | None = None
    read_to: datetime | None = None
    stretches: tuple[Stretch, ...] = ()
    overrun_until: datetime | None = None
    last: bool = False


@dataclass(kw_only=True)
class Mark:
    """How far a monitor has accounted for a machine. It is part of the machine's checkpoint."""

    end: datetime | None = None
    sequel: Sequel = None
    # When the present stream was announced, until its first sample has been seen.
    opened: datetime | None = None
    # Why samples are missing since `end`, if any are.
    lost: HoleCause | None = None
    part: str | None = None
    live: bool = False
    simulated: bool = False
