"""What `react` must know of a machine: what it has set there, and what the monitor sees."""

from dataclasses import dataclass
from datetime import datetime

from cutwatch.model.reactions import Action, Reaction


@dataclass(frozen=True, kw_only=True)
class Latch:
    """A reaction whose actions stay set. schemas/handshake.avsc explains each field."""

    reaction: Reaction
    since: datetime
    cut: str | None = None
    written: bool = False
    arrived: bool = False
    failed: bool = False
    waiting: bool = False
    resettable: datetime | None = None


@dataclass(frozen=True, kw_only=True)
class Handshake:
    """All that another worker needs to carry on with a machine."""

    machine: str
    latches: tuple[Latch, ...] = ()
    releasing: tuple[Action, ...] = ()
    acted: tuple[str, ...] = ()
    plc_error: str | None = None
    plc_lost: bool = False
    turn: str = ""


@dataclass(frozen=True, kw_only=True)
class Pulse:
    """One machine as its monitor sees it. schemas/pulses.avsc explains each field."""

    machine: str
    open: bool
    heard: float
    sampled: float
    period_s: float = 0.0
    real: bool
    watching: bool
    cuts: tuple[str, ...] = ()
    parts_began: tuple[float, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Pulses:
    pulses: tuple[Pulse, ...]


@dataclass(frozen=True, kw_only=True)
class PlcStatus:
    """What people are shown of a machine's signals. schemas/plc_status.avsc explains each field."""

    machine: str
    time: datetime
    armed: bool
    trial: bool
    plc: str | None = None
    heartbeat: bool
    watching: bool
    actions: tuple[Action, ...] = ()
    error: str | None = None
