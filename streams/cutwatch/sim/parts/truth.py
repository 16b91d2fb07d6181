"""A simulated part, with what really happened to it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Literal

from cutwatch.model.signals import Trace
from cutwatch.sim.parts.conditions import PartConditions


@dataclass(frozen=True)
class TrueCut:
    """A cut's time in the material, or the time that it would have had there.

    It is `recut` if a restart ran it through air, and `faulty` if the fault acted on it.
    """

    channel: int
    spindle: int
    tool: str
    start_s: float
    end_s: float
    state: Literal["sound", "recut", "faulty"]


@dataclass(frozen=True)
class TrueFault:
    """`until_s` is the end of the cut in which it began, or of a collision's impact."""

    cause: str
    channel: int
    tool: str
    onset_s: float
    until_s: float


@dataclass(frozen=True)
class SimulatedPart:
    """Tools go by the names that the trace reports. `cuts` are in the order of their starts."""

    trace: Trace
    conditions: PartConditions
    cuts: tuple[TrueCut, ...]
    fault: TrueFault | None
    ages_lives: Mapping[str, float]

    @property
    def case(self) -> str:
        return self.conditions.case

    @property
    def is_good(self) -> bool:
        """It has no fault, and every tool is within its life."""
        return self.fault is None and max(self.ages_lives.values()) <= 1

    def until(self, end_s: float) -> "SimulatedPart":
        """The part as it was left at that time."""
        trace, rows = self.trace, int((self.trace.time < end_s).sum())
        trace = replace(
            trace,
            time=trace.time[:rows],
            sequence=trace.sequence[:rows],
            signals={role: values[:rows] for role, values in trace.signals.items()},
            changes=tuple(change for change in trace.changes if change.row < rows),
        )
        begun = (cut for cut in self.cuts if cut.start_s < end_s)
        cuts = tuple(replace(cut, end_s=min(cut.end_s, end_s)) for cut in begun)
        fault = self.fault if self.fault and self.fault.onset_s < end_s else None
        return replace(self, trace=trace, cuts=cuts, fault=fault)
