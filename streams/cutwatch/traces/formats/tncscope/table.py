"""Heidenhain TNCscope files: `%[CURVEn]` sections above a table with semicolons."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from cutwatch.errors import InputError
from cutwatch.model.signals import Floats
from cutwatch.traces import long_columns as long
from cutwatch.traces.files import decode
from cutwatch.traces.formats.columns import survey_columns
from cutwatch.traces.formats.csv.layout import CsvLayout, filled_rows
from cutwatch.traces.formats.csv.table import CsvTable
from cutwatch.traces.formats.table import TIME, Columns, TableSurvey, TraceFile
from cutwatch.traces.mapping import units
from cutwatch.traces.mapping.described import Signal, is_spindle_name

# A curve's type is its symbol, then actual or nominal in the language of the dialogue.
_TYPE = re.compile(r"([svnIM]) ?(?:(?i:(ist|act(?:ual)?))|(?i:soll|nom(?:inal|l)?))\.?")
_QUANTITIES = {"s": "position", "v": "speed", "n": "speed", "I": "current", "M": "torque"}
# Enough to show the width of the table and its decimal mark.
_SAMPLED_ROWS = 20


class TncScopeTable:
    format = "tncscope"

    def __init__(self, file: TraceFile) -> None:
        # TNCscope is a Windows program, and writes ° and µ in one byte.
        text = decode(file.first_lines, "windows-1252")
        marker = re.search(r"^%\[DATA\]", text, re.MULTILINE)
        if not marker:
            raise InputError("there is no %[DATA] section below the curves; the file is truncated")
        curves = _curves(text[: marker.start()])
        above = text.count("\n", 0, marker.start()) + 1
        rows = filled_rows("\n" * (above - 1) + text[marker.end() :], ";")
        sample = list(islice(rows, _SAMPLED_ROWS))
        if not sample:
            raise InputError(f"there are no rows below %[DATA] on line {above}")

        self.signals: Sequence[Signal] = [replace(TIME, unit="us"), *map(_signal, curves)]
        self._columns = [0, *(_whole(c, "COLUMN", n) for n, c in enumerate(curves, 1))]
        self._bits = [-1, *(_whole(curve, "BIT", -1) for curve in curves)]
        self._count = max(_whole(curve, "COUNT", 0) for curve in curves)
        line, cells = sample[0]
        width = len(cells) - (cells[-1] == "")
        names = [f"column {number}" for number in range(width)] + [""] * (len(cells) - width)
        for signal, column in zip(self.signals, self._columns, strict=True):
            if not 0 <= column < width:
                raise InputError(f"line {line} has no column {column}, for curve '{signal.name}'")
            names[column] = signal.name
        self._data = CsvTable(file, CsvLayout(";", tuple(names), above, sample))

    def survey(self) -> TableSurvey:
        return survey_columns(self, self._data.count_rows)

    def read(
        self, columns: Sequence[int], work: Mapping[str, int] = {}, *, lenient: bool = False
    ) -> Columns:
        placed = {role: self._columns[column] for role, column in work.items()}
        data = self._data.read(list({0, *(self._columns[c] for c in columns)}), placed)
        rows = len(data.values[0]) - long.count(np.isnan, data.values[0])
        if rows < self._count:
            raise InputError(
                f"%[DATA] ends after {rows:,} of the {self._count:,} rows that COUNT announces; "
                "the file is truncated"
            )
        values = {c: _bit(data.values[self._columns[c]], self._bits[c]) for c in columns}
        return replace(data, values=values)


def _curves(header: str) -> list[dict[str, str]]:
    sections = re.split(r"^%\[(\w+)\]", header, flags=re.MULTILINE)
    curves = [
        {key: value.strip() for key, value in re.findall(r"^%(\w+)=(.*)", body, re.MULTILINE)}
        for title, body in zip(sections[1::2], sections[2::2], strict=True)
        if title.startswith("CURVE")
    ]
    if not curves:
        raise InputError("there is no %[CURVE1] section above %[DATA] to name the columns")
    return [{"NAME": f"CURVE{number}"} | curve for number, curve in enumerate(curves, 1)]


def _whole(curve: Mapping[str, str], key: str, default: int) -> int:
    try:
        return int(curve.get(key, default))
    except ValueError:
        raise InputError(f"{key} of curve '{curve['NAME']}' is not a whole number") from None


def _signal(curve: Mapping[str, str]) -> Signal:
    axis, unit = curve.get("AXISTYPE") or None, curve.get("DIMENSION") or None
    match = _TYPE.fullmatch(curve.get("CHANNELTYPE", ""))
    quantity = _QUANTITIES[match[1]] if match else None
    if quantity == "speed" and units.spelling(unit or "") not in units.SPEED:
        quantity = None
    rank = 0 if match and match[2] else 1
    return Signal(curve["NAME"], quantity, axis, unit, rank, is_spindle_name(axis))


def _bit(values: Floats, bit: int) -> Floats:
    """Logic curves share a column, one bit each. A copy, as the reader scales it in place."""
    return long.each(lambda own: np.floor(own / 2.0**bit) % 2 if 0 <= bit < 64 else own, values)
