"""Lists of runs: which trace came from which machine, program, tool and material."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from cutwatch.errors import InputError
from cutwatch.model.names import tidy_fields, tidy_name
from cutwatch.model.periods import parse_period
from cutwatch.traces.files import UNREADABLE, about, decode, read_bytes
from cutwatch.traces.formats.csv.layout import SEPARATORS, Row, filled_rows
from cutwatch.traces.mapping.roles import plain
from cutwatch.traces.mapping.units import split_unit

LIMIT_MIB = 64
_COLUMNS = ("file", "machine", "program", "tool", "material", "period")


@dataclass(frozen=True)
class Run:
    """`name` is the file as the list spells it; `extra` has the list's other columns."""

    file: Path
    machine: str
    program: Path | None = None
    tool: str | None = None
    material: str | None = None
    name: str = ""
    extra: Mapping[str, str] = field(default_factory=dict, hash=False)
    # The time between two rows of a file that has no time column.
    period_s: float | None = None

    def __post_init__(self) -> None:
        tidy_fields(self, "machine", "tool", "material")


def read_run_list(path: Path, required: Sequence[str] = ("file", "machine")) -> list[Run]:
    """The runs in order, with paths relative to the list. Every value stays text."""
    with about(path):
        header, *rows = _table(_text(path), required)
        names = _column_names(header)
        if not rows:
            raise InputError(f"there are no runs below the header on line {header.line}")
        return [_run(path.parent, names, row, required) for row in rows]


def _text(path: Path) -> str:
    text = decode(read_bytes(path, LIMIT_MIB))
    if "\0" in text:
        raise InputError("this is a binary file, not CSV text; save it as CSV in UTF-8")
    return text


def _table(text: str, required: Sequence[str]) -> list[Row]:
    """The header and the rows below it, split by the separator that gives such a header."""
    if not text.strip():
        raise InputError("the file is empty")
    lacking = f"the column{'s' * (len(required) > 1)} {' and '.join(map(repr, required))}"
    for separator in SEPARATORS:
        rows = filled_rows(text, separator)
        for row in rows:
            names = {plain(cell) for cell in row.cells}
            if names.issuperset(required):
                return [row, *rows]
            if len(names) > 1 and not names.isdisjoint(required):
                absent = next(name for name in required if name not in names)
                lacking = f"a column '{absent}'; line {row.line} has {', '.join(row.cells)}"
    raise InputError(f"a run list needs a header with {lacking}")


def _column_names(header: Row) -> list[str]:
    names = [plain(cell) if plain(cell) in _COLUMNS else cell.lower() for cell in header.cells]
    while not names[-1]:
        names.pop()
    for name in names:
        if name and names.count(name) > 1:
            raise InputError(f"line {header.line} names the column '{name}' twice")
    return names


def _run(folder: Path, names: Sequence[str], row: Row, required: Sequence[str]) -> Run:
    if any(row.cells[len(names) :]):
        raise InputError(
            f"line {row.line} has more cells than the header's {len(names)}; "
            "put quotes around a value that contains the separator"
        )
    cells = dict.fromkeys(names, "") | dict(zip(names, row.cells, strict=False))
    for name, cell in cells.items():
        if re.search("[\r\n]", cell) and name in _COLUMNS:
            raise InputError(f"line {row.line}: the {name} spans lines; a quote is not closed")
        if UNREADABLE in cell and name in _COLUMNS:
            raise InputError(f"line {row.line} is not UTF-8; save the list as CSV in UTF-8")
    for name in cells.keys() & {"machine", "tool", "material"}:
        cells[name] = tidy_name(cells[name])
    for name in required:
        if not cells[name]:
            raise InputError(f"line {row.line}: the {name} is empty")
    return Run(
        file=_existing(folder, cells, "file", row.line),
        machine=cells.get("machine", ""),
        program=_existing(folder, cells, "program", row.line) if cells.get("program") else None,
        tool=cells.get("tool") or None,
        material=cells.get("material") or None,
        name=cells["file"],
        extra={name: cell for name, cell in cells.items() if name and name not in _COLUMNS},
        period_s=_period(cells, row.line),
    )


def _period(cells: Mapping[str, str], line: int) -> float | None:
    """From a column `period`, or one that states its unit, such as `period_ms`."""
    for name, cell in cells.items():
        stem, unit = split_unit(name)
        if plain(stem) == "period" and cell:
            try:
                return parse_period(cell + (unit or "") if cell[-1].isdigit() else cell)
            except InputError as error:
                raise InputError(f"line {line}, column '{name}': {error}") from None
    return None


def _existing(folder: Path, cells: Mapping[str, str], column: str, line: int) -> Path:
    path = folder / cells[column].replace("\\", "/")
    if not path.is_file():
        raise InputError(f"line {line}: the {column} '{cells[column]}' is not found at {path}")
    return path
