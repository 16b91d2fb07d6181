"""What people have chosen for an operation or a machine, over what references would give."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from cutwatch.model.roles import unit_of

# The kernel has room for so many stretches of one cut.
MOST_STRETCHES = 4
# Rework is switched on for a few parts, or at most for a long shift.
USUAL_REWORK_MINUTES, LONGEST_REWORK_MINUTES = 30, 720


@dataclass(frozen=True, kw_only=True, order=True)
class Span:
    """A stretch of a cut's path from its start, in mm, or in s with no positions."""

    start: float
    end: float


@dataclass(frozen=True, kw_only=True, order=True)
class FixedLimit:
    """The most cutting load that a signal may show, in its own unit."""

    signal: str
    most: float


@dataclass(frozen=True, kw_only=True)
class Choices:
    """schemas/choices.avsc explains each field."""

    excluded: bool = False
    stretches: tuple[Span, ...] = ()
    signals: tuple[str, ...] = ()
    fixed: tuple[FixedLimit, ...] = ()

    @property
    def watch_less(self) -> bool:
        """Whether its learned limits leave something out. They are then proved for no borrower."""
        return bool(self.excluded or self.stretches or self.signals)


def describe_stretches(stretches: Iterable[Span], by_path: bool) -> str:
    unit = "mm" if by_path else "s"
    return " and ".join(f"{each.start:g} to {each.end:g} {unit}" for each in stretches)


def describe_choices(choices: Choices, by_path: bool) -> Iterator[str]:
    if choices.excluded:
        yield "excluded, so its cuts are unmonitored"
    elif choices.stretches:
        yield f"excluded from {describe_stretches(choices.stretches, by_path)}, so no cut is ok"
    if choices.signals:
        yield f"watched only by {' and '.join(choices.signals)}"
    for limit in choices.fixed:
        yield f"fixed limit of {limit.most:g} {unit_of(limit.signal)} on {limit.signal}"
