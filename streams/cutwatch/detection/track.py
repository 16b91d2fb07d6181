"""What the engine keeps of a stream beside the kernel's state, and what it gives out."""

from dataclasses import dataclass

from cutwatch.model.alarm import Alarm
from cutwatch.model.context import Context
from cutwatch.model.cut import Air, Cut, CutSamples, Signature, WatchLevel
from cutwatch.model.limits import Flaw
from cutwatch.model.machine import Machine
from cutwatch.model.program import Feature, Guess


@dataclass(kw_only=True)
class OpenCut:
    """What is known of a cut in progress, beyond the kernel's state."""

    id: str
    start_s: float
    start_sequence: int
    first_sequence: int
    signature: Signature
    air: Air | None
    joined: bool
    feature: Feature | None = None
    planned_air: bool = False
    watch: WatchLevel | None = None
    # Why the cut has no limits; if None, it has, and the fields after `learning` describe them.
    unwatched: str | None = None
    learning: bool = False
    operation: str | None = None
    overridden: bool = False
    limit_versions: tuple[int, ...] = ()
    source_machines: tuple[str, ...] = ()
    references: int = 0
    length: float = 0.0
    flaw: Flaw | None = None
    alarm: Alarm | None = None


@dataclass(kw_only=True)
class Track:
    """All of a machine's state that the kernel does not hold."""

    machine: Machine
    context: Context
    cut: OpenCut | None = None
    last_cut_end: int = -1
    guesses: tuple[Guess, ...] = ()
    # The context as the stream gave it, before the machine's `work` was laid over it.
    reported: Context | None = None


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    """An open stream's whole state, from which another engine can carry on."""

    track: Track
    layout: str
    kernel: bytes
    table: bytes


Event = Alarm | Cut | CutSamples
