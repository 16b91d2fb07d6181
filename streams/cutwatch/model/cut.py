"""A finished cut and its verdict."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from pydantic import computed_field

from cutwatch.model.context import Context
from cutwatch.model.findings import Finding, describe_alarm
from cutwatch.model.names import tidy_fields
from cutwatch.model.program import Feature, Vector
from cutwatch.model.reasons import Reason, Why
from cutwatch.model.sight import limit_of_ok

Verdict = Literal["ok", "alarm", "unmonitored"]
# Whether a fault would show in a cut and, if not, whether more good parts will mend that.
Coverage = Literal["watched", "learning", "unmonitored"]
# Judged by the machine's own references, by another's, by those of a different cut, or by none.
WatchLevel = Literal["own", "borrowed", "scaled", "breakage"]

# No more good parts would mend these, so they stay the reason even where limits are still lacking.
NOT_LEARNING = (
    *(Why.JOINED, Why.LOST_SAMPLES, Why.CLIPPED, Why.SPEED_CHANGED),
    *(Why.FEED_TOO_LOW, Why.REWORK, Why.LIMITS_UNREACHABLE),
)

MOST_COUNTED = 99
# A cut drills if it runs along Z, to this cosine, this near to the centre line.
ALONG_AXIS, ON_CENTRE_MM = 0.99, 0.5


@dataclass(frozen=True, kw_only=True)
class CutOrder:
    """A cut's place in its series. schemas/signature.avsc explains each field."""

    number: int
    from_first: Vector
    crowded: bool = False
    repeats: bool = False


@dataclass(frozen=True, kw_only=True)
class LongestCut:
    tool: str
    axis: int
    length: float
    error: float


@dataclass(frozen=True, kw_only=True)
class CutBefore:
    """With no positions, the cut before another. schemas/cut_before.avsc explains each field."""

    length_s: float
    error_s: float
    pause_s: float = 0.0
    repeats: int = 0
    sound: bool = True
    ends_part: bool = False


@dataclass(frozen=True, kw_only=True)
class WholeLife:
    """An operation's load over an edge's life, as taught. schemas/signature.avsc has the fields."""

    fresh: float
    worn: float
    scatter: float
    cuts: int
    lives: int = 1


@dataclass(frozen=True, kw_only=True)
class Signature:
    """How a cut begins: all that is known of it when its limits must be chosen."""

    start: Vector
    direction: Vector
    speed_rpm: float
    feed_mm_rev: float
    # Of an operation: its layers have proved to differ, so it stands for its own Z alone.
    one_layer: bool = False
    # The spindle was still on its way to its speed.
    ramping: bool = False
    order: CutOrder | None = None
    earlier: tuple[LongestCut, ...] = ()
    # Of an operation: the part is not finished after it.
    goes_on: bool = False
    before: CutBefore | None = None
    # Of an operation that was taught a whole life.
    life: WholeLife | None = None

    @property
    def feed_mm_min(self) -> float:
        return self.feed_mm_rev * self.speed_rpm


@dataclass(frozen=True, kw_only=True)
class Air:
    """The idle load before a cut."""

    ticks: float
    load: float
    speed_rpm: float
    noise: float
    friction_ratio: float | None = None
    # Of X, Y and Z, where load meters show them: the warmth, and its standard error.
    axis_warmths: tuple[float, ...] = ()
    axis_errors: tuple[float, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Level:
    """A drive's cutting load over a whole cut, at the feed of its references."""

    signal: str
    load: float
    # As a multiple of the references', and the standard error of that.
    share: float
    error: float


@dataclass(frozen=True, kw_only=True)
class Cut:
    """schemas/cut.avsc explains each field. Its context names its channel, tool and spindle."""

    id: str
    machine: str
    context: Context
    time: datetime
    start_s: float
    end_s: float
    start_sequence: int
    end_sequence: int
    length: float
    verdict: Verdict
    why_not_ok: Reason | None = None
    findings: tuple[Finding, ...] = ()
    watch: WatchLevel | None = None
    signature: Signature | None = None
    feature: Feature | None = None
    air: Air | None = None
    load: float | None = None
    loaded: bool = False
    why_no_reference: Reason | None = None
    learning: bool = False
    operation: str | None = None
    limit_versions: tuple[int, ...] = ()
    source_machines: tuple[str, ...] = ()
    levels: tuple[Level, ...] = ()
    shared_spindle: bool = False
    recent_level: float | None = None
    number: int = 1

    def __post_init__(self) -> None:
        tidy_fields(self, "machine")

    @computed_field  # type: ignore[prop-decorator]
    @property
    def reason(self) -> str | None:
        """For people: what raised its alarm, or else why it is not ok."""
        if self.findings:
            where = name_of_cut(self.number, self.signature)
            return describe_alarm(self.findings, self.context.tool, where)
        return str(self.why_not_ok) if self.why_not_ok else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def disturbance(self) -> str | None:
        """For people: why it cannot be a reference."""
        return str(self.why_no_reference) if self.why_no_reference else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def caveat(self) -> str | None:
        """For people: what its `ok` does not rule out, if it came from a meter or a slow source."""
        context = self.context
        return limit_of_ok(context.period_s, context.load_role) if self.verdict == "ok" else None

    @property
    def coverage(self) -> Coverage:
        if self.verdict != "unmonitored":
            return "watched"
        return coverage_of(self.why_not_ok or Reason(Why.AS_WORDED), learning=self.learning)


def name_of_cut(number: int, signature: Signature | None) -> str:
    """As an operator counts a tool's cuts. The first needs no name, nor does the hundredth."""
    if not (signature and 1 < number <= MOST_COUNTED):
        return ""
    drills = abs(signature.direction[2]) > ALONG_AXIS and abs(signature.start[0]) < ON_CENTRE_MM
    return f"{'peck' if drills else 'pass'} {number}"


def coverage_of(why_unwatched: Reason | None, *, learning: bool) -> Coverage:
    if why_unwatched is None:
        return "watched"
    return "learning" if learning and why_unwatched.code not in NOT_LEARNING else "unmonitored"
