"""Numbers and timestamps from cells that polars read as text."""

import re

import polars as pl

_ISO = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d+)? ?(Z|[-+]\d\d(?::?\d\d)?)?")
_TIME_OF_DAY = r"(?i)(?:^|[\sT])(\d+):(\d\d):(\d\d(?:[.,]\d+)?)\s*([ap]m)?"
_DAY_S = 86_400
_GROUPED = r"^[-+]?[1-9]\d{0,2}[.,]\d{3}$"
# A spindle that speeds up passes through small values, in no more than this share of the rows.
_PASSING = 0.05


def is_timestamp(cell: str) -> bool:
    return re.search(_TIME_OF_DAY, cell) is not None


def numbers(cells: pl.Series, decimal_comma: bool) -> pl.Series:
    """The cells' values; null where one is no number. True and false are 1 and 0."""
    if decimal_comma:
        cells = cells.str.replace(",", ".", literal=True)
    values = cells.cast(pl.Float64, strict=False)
    if values.null_count() == len(values):
        flags = {"true": 1.0, "false": 0.0}
        return cells.str.to_lowercase().replace_strict(flags, default=None, return_dtype=pl.Float64)
    return values


def marked_thousands(cells: pl.Series, decimal_mark: str | None, largest: float) -> int | None:
    """The first row in which 1.200 may mean 1200, going by the rest of them."""
    grouped = cells.str.contains(_GROUPED) & (numbers(cells, True).abs() * 1000 < largest)
    grouped = grouped.fill_null(False)
    if decimal_mark and (other := grouped & ~cells.str.contains(decimal_mark, literal=True)).any():
        return other.arg_max()
    marked, rest = cells.filter(grouped), cells.filter(~grouped & (cells != ""))
    # A cell such as 0.000 or 800.125 cannot hold thousands, so the mark is a decimal one.
    if not len(marked) or rest.str.contains(r"[.,]\d{3}").any():
        return None
    turning = int((numbers(rest, True) != 0).sum())
    plain = len(marked) < _PASSING * turning and not marked.str.ends_with("0").any()
    return None if plain else grouped.arg_max()


def seconds(cells: pl.Series, example: str) -> pl.Series:
    """Seconds from the first row; null where a cell is no timestamp of the example's kind."""
    iso = _ISO.fullmatch(example)
    if not iso:
        return _seconds_of_day(cells)
    if "," in example:
        cells = cells.str.replace(",", ".", literal=True)
    pattern = f"%Y-%m-%d{example[10]}%H:%M:%S%.f{'%#z' if iso[1] else ''}"
    micros = cells.str.to_datetime(pattern, time_unit="us", strict=False, cache=False).to_physical()
    return ((micros - micros.first(ignore_nulls=True)) / 1e6).round(6)


def _seconds_of_day(cells: pl.Series) -> pl.Series:
    """Ignores the date, so that 01/02/2024 need not be guessed, and counts on past midnight."""
    hour, minute, second, half = cells.str.extract_groups(_TIME_OF_DAY).struct.unnest()
    hours = hour.cast(pl.Float64, strict=False)
    afternoon = (half.str.to_lowercase() == "pm").cast(pl.Float64)
    hours = (hours % 12 + 12 * afternoon).fill_null(hours)
    clock = hours * 3600 + minute.cast(pl.Float64, strict=False) * 60 + numbers(second, True)
    midnights = (clock.forward_fill().diff() < -_DAY_S / 2).fill_null(False).cum_sum()
    return (clock + midnights * _DAY_S - clock.first(ignore_nulls=True)).round(6)
