"""What a report holds. `web/docs/descriptions/reports.toml` explains each field."""

from dataclasses import dataclass
from datetime import datetime

from cutwatch.model.shifts import Unit


@dataclass(frozen=True, kw_only=True)
class Figures:
    """Of one machine or, with no `machine`, of all that the report is on."""

    machine: str | None
    cuts: int
    cutting_s: float
    watched_s: float
    watched_share: float | None
    hole_s: float
    alarms: int
    called_false: int
    answered: int
    unanswered: int
    median_answer_s: float | None
    slowest_answer_s: float | None
    stops: int
    would_have_stopped: int
    stood_s: float


@dataclass(frozen=True, kw_only=True)
class UnwatchedCuts:
    reason: str
    words: str
    cuts: int
    cutting_s: float
    share: float


@dataclass(frozen=True, kw_only=True)
class Holes:
    reason: str
    words: str
    holes: int
    hole_s: float


@dataclass(frozen=True, kw_only=True)
class CauseCount:
    cause: str
    words: str
    alarms: int
    called_true: int
    called_false: int


@dataclass(frozen=True, kw_only=True)
class EventCount:
    kind: str
    events: int


@dataclass(frozen=True, kw_only=True)
class FalseAlarms:
    """An operation that cries wolf."""

    operation: str
    words: str
    machine: str
    program: str | None
    tool: str | None
    alarms: int
    called_false: int


@dataclass(frozen=True, kw_only=True)
class EdgeYield:
    """The edges of one tool that were taken out, of those whose whole life was seen."""

    machine: str
    channel: int
    tool: str | None
    edges: int
    parts_an_edge: float
    fewest_parts: int
    most_parts: int


@dataclass(frozen=True, kw_only=True)
class PeriodReport:
    period: str
    by: Unit
    time_zone: str
    start: datetime
    end: datetime
    finished: bool
    total: Figures
    machines: list[Figures]
    unwatched: list[UnwatchedCuts]
    holes: list[Holes]
    causes: list[CauseCount]
    other_events: list[EventCount]
    crying_wolf: list[FalseAlarms]
    edges: list[EdgeYield]
