"""What the method takes in and gives out. schemas/ defines and documents each as a message."""

import hashlib
import re
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import lru_cache
from typing import Literal

from cutwatch.errors import InputError
from cutwatch.method.layout import RAW
from cutwatch.signals import AXES, LOADS, LONGEST_PERIOD_S, SHORTEST_PERIOD_S

Vector = tuple[float, float, float]
Verdict = Literal["ok", "alarm", "unmonitored"]
Severity = Literal["info", "warning", "critical"]
# Judged by the machine's own references, by another's, by those of a different cut, or by none.
WatchLevel = Literal["own", "borrowed", "scaled", "breakage"]
# What may raise an alarm in a cut: its limits, only the check that needs none, or nothing.
Alarming = Literal["limits", "breakage", "none"]
# Why limits cannot show that a cut was ok. `proof.wording` has a sentence for each.
Flaw = Literal["unproved", "lone", "restless", "clipped", "too_light", "partly_blind", "too_wide"]
Category = Literal["cut", "link", "health", "wear", "cutter"]


_AXES = frozenset(AXES)

LONGEST_NAME = 200
UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")


def check_name(what: str, text: str) -> str:
    """A name may be any printable text, so that every store and terminal can hold it."""
    if not text.strip() or len(text) > LONGEST_NAME or UNPRINTABLE.search(text):
        raise InputError(
            f"the {what} {text[:40]!r} must be 1 to {LONGEST_NAME} printable characters"
        )
    return text


def derive_id(*parts: object) -> str:
    """An id that the same facts always give again."""
    return hashlib.blake2b(repr(parts).encode(), digest_size=10).hexdigest()


@dataclass(frozen=True, kw_only=True)
class Context:
    """What a stream holds, and what its machine is working on."""

    stream: str
    event: Literal["open", "state", "end"] = "open"
    period_s: float
    signals: tuple[str, ...]
    recorded: bool = True
    simulated: bool = False
    program: str | None = None
    program_digest: str | None = None
    block: int | None = None
    tool: str | None = None
    material: str | None = None
    part: str | None = None
    order: str | None = None

    def __post_init__(self) -> None:
        if not re.fullmatch("[0-9a-f]{16}", self.stream):
            raise InputError(f"the stream id {self.stream!r} is not 16 hexadecimal digits")
        if not 0.95 * SHORTEST_PERIOD_S <= self.period_s <= 1.05 * LONGEST_PERIOD_S:
            raise InputError(f"a sample period of {self.period_s} s is not within 1 to 100 ms")
        needs = (("spindle_speed",), LOADS, (*AXES, "cut_signal"))
        if lacking := [roles for roles in needs if set(roles).isdisjoint(self.signals)]:
            raise InputError(f"the stream has no {' or '.join(lacking[0])}")
        for name in ("program", "program_digest", "tool", "material", "part", "order"):
            if (text := getattr(self, name)) is not None:
                check_name(name, text)

    @property
    def load_role(self) -> str:
        return _load_role(self.signals)

    @property
    def by_path(self) -> bool:
        """Whether cuts are found and indexed by position, rather than by cut signal and time."""
        return not _AXES.isdisjoint(self.signals)


@lru_cache
def _load_role(signals: tuple[str, ...]) -> str:
    return next(role for role in LOADS if role in signals)


@dataclass(frozen=True, kw_only=True)
class Calibration:
    """A spindle's friction, inertia and noise, in the units of its load signal."""

    load_role: str
    tick_s: float
    polarity: float
    knot_rpm: float
    # It is a key of several caches, and the other fields tell it from others well enough.
    friction_forward: tuple[float, ...] = field(hash=False)
    friction_reverse: tuple[float, ...] = field(hash=False)
    load_taps: tuple[float, ...]
    inertia_taps: tuple[float, ...]
    noise: tuple[float, ...]
    jerk_share: float
    jerk_noise: float
    explained: float
    residual: float

    @property
    def top_rpm(self) -> float:
        return self.knot_rpm * (len(self.friction_forward) - 1)

    @property
    def inertia(self) -> float:
        """The load for an acceleration of 1 rpm/s."""
        return sum(self.inertia_taps)


@dataclass(frozen=True, kw_only=True)
class Work:
    """What an MES says that a machine is working on."""

    order: str | None = None
    part: str | None = None
    material: str | None = None
    tool: str | None = None

    def over(self, context: Context) -> Context:
        """The MES knows the workpiece best; the control knows best which tool is cutting."""
        return replace(
            context,
            order=self.order or context.order,
            part=self.part or context.part,
            material=self.material or context.material,
            tool=context.tool or self.tool,
        )


@dataclass(frozen=True, kw_only=True)
class Machine:
    """What a monitor must know of a machine."""

    name: str
    calibration: Calibration | None = None
    sensitivity: float = 1.0
    healthy: bool = True
    # Machines that share cuts, directly or through others, form a group with comparable gains.
    gain_group: str | None = None
    gain: float = 1.0
    gain_scatter: float = 0.0
    work: Work | None = None

    def complete(self, reported: Context) -> Context:
        """A stream's context with what the MES has said."""
        return self.work.over(reported) if self.work else reported

    def calibration_for(self, load_role: str) -> Calibration | None:
        fits = self.calibration and self.calibration.load_role == load_role
        return self.calibration if fits else None


@dataclass(frozen=True, kw_only=True)
class Signature:
    """How a cut begins: all that is known of it when its limits must be chosen."""

    start: Vector
    direction: Vector
    speed_rpm: float
    feed_mm_rev: float
    # Of an operation: its layers have proved to differ, so it stands for its own Z alone.
    one_layer: bool = False


@dataclass(frozen=True, kw_only=True)
class Feature:
    """A cut as its NC program plans it, in work coordinates. None is what that leaves open."""

    kind: str
    line: int
    blocks: tuple[int, ...]
    lathe: bool
    tool: str | None
    feed_mm_rev: float | None
    cutting_speed_m_min: float | None
    speed_rpm: float | None
    constant_cutting_speed: bool
    speed_limit_rpm: float | None
    depth_mm: float | None
    start: Vector
    direction: Vector
    length: float
    shape: str | None
    # Once a cut is labelled with it: the digest and the name of its program.
    job: tuple[str, ...] = ()

    def of_job(self, context: Context) -> "Feature":
        return _of_job(self, context.program_digest, context.program)

    def same_job(self, other: "Feature") -> bool:
        """Whether both are from one program, edited or renamed, and so cut the same blank."""
        return not set(self.job).isdisjoint(other.job)

    @property
    def is_known(self) -> bool:
        """Whether the program gives enough of the cut to find it again in another."""
        return bool(self.length and self.feed_mm_rev and self.speed_rpm)


@lru_cache(maxsize=16384)
def _of_job(feature: Feature, digest: str | None, name: str | None) -> Feature:
    return replace(feature, job=tuple(filter(None, (digest, name and name.casefold()))))


@dataclass(frozen=True, kw_only=True)
class Program:
    digest: str
    features: tuple[Feature, ...] = field(hash=False)
    # The digests of its bare code and of its main file, and the one that its limits are kept under.
    code: str | None = None
    main: str | None = None
    job: str | None = None


@dataclass(frozen=True, kw_only=True)
class Guess:
    """A planned cut that the last observed one may have been, and the work offset if so."""

    index: int
    offset: Vector


@dataclass(frozen=True, kw_only=True)
class Air:
    """The idle load before a cut."""

    ticks: float
    load: float
    speed_rpm: float
    noise: float
    friction_ratio: float | None = None


@dataclass(frozen=True, kw_only=True)
class Cut:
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
    reason: str | None
    watch: WatchLevel | None = None
    signature: Signature | None = None
    feature: Feature | None = None
    air: Air | None = None
    load: float | None = None
    loaded: bool = False
    disturbance: str | None = None
    learning: bool = False
    operation: str | None = None
    limit_versions: tuple[int, ...] = ()
    source_machines: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class CutSamples:
    """A stretch of a cut's raw samples, as `layout.RAW` rows."""

    cut: str
    machine: str
    first_sequence: int
    rows: bytes

    def __post_init__(self) -> None:
        if len(self.rows) % RAW.itemsize:
            raise InputError(f"{len(self.rows)} bytes are not a whole number of samples")


@dataclass(frozen=True, kw_only=True)
class Alarm:
    id: str
    machine: str
    category: Category = "cut"
    kind: str
    severity: Severity
    message: str
    time: datetime
    detected: datetime
    time_s: float | None = None
    escalated: bool = False
    late: bool = False
    simulated: bool = False
    cut: str | None = None
    stream: str | None = None
    sequence: int | None = None
    line: int | None = None
    program: str | None = None
    block: int | None = None
    tool: str | None = None
    material: str | None = None
    part: str | None = None
    signal: str | None = None
    value: float | None = None
    limit: float | None = None
    window_s: float | None = None
    path: float | None = None
    watch: WatchLevel | None = None
    limit_version: int | None = None
    source_machines: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Proof:
    """What a profile's limits made of its own references, as they are and with faults put in.

    Each fault has the seconds until its alarm, on the slowest reference; None if any missed it.
    """

    flaw: Flaw | None
    alarms: Alarming
    # The factor on every margin without which some reference would alarm against the others.
    widening: float = 1.0
    sensitivity: float = 1.0
    missing_s: float | None = None
    overload_s: float | None = None
    # Shares of the path in the material. The fields after it have a value for each.
    places: tuple[float, ...] = ()
    loss_s: tuple[float | None, ...] = ()
    half_loss_s: tuple[float | None, ...] = ()
    surge_s: tuple[float | None, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Profile:
    """What one machine's references of one operation have in common, along their path.

    Lengths are in mm, or in s for a machine with no positions. `rows` is a `profile.ROW` array.
    """

    references: int
    period_s: float
    step: float
    tolerance: float
    length: float
    air_length: float
    air_load: float | None
    level_spread: float
    noise: tuple[float, ...]
    freedom: tuple[float, ...]
    rows: bytes
    # The load at each step, as float32, of each reference that a person vouched for.
    vouched: tuple[bytes, ...] = ()
    # With no calibration: the load for 1 rpm/s that was taken off, where the spindle speeds up.
    inertia: float = 0.0
    proof: Proof | None = None


@dataclass(frozen=True, kw_only=True)
class Limits:
    """One version of an operation's limits on one machine; no profile while it is learning."""

    operation: str
    version: int
    scope: str
    machine: str
    signature: Signature
    feature: Feature | None = None
    calibration: str | None
    sensitivity: float | None = None
    profile: Profile | None = None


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
    """An open stream's whole state, from which another watcher can carry on."""

    track: Track
    layout: str
    kernel: bytes
    table: bytes


Event = Alarm | Cut | CutSamples
