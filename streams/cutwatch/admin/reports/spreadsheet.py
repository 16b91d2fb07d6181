"""Reports as one CSV. Its column `table` says which part of a report a row is."""

from collections.abc import Iterable, Iterator
from typing import Any, get_args, get_origin, get_type_hints

import polars as pl

from cutwatch.admin.exports import as_csv
from cutwatch.admin.reports.records import PeriodReport

# By the report's field: the kind of its records.
_TABLES = {
    name: get_args(kind)[0]
    for name, kind in get_type_hints(PeriodReport).items()
    if get_origin(kind) is list
}
_PLACE = dict.fromkeys(("period", "start", "end", "table", "machine", "words"), str)
# A field of one name is the same quantity in every table that has it.
COLUMNS: dict[str, Any] = _PLACE | {
    name: next(iter(get_args(kind)), kind)
    for record in _TABLES.values()
    for name, kind in get_type_hints(record).items()
}


def reports_as_csv(reports: Iterable[PeriodReport]) -> bytes:
    rows = [row for report in reports for row in _rows(report)]
    frame = pl.from_dicts(rows, schema=COLUMNS).with_columns(pl.col(pl.Float64).round(6))
    return b"".join(as_csv([frame]))


def _rows(report: PeriodReport) -> Iterator[dict[str, Any]]:
    place = {"period": report.period, "start": report.start.isoformat()}
    place["end"] = report.end.isoformat()
    yield place | {"table": "total"} | vars(report.total)
    for table in _TABLES:
        yield from (place | {"table": table} | vars(each) for each in getattr(report, table))
