"""An NC program, as the cuts that it plans."""

from dataclasses import dataclass, field, replace
from functools import lru_cache

from cutwatch.model.context import Context

Vector = tuple[float, float, float]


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
