"""The line that is being run, the notes for the user, and the limits that end endless loops."""

from collections.abc import Iterator
from contextlib import contextmanager

from cutwatch.errors import InputError
from cutwatch.nc.model import Note
from cutwatch.nc.unknown import Unknown

MAX_REPEATED_BLOCKS = 250_000
MAX_CALL_DEPTH = 32
MAX_NOTES = 1_000
# What other work counts as, in blocks that take about as long to plan.
BLOCKS_A_PASS, BLOCKS_A_HELIX_TURN, BLOCKS_A_CHORD = 4, 5, 1 / 8


class Journal:
    def __init__(self) -> None:
        self.line = 1
        """In the main file. It stays on the call while a subprogram or a cycle runs."""
        self.block: int | None = None
        self.running_block: int | None = None
        self.depth = 0
        self._inner = ("", 0)
        self._calls = 0
        self._notes: dict[Note, None] = {}
        self._allowance: float = MAX_REPEATED_BLOCKS

    @property
    def notes(self) -> tuple[Note, ...]:
        return tuple(sorted(self._notes, key=lambda note: note.line))

    def arrive(self, program: str, line: int, block: int | None) -> None:
        self.running_block = block
        if self._calls:
            self._inner = (program, line)
        else:
            self.line, self.block = line, block
        self.spend(1)

    def allow(self, blocks: int) -> None:
        """Only repetition counts against the limit, not a program's length."""
        self._allowance += blocks

    def spend(self, blocks: float) -> None:
        self._allowance -= blocks
        if self._allowance < 0:
            raise InputError(
                f"line {self.line}: loops, calls and cycles repeat more than the limit of "
                f"{MAX_REPEATED_BLOCKS:,} blocks; look for an endless loop, and if the program "
                "loops once a part, plan a copy without the jump back"
            )

    def spend_if_repeating(self, blocks: float) -> None:
        """For work that is costly in an endless loop, but that a long program may do throughout."""
        if self._allowance < MAX_REPEATED_BLOCKS:
            self.spend(blocks)

    @contextmanager
    def nested(self, *, call: bool) -> Iterator[None]:
        if self.depth == MAX_CALL_DEPTH:
            raise InputError(
                f"line {self.line}: calls nest deeper than the limit of {MAX_CALL_DEPTH} levels; "
                "look for a subprogram that calls itself"
            )
        outer = self._inner, self.running_block
        self.depth += 1
        self._calls += call
        yield
        self.depth -= 1
        self._calls -= call
        self._inner, self.running_block = outer

    def unknown(self, cause: str) -> Unknown:
        return Unknown(f"line {self.line}: {self._placed(cause)}")

    def note(self, text: str) -> Unknown:
        """Tell the user, and give the value for whatever that leaves unknown."""
        if len(self._notes) < MAX_NOTES:
            self._notes[Note(self.line, self._placed(text))] = None
        return self.unknown(text)

    def _placed(self, text: str) -> str:
        program, line = self._inner
        return f"{text} ({program}, line {line})" if self._calls and line else text
