"""What the engine keeps of a stream beside the kernel's state, and what it gives out."""

import zlib
from dataclasses import dataclass, field

from cutwatch.model.alarm import Alarm
from cutwatch.model.context import Context
from cutwatch.model.cut import Air, Coverage, Cut, Signature, WatchLevel
from cutwatch.model.findings import Finding
from cutwatch.model.limits import Flaw
from cutwatch.model.machine import Machine
from cutwatch.model.part_so_far import PartSoFar
from cutwatch.model.program import Feature, Guess
from cutwatch.model.reasons import Reason
from cutwatch.model.samples import CutSamples

Event = Alarm | Cut | CutSamples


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
    unwatched: Reason | None = None
    learning: bool = False
    operation: str | None = None
    overridden: bool = False
    limit_versions: tuple[int, ...] = ()
    source_machines: tuple[str, ...] = ()
    references: int = 0
    length: float = 0.0
    flaw: Flaw | None = None
    findings: tuple[Finding, ...] = ()
    recent_level: float | None = None
    number: int = 1
    # The operation that it is, whether of this machine or a lender, and with or without limits.
    named: str | None = None
    goes_on: bool = False
    # Its tool's cuts are known, and it is none of them.
    stray: bool = False
    provisional: bool = False


@dataclass(frozen=True, kw_only=True)
class ToolLevel:
    """The spindle's load in a tool's latest cuts, as a multiple of their references'."""

    tool: str | None
    level: float
    cuts: int


@dataclass(kw_only=True)
class Track:
    """All of a channel's state that the kernel does not hold."""

    machine: Machine
    context: Context
    cut: OpenCut | None = None
    last_cut_end: int = -1
    guesses: tuple[Guess, ...] = ()
    # The context as the stream gave it, before the machine's `work` was laid over it.
    reported: Context | None = None
    # Its program's plan has yet to arrive.
    awaits_plan: bool = False
    # How many cuts the tool has made since it was called.
    tool_cuts: int = 0
    # The newest first. They outlast the stream.
    tools: tuple[ToolLevel, ...] = ()
    part: PartSoFar = field(default_factory=PartSoFar)


@dataclass(frozen=True, kw_only=True)
class CutStatus:
    """How the open cut stands. `why` says why it is not watched, if it is not."""

    cut: str
    start_sequence: int
    coverage: Coverage
    why: Reason | None
    findings: tuple[Finding, ...]
    # How far its references go; 0 if it has none.
    length: float


@dataclass(frozen=True, kw_only=True)
class Progress:
    """How far the kernel has come with a stream, on the channel that has had the least of it."""

    stream: int
    sequence: int
    # The newest whole tick, and when its last sample was sent. Repeats and NaNs move neither.
    tick: int
    sent: float
    started: bool
    # The samples up to `sequence` that it could not use, and those just before the newest tick.
    missing: int
    just_missed: int


@dataclass(frozen=True, kw_only=True)
class ChannelSnapshot:
    track: Track
    # None between cuts, and in a move that may yet turn out to be no cut.
    status: CutStatus | None
    kernel: bytes
    table: bytes


@dataclass(frozen=True, kw_only=True)
class Snapshot:
    """An open stream's whole state, from which another engine can carry on."""

    context: Context
    layout: str
    channels: tuple[ChannelSnapshot, ...]
    ring: bytes
    checksum: int = 0

    def checksum_for(self, machine: str) -> int:
        """Of all that the kernel takes on trust: it checks no index that it finds in its state."""
        total = zlib.crc32(self.ring, zlib.crc32(repr((machine, self.context.signals)).encode()))
        for each in self.channels:
            names = each.track.machine.name, each.track.context.channel, each.track.context.signals
            for part in (repr(names).encode(), each.kernel, each.table):
                total = zlib.crc32(part, total)
        return total
