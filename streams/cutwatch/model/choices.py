"""What an engineer has chosen for one operation, over what its references would give."""

from dataclasses import dataclass

# The kernel has room for so many stretches of one cut.
MOST_STRETCHES = 4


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
    def narrow_limits(self) -> bool:
        """Whether its learned limits watch less than they would, so that none may borrow them."""
        return bool(self.excluded or self.stretches or self.signals)
