"""Calls, returns and the end of an ISO program."""

import re
from collections.abc import Iterator

from cutwatch.nc.execution.flow import Flow
from cutwatch.nc.execution.subprograms import Entry, Subprograms
from cutwatch.nc.execution.variables import Value
from cutwatch.nc.iso.words import Words
from cutwatch.nc.parsing.dialect import Dialect
from cutwatch.nc.parsing.syntax import Command
from cutwatch.nc.unknown import whole

_CALL_CODE = re.compile(r"(?:M0*1?98|G0*6[56])(?![0-9])")
_PROGRAM_NUMBER = re.compile(r"(?<![A-Z])P([0-9]{1,9})")
_O_WORD_CALL = re.compile(r"(O(?:[0-9]+|<[^>]+>))CALL")
_CONTOUR_BY_NUMBER = re.compile(r"G7[0-2](?![0-9]).*Q0*([0-9]{1,9})")
_MACRO_ARGUMENTS = {
    letter: f"#{number}"
    for number, letter in enumerate("ABCIJKDEF.H.M...QRSTUVWXYZ", 1)
    if letter != "."
}


def call_o_word(flow: Flow, subprograms: Subprograms, command: Command) -> None:
    values = map(flow.variables.value, command.operands)
    arguments: dict[str, Value] = dict.fromkeys((f"#{n}" for n in range(1, 31)), 0.0)
    arguments |= {f"#{number}": value for number, value in enumerate(values, 1)}
    name = command.name[1:]
    with flow.variables.scope(arguments):
        subprograms.call(name, subprograms.find(command.name, [name]))


def call_by_code(flow: Flow, subprograms: Subprograms, words: Words) -> None:
    if not words.m and 65 not in words.g and 66 not in words.g:
        return
    number, passes = whole(words.get("P"), -1), words.values.get("L", 1.0)
    if 66 in words.g:
        subprograms.plan_unknown_call("the modal macro call G66 is not followed")
    elif 65 in words.g:
        given = words.values | ({"M": words.m[0]} if words.m else {})
        arguments: dict[str, Value] = {
            name: given[letter] for letter, name in _MACRO_ARGUMENTS.items() if letter in given
        }
        with flow.variables.scope(arguments):
            subprograms.call(_name(number), _numbered(subprograms, number), passes)
    elif 97 in words.m:
        subprograms.call(f"N{number}", subprograms.find(f"N{number}"), passes)
    elif 98 in words.m or 198 in words.m:
        entry = _numbered(subprograms, number)
        if entry is None and number > 9999 and (entry := _numbered(subprograms, number % 10_000)):
            # Fanuc puts the number of passes before the program's four digits.
            passes = number // 10_000
        subprograms.call(_name(number), entry, passes)
    elif 99 in words.m:
        _return(flow, number)
    elif 30 in words.m or 2 in words.m:
        flow.finish(program=True)


def _return(flow: Flow, number: int) -> None:
    frame = flow.frame
    if not flow.journal.depth:
        goal = frame.source.find(f"N{number}", frame.index, "forward")
        if goal is not None:
            frame.next = goal
            return
        flow.journal.note("M99 starts the program again; one part is planned")
    elif number >= 0:
        flow.journal.note("M99 P is planned as a return to the block after the call")
    flow.finish(program=False)


def _name(number: int) -> str:
    return f"O{number:04}" if number >= 0 else "of unknown number"


def _numbered(subprograms: Subprograms, number: int) -> Entry | None:
    if number < 0:
        return None
    return subprograms.find(f"O{number}", _spellings(number))


def _spellings(number: int) -> list[str]:
    return [f"{prefix}{number:0{width}}" for prefix in ("O", "") for width in (4, 5, 1)]


def files_called(text: str, dialect: Dialect) -> Iterator[tuple[str, list[str]] | None]:
    """For each call in a block: its mark within a file, and its own file's possible names.

    None stands for a call whose name is computed.
    """
    if called := _O_WORD_CALL.match(text):
        yield called[1], [called[1][1:].strip("<>").lstrip("0")]
    elif dialect.language == "linuxcnc" and (contour := _CONTOUR_BY_NUMBER.search(text)):
        yield f"O{contour[1]}", [contour[1]]
    elif _CALL_CODE.search(text):
        if not (given := _PROGRAM_NUMBER.search(text)):
            yield None
            return
        number = int(given[1])
        yield f"O{number}", _spellings(number) + _spellings(number % 10_000)
