"""What a program does, apart from how it is written down, and which files it may call.

Both are read from the text without running it, so they hold for a program that cannot be planned,
and for contours and branches that its plan never visits.
"""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from cutwatch.nc.iso import calls as iso_calls
from cutwatch.nc.iso import grammar as iso_grammar
from cutwatch.nc.parsing.dialect import Dialect
from cutwatch.nc.parsing.source import normalised
from cutwatch.nc.parsing.syntax import Line
from cutwatch.nc.sinumerik import calls as sinumerik_calls
from cutwatch.nc.sinumerik import grammar as sinumerik_grammar

_SPACE = re.compile(r'("[^"]*")| ')
# Each finds where a block names another by its N number. The group is empty if that is computed.
_SINUMERIK_TARGET = re.compile(
    r'(?:GOTO[FBC]?N?|(?<=[":\d])N|REPEATB?N)([0-9]{1,9})(?![0-9A-MOQ-Z_])|GOTO[FBC]?(?=["(])()'
)
_ISO_JUMP = re.compile(r"GOTO([0-9]{0,9})")
_ISO_TARGET = re.compile(r"[PQ]([0-9]{0,9})")
_ISO_LOCAL_CALL = re.compile(r"M0*9[79](?![0-9])")
_ISO_CONTOUR_CYCLE = re.compile(r"G0*7[0-3](?![0-9])")
_ISO_CALL_TO_BLOCK = re.compile(r"M0*98(?![0-9]).*[HQ]")


class Called(NamedTuple):
    # For each subprogram, the names without a suffix that its file may have, likeliest first.
    names: list[list[str]]
    # Some call works its subprogram's name out from variables.
    computed: bool


def is_empty(text: str) -> bool:
    """Whether every line is a comment or a header in one language or the other."""
    return not any(
        iso_grammar.split_line(line).text
        and sinumerik_grammar.acting_part(sinumerik_grammar.split_line(line).text)
        for line in normalised(text).split("\n")
    )


def called_files(text: str, dialect: Dialect) -> Called:
    calls = sinumerik_calls if dialect.language == "sinumerik" else iso_calls
    lines = [line for line in _lines(text, dialect) if line.text or line.label]
    own = {line.label for line in lines} | {line.text.removesuffix("SUB") for line in lines}
    found = [each for line in lines for each in calls.files_called(line.text, dialect)]
    names = [each[1] for each in found if each and each[0] not in own]
    return Called(names, None in found)


def bare_code(files: Mapping[str, str], dialect: Dialect) -> Iterator[str]:
    """The blocks of a program's files, without comments, messages, spacing and numbering.

    A jump or a cycle names its target by its place instead. If some target is computed or
    absent, the numbers may matter, and all are kept.
    """
    lines = {name: list(_lines(text, dialect)) for name, text in files.items()}
    try:
        blocks = {name: list(_blocks(each, dialect, False)) for name, each in lines.items()}
    except LookupError:
        blocks = {name: list(_blocks(each, dialect, True)) for name, each in lines.items()}
    for name, each in blocks.items():
        yield f"%{name}"
        yield from each


def _lines(text: str, dialect: Dialect) -> Iterator[Line]:
    grammar = sinumerik_grammar if dialect.language == "sinumerik" else iso_grammar
    return map(grammar.split_line, normalised(text).split("\n"))


def _acting(line: Line, dialect: Dialect) -> str:
    if dialect.language != "sinumerik":
        return line.text
    return _SPACE.sub(r"\1", sinumerik_grammar.acting_part(line.text))


def _blocks(lines: list[Line], dialect: Dialect, keep_numbers: bool) -> Iterator[str]:
    texts = [_acting(line, dialect) for line in lines]
    acting = [index for index, line in enumerate(lines) if texts[index] or line.label]
    places: dict[int, list[int]] = defaultdict(list)
    for index, line in enumerate(lines):
        if line.number is not None:
            places[line.number].append(bisect_left(acting, index))

    def placed(target: re.Match[str]) -> str:
        if not target[1] or int(target[1]) not in places:
            raise LookupError(target[0])
        return f"{target[0].removesuffix(target[1])}{places[int(target[1])]}"

    if keep_numbers:
        yield repr(sorted(places.items()))
    for index in acting:
        text = texts[index]
        if not keep_numbers:
            text = _targets(text, dialect).sub(placed, text)
        yield f"{'/' * lines[index].skippable}{lines[index].label}:{text}"


def _targets(text: str, dialect: Dialect) -> re.Pattern[str]:
    if dialect.language == "sinumerik":
        return _SINUMERIK_TARGET
    if _ISO_CALL_TO_BLOCK.search(text):
        raise LookupError(text)
    contour = dialect.lathe and dialect.language == "fanuc" and _ISO_CONTOUR_CYCLE.search(text)
    return _ISO_TARGET if contour or _ISO_LOCAL_CALL.search(text) else _ISO_JUMP
