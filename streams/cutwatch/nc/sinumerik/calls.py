"""Calls by name: subprograms, cycles, and MCALL, which repeats one at every position."""

import math
import re
from collections.abc import Iterator
from functools import partial

from cutwatch.nc.execution.flow import Flow
from cutwatch.nc.execution.journal import BLOCKS_A_PASS
from cutwatch.nc.execution.subprograms import Entry, Subprograms
from cutwatch.nc.parsing.dialect import Dialect
from cutwatch.nc.parsing.syntax import Command, Expression
from cutwatch.nc.sinumerik import cycles
from cutwatch.nc.sinumerik.arguments import Arguments
from cutwatch.nc.sinumerik.grammar import parse_code
from cutwatch.nc.sinumerik.keywords import is_keyword
from cutwatch.nc.toolpath.machine import AxisTarget, Stock
from cutwatch.nc.toolpath.moves import FeedMove
from cutwatch.nc.toolpath.passes import moves_of
from cutwatch.nc.unknown import known, whole

_PATTERNS = ("HOLES1", "HOLES2", "CYCLE802")
_NAMED_BY_ARGUMENT = ("CALL", "CYCLE62", "CYCLE72", "CYCLE95")
_MAY_CALL = re.compile(r"(?<![A-Z_])(?:[A-Z_]{2}\w*+(?! *=)|L *[=\d])")
_WORK_STEP = re.compile(r"[EF]_(?!CON$)")
_FILE = re.compile(r"(?:.*[/\\:])?(?:_N_)?(.*?)(?:[_.][SM]PF)?")


class Calls:
    def __init__(self, flow: Flow, subprograms: Subprograms) -> None:
        self._flow, self._subprograms, self._machine = flow, subprograms, flow.machine
        self.feed_unit_mm = 1.0
        self._modal: tuple[str, Arguments] | None = None

    def run(self, commands: list[Command], words: dict[str, Expression]) -> None:
        variables = self._flow.variables
        calls = [(name, given) for _, name, given in commands if not is_keyword(name)]
        if "L" in words:
            calls.append((f"L{variables.number(words['L']):.0f}", ()))
        modal = False
        for name, given in calls:
            values = [None if one is None else variables.value(one) for one in given]
            arguments = Arguments(values, self._machine, self.feed_unit_mm)
            if name == "MCALL":
                modal, self._modal = True, None
            elif modal:
                self._modal = name, arguments
            else:
                self._call(name, arguments, variables.number(words.get("P", 1.0)))

    def at_position(self) -> None:
        if modal := self._modal:
            self._modal = None
            self._call(*modal)
            self._modal = modal

    def _call(self, name: str, arguments: Arguments, passes: float = 1) -> None:
        machine = self._machine
        if name == "CALL":
            name, arguments = arguments.text(0), Arguments([], machine, self.feed_unit_mm)
        if name == "WORKPIECE":
            self._declare_stock(arguments)
        elif name == "CYCLE800":
            swivelled = any(arguments.number(index) for index in range(4, 13))
            machine.transform(name, on=swivelled)
        elif name in _PATTERNS:
            self._visit(name, arguments)
        elif _WORK_STEP.match(name) and arguments.text(0):
            # A ShopTurn or ShopMill step names its tool first; the rest is not documented.
            machine.select_tool(arguments.text(0))
            machine.change_tool()
            machine.modes.spindle_on = True
            self._subprograms.plan_unknown_call(f"only the control can read the work step {name}")
        elif name == "CYCLE95":
            cycles.stock_removal(machine, arguments, partial(self._contour, arguments.text(0)))
        elif name != "CYCLE62" and not cycles.run(machine, name, arguments):
            with self._flow.variables.scope({}):
                entry = self._find(name)
                self._subprograms.call(name, entry, passes, arguments.values)

    def _find(self, name: str) -> Entry | None:
        """An archive holds its subprograms in the same file, each under its own header."""
        names = _file_names(name)
        return self._subprograms.find(f"%{names[0]}", names) if names else None

    def _declare_stock(self, arguments: Arguments) -> None:
        shape, front = arguments.text(3).upper(), arguments.length(5)
        if known(front):
            radius = arguments.length(8) / 2 if shape in ("CYLINDER", "PIPE") else math.nan
            self._machine.stock = Stock(front, radius or math.nan)

    def _contour(self, name: str) -> list[FeedMove]:
        """The moves of a subprogram, or of the blocks between two labels, "START:END"."""
        flow, source = self._flow, self._flow.frame.source
        labels = name.upper().split(":")
        first, last = source.find(labels[0]), source.find(labels[-1])
        if len(labels) == 1 and (entry := self._find(name)):
            source, first, last = *entry, len(entry[0].blocks) - 1
        elif len(labels) == 1 and first is not None:
            last = source.find(f"{labels[0]}_END")
        if first is None or last is None:
            flow.journal.note(f"the contour {name} is not in this file or beside it")
            return []
        ended = flow.ended
        with self._machine.dry_run() as recorder:
            # The contour's first point is where it starts, whether G0 or G1 leads there.
            self._machine.forget_position(
                flow.journal.unknown("the contour does not give its first point")
            )
            flow.run_part(source, first, last)
        flow.ended = ended
        moves = moves_of(recorder)
        return moves[1:] if moves and not known(*moves[0].points[0]) else moves

    def _visit(self, name: str, arguments: Arguments) -> None:
        machine = self._machine
        u, v, _ = machine.modes.plane
        for first, second in _positions(name, arguments):
            machine.journal.spend(BLOCKS_A_PASS)
            machine.rapid(*machine.resolve({u: AxisTarget(first), v: AxisTarget(second)}))
            self.at_position()


def _positions(name: str, given: Arguments) -> Iterator[tuple[float, float]]:
    if name == "CYCLE802":
        # Up to nine positions. A digit above 1 in the first two arguments marks an increment.
        absolute = set(f"{given.number(0):.0f}{given.number(1):.0f}") <= set("01")
        for index in range(2, 20, 2):
            if given.has(index):
                scale = 1.0 if absolute else math.nan
                yield given.length(index) * scale, given.length(index + 1) * scale
        return
    count = whole(given.number(5), 1)
    for index in range(count):
        if name == "HOLES1":
            reach, degrees = given.length(3) + index * given.length(4), given.number(2)
        else:
            reach = given.length(2)
            degrees = given.number(3) + index * (given.number(4) or 360 / count)
        angle = math.radians(degrees)
        yield given.length(0) + reach * math.cos(angle), given.length(1) + reach * math.sin(angle)


def files_called(text: str, _: Dialect) -> Iterator[tuple[str, list[str]] | None]:
    """For each call in a block: its mark within a file, and its own file's possible names.

    None stands for a call whose name is computed.
    """
    if not _MAY_CALL.search(text):
        return
    code = parse_code(text)
    names: list[Expression | None] = [
        f"L{number:.0f}" if isinstance(number, float) else None
        for address, number in code.words
        if address == "L"
    ]
    for verb, name, given in code.commands:
        if verb == "name" and name in _NAMED_BY_ARGUMENT:
            names += given[:1]
        elif verb == "name" and not is_keyword(name):
            names.append(name)
    for each in names:
        if not isinstance(each, str):
            yield None
        elif files := _file_names(each):
            yield f"%{files[0]}", files


def _file_names(name: str) -> list[str]:
    match = _FILE.fullmatch(name.upper())
    bare = match[1] if match else name
    if bare[:1] == "L" and bare[1:].isdecimal():
        return [f"L{bare[1:].zfill(width)}" for width in (1, 2, 3, 4)]
    return [bare, f"_N_{bare}_SPF"] if bare else []
