"""What a machine is told to do about an alarm, and the record of each step on the way."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum, auto

from cutwatch.model.names import derive_id


class Action(StrEnum):
    """The most urgent first."""

    STOP_NOW = auto()
    STOP_AFTER_PART = auto()
    CHANGE_TOOL = auto()
    REJECT_PART = auto()


STOPS = frozenset((Action.STOP_NOW, Action.STOP_AFTER_PART))


class ReactionCause(StrEnum):
    BREAKAGE = auto()
    COLLISION = auto()
    NO_CONTACT = auto()
    OVERLOAD = auto()
    CHIPPING = auto()
    # A warning of more load than usual, which a hard bar gives too.
    HIGH_LOAD = auto()
    UNKNOWN = auto()
    WEAR = auto()
    UNWATCHED_PARTS = auto()
    SIGNAL_LOST = auto()


# PLC programs hold these numbers, so none may change. 0 is no cause.
CAUSE_CODES = {
    ReactionCause.BREAKAGE: 1,
    ReactionCause.COLLISION: 2,
    ReactionCause.NO_CONTACT: 3,
    ReactionCause.OVERLOAD: 4,
    ReactionCause.CHIPPING: 5,
    ReactionCause.HIGH_LOAD: 6,
    ReactionCause.UNKNOWN: 7,
    ReactionCause.WEAR: 8,
    ReactionCause.UNWATCHED_PARTS: 9,
    ReactionCause.SIGNAL_LOST: 10,
}


class Ground(StrEnum):
    """Why the actions are not the default ones for their cause."""

    OVERRIDDEN = auto()
    # The limits are borrowed, scaled or provisional.
    UNCONFIRMED_LIMITS = auto()
    LATE = auto()
    LONG_GONE = auto()
    # The stream is replayed or simulated.
    NOT_ON_TRIAL = auto()
    # A change of tool that waited while the machine was told of another.
    QUEUED = auto()


class StepKind(StrEnum):
    DECIDED = auto()
    # The machine is not armed.
    WOULD_HAVE = auto()
    WRITTEN = auto()
    READ_BACK = auto()
    # Not read back in time. It is still tried, so other steps may follow.
    FAILED = auto()
    RESET = auto()


class ResetSource(StrEnum):
    MACHINE = auto()
    # Someone cleared the alarm.
    PERSON = auto()


@dataclass(frozen=True, kw_only=True)
class Override:
    """Other actions than the default, for one machine. A field that is None matches any.

    With no `cause` it holds for every alarm of a cut, and not for wear or for being unwatched.
    """

    tool: str | None = None
    operation: str | None = None
    cause: ReactionCause | None = None
    actions: tuple[Action, ...]


@dataclass(frozen=True, kw_only=True)
class Reaction:
    """schemas/reaction.avsc explains each field."""

    id: str
    machine: str
    alarm: str
    escalated: bool = False
    cause: ReactionCause
    actions: tuple[Action, ...]
    grounds: tuple[Ground, ...] = ()
    armed: bool
    shown: datetime
    detected: datetime
    channel: int | None = None
    tool: str | None = None
    operation: str | None = None
    part: str | None = None
    simulated: bool = False
    recorded: bool = False

    @property
    def acts(self) -> bool:
        return self.armed and bool(self.actions)

    @property
    def stops(self) -> bool:
        return not STOPS.isdisjoint(self.actions)


@dataclass(frozen=True, kw_only=True)
class ReactionStep:
    """schemas/reaction_step.avsc explains each field."""

    kind: StepKind
    time: datetime
    reaction: Reaction
    reset_by: ResetSource | None = None
    plc: str | None = None
    error: str | None = None

    @property
    def id(self) -> str:
        return derive_id(self.reaction.id, str(self.kind))

    @property
    def machine(self) -> str:
        return self.reaction.machine

    @property
    def delay_s(self) -> float:
        """Since the sample that showed the fault."""
        return (self.time - self.reaction.shown).total_seconds()


@dataclass(frozen=True, kw_only=True)
class Directives:
    """All that people have told `react` about one machine. The newest record replaces the rest."""

    machine: str
    overrides: tuple[Override, ...] = ()
    # The reactions that are not reset yet, and whose alarms a person has cleared.
    cleared: tuple[str, ...] = ()
