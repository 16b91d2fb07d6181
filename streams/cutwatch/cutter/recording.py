"""What the classifier takes in and gives out."""

from collections.abc import Mapping
from dataclasses import dataclass

from cutwatch.errors import InputError
from cutwatch.model.roles import LOADS
from cutwatch.model.signals import Floats

# From best to worst.
STATES = ("good", "worn", "very_worn", "broken")
UNKNOWN = "unknown"
AXIS_CURRENTS = ("x_current", "y_current", "z_current")
CURRENT_ROLES = (*LOADS, *AXIS_CURRENTS)
# A slower signal shows no teeth, and a faster one only the drive's switching.
SLOWEST_HZ = 100.0
FASTEST_HZ = 100_000.0
# No real speed, feed or depth lies outside these.
LEAST_SETTING, MOST_SETTING = 1e-6, 1e6


class UnjudgedError(Exception):
    """A recording that a model can say nothing about. Its text is the reason."""


class NoCuttingError(UnjudgedError):
    """A recording of air, or of a standing spindle."""


@dataclass(frozen=True, kw_only=True)
class Cutting:
    """The cutting data that is known: rpm, mm/min and mm."""

    spindle_speed: float | None = None
    feed: float | None = None
    depth: float | None = None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and not LEAST_SETTING < value < MOST_SETTING:
                raise InputError(f"the {name} must be above 0 and below a million, not {value:g}")


@dataclass(frozen=True)
class Currents:
    """Evenly sampled currents by role, with NaN where a value is missing."""

    rate_hz: float
    signals: Mapping[str, Floats]
    cutting: Cutting = Cutting()

    def __post_init__(self) -> None:
        if not SLOWEST_HZ <= self.rate_hz <= FASTEST_HZ:
            raise InputError(
                f"the sample rate is {self.rate_hz:g} Hz, and a cutter's recording needs "
                f"{SLOWEST_HZ:g} to {FASTEST_HZ:,.0f} Hz"
            )
        if strange := set(self.signals).difference(CURRENT_ROLES):
            raise InputError(f"{min(strange)!r} is not one of {', '.join(CURRENT_ROLES)}")
        if set(self.signals).isdisjoint(LOADS):
            raise InputError(f"there is no {' or '.join(LOADS)}")
        if len({len(values) for values in self.signals.values()}) > 1:
            raise InputError("the signals differ in length")

    def __len__(self) -> int:
        return len(next(iter(self.signals.values())))


@dataclass(frozen=True)
class Example:
    """A recording whose state is known. `name` is what messages call it."""

    name: str
    recording: Currents
    state: str
    tool: str | None = None


@dataclass(frozen=True, kw_only=True)
class Verdict:
    """`confidence` is the probability that `state` is right; 0 for `unknown`, with a reason."""

    state: str
    confidence: float
    probabilities: Mapping[str, float]
    windows: int = 0
    spindle_speed: float | None = None
    reason: str | None = None


def unknown(reason: str, windows: int = 0) -> Verdict:
    return Verdict(state=UNKNOWN, confidence=0.0, probabilities={}, windows=windows, reason=reason)
