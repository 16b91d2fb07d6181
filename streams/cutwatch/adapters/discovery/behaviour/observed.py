"""What the analysis is given, and what it answers."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

from cutwatch.model.signals import Floats
from cutwatch.traces.mapping.described import Signal


@dataclass(frozen=True)
class Observed:
    """A source's signals on one grid, by their place in `signals`. No value is missing.

    The values of a text signal are places in its `words`. One that never had a value has none.
    """

    step_s: float
    signals: Sequence[Signal]
    values: Mapping[int, Floats]
    words: Mapping[int, Sequence[str]] = field(default_factory=dict)
    # The time between a signal's new values, where that is known.
    polls_s: Mapping[int, float] = field(default_factory=dict)

    @property
    def numbers(self) -> dict[int, Floats]:
        return {index: values for index, values in self.values.items() if index not in self.words}

    def steps(self, seconds: float) -> int:
        return max(1, round(seconds / self.step_s))


class Basis(StrEnum):
    """Why a signal has its role."""

    GIVEN = "given"
    DESCRIBED = "described"
    BEHAVIOUR = "behaviour"
    NAME = "name"
    LIKELY = "likely"


@dataclass(frozen=True)
class Choice:
    signal: int
    basis: Basis


Choices = dict[str, Choice]
