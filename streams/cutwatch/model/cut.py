"""A finished cut, and its archived samples."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from cutwatch.errors import InputError
from cutwatch.model.context import Context
from cutwatch.model.layout import RAW
from cutwatch.model.program import Feature, Vector

Verdict = Literal["ok", "alarm", "unmonitored"]
# Judged by the machine's own references, by another's, by those of a different cut, or by none.
WatchLevel = Literal["own", "borrowed", "scaled", "breakage"]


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
