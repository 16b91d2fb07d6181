"""From a program's text to its plan."""

from collections.abc import Callable
from functools import partial

from cutwatch.errors import InputError
from cutwatch.nc.code import is_empty
from cutwatch.nc.cuts import planned_cut
from cutwatch.nc.execution.flow import Flow
from cutwatch.nc.execution.journal import Journal
from cutwatch.nc.execution.subprograms import Subprograms
from cutwatch.nc.execution.variables import LINUXCNC_FUNCTIONS, Variables
from cutwatch.nc.features.lathe import name_lathe_cuts
from cutwatch.nc.features.mill import name_mill_cuts
from cutwatch.nc.iso import grammar as iso_grammar
from cutwatch.nc.iso.control import IsoControl
from cutwatch.nc.model import Plan
from cutwatch.nc.parsing.dialect import Dialect, detect
from cutwatch.nc.parsing.source import ProgramText, normalised
from cutwatch.nc.parsing.syntax import Block
from cutwatch.nc.sinumerik import grammar as sinumerik_grammar
from cutwatch.nc.sinumerik.control import SinumerikControl
from cutwatch.nc.toolpath.geometry import X, Y, Z
from cutwatch.nc.toolpath.machine import Interpreter

EMPTY = "the program is empty: it has no block but for comments and headers"

_POSITIONS = {"#<_X>": X, "#<_Y>": Y, "#<_Z>": Z, "#5420": X, "#5421": Y, "#5422": Z}
# A plan is for a real run from the first block.
_OFF_IN_A_RUN = frozenset({"$P_SIM", "$P_SEARCH", "$P_ISTEST", "$P_DRYRUN"})


def read_program(text: str, name: str, load: Callable[[str], str | None]) -> Plan:
    """The cuts that a program will make.

    `name` is the file's name. `load` gives the text of a subprogram from its name without a
    suffix, or None. Raises InputError if the text is no program, or at a limit on loops or calls.
    """
    dialect = detect(normalised(text), name)
    if is_empty(text):
        raise InputError(EMPTY)
    if not is_program(text, dialect):
        raise InputError("no line is a block of a Sinumerik or ISO program")
    parse = _block_parser(dialect)
    main = ProgramText(name, text, parse)

    journal = Journal()
    journal.allow(len(main.blocks))
    machine = Interpreter(dialect, journal)
    functions = LINUXCNC_FUNCTIONS if dialect.language == "linuxcnc" else {}
    flow = Flow(main, machine, Variables(journal, partial(_system_variable, machine), functions))
    control = SinumerikControl if dialect.language == "sinumerik" else IsoControl
    flow.execute = control(flow, Subprograms(flow, load, parse)).execute
    flow.run(flow.frame)

    recorder = machine.recorder
    recorder.interrupt()
    (name_lathe_cuts if dialect.lathe else name_mill_cuts)(recorder.runs, machine.stock)
    return Plan(
        cuts=tuple(map(planned_cut, recorder.runs)),
        notes=journal.notes,
        lathe=dialect.lathe,
        rapids=tuple(recorder.rapids),
    )


def is_program(text: str, dialect: Dialect) -> bool:
    """Whether any line is a block of this language."""
    blocks = map(_block_parser(dialect), normalised(text).split("\n"))
    return any(block.code.words or block.code.commands for block in blocks)


def _block_parser(dialect: Dialect) -> Callable[[str], Block]:
    sinumerik = dialect.language == "sinumerik"
    return sinumerik_grammar.parse_block if sinumerik else iso_grammar.parse_block


def _system_variable(machine: Interpreter, name: str) -> float | None:
    if (axis := _POSITIONS.get(name)) is not None:
        return (machine.position[axis] - machine.modes.shift[axis]) / machine.modes.unit_mm
    return 0.0 if name in _OFF_IN_A_RUN else None
