"""Alarms and cuts as CSV and Parquet, a page at a time, so that any number fit in memory."""

import codecs
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from operator import itemgetter
from pathlib import Path
from typing import Any

import polars as pl
import sqlalchemy as sa

from cutwatch.admin.places import place_of, reason_code
from cutwatch.ledger.rules import describe
from cutwatch.model.findings import likely_cause
from cutwatch.store.sql.alarms import alarm_list, feedback
from cutwatch.store.sql.alarms.feedback import Feedback
from cutwatch.store.sql.archive import cut_list, parts
from cutwatch.store.sql.database import Database
from cutwatch.store.sql.ledger import ledger
from cutwatch.telemetry.clock import now

PAGE = 2000
# A spreadsheet runs a cell that begins with one of these. One that is set to semicolons, as in
# much of Europe, also begins a cell after each semicolon, whatever the quotes.
FORMULA = re.compile(r"(^|[;\t\r\n])(?=[\s\"]*[=+\-@\uff1d\uff0b\uff0d\uff20])")

_FEEDBACK = {"called": str, "called_by": str, "comment": str}
ALARM_COLUMNS: dict[str, type] = {
    **dict.fromkeys(("id", "machine"), str),
    "time": datetime,
    **dict.fromkeys(("category", "kind", "severity", "message", "state"), str),
    "acknowledged": bool,
    "count": int,
    **dict.fromkeys(("folded_into", "cut", "program"), str),
    **dict.fromkeys(("line", "block"), int),
    **dict.fromkeys(("tool", "material", "part", "signal"), str),
    **dict.fromkeys(("value", "limit", "path"), float),
    "limit_version": int,
    **dict.fromkeys(("watch", "source_machines"), str),
    "simulated": bool,
    **_FEEDBACK,
    "channel": int,
    "cause": str,
    # The kind of each, in order.
    "findings": str,
    "operation": str,
}
CUT_COLUMNS: dict[str, type] = {
    **dict.fromkeys(("id", "machine"), str),
    "time": datetime,
    **dict.fromkeys(("verdict", "reason", "watch", "program", "tool", "material"), str),
    **dict.fromkeys(("order", "part", "operation", "role"), str),
    **dict.fromkeys(("duration_s", "length", "load"), float),
    **dict.fromkeys(("signal", "limit_versions", "source_machines"), str),
    "simulated": bool,
    **_FEEDBACK,
    # cut; or, for what spoils a part and is none of its cuts, alarm or hole.
    "row": str,
    "taught": bool,
    **dict.fromkeys(("channel", "spindle"), int),
    "reason_code": str,
    "cause": str,
}


def alarm_frames(database: Database, only: alarm_list.AlarmFilter) -> Iterator[pl.DataFrame]:
    """Oldest first. There is always a first frame, if only an empty one."""
    cursor, more = None, True
    while more:
        with database.read() as connection:
            page = alarm_list.page(connection, only, cursor=cursor, limit=PAGE)
            subjects = [feedback.subject_of(each.alarm) for each in page.alarms]
            given = feedback.of(connection, subjects)
            filed = cut_list.operations_of(connection, [each.alarm.cut for each in page.alarms])
        rows = (
            vars(each.alarm)
            | vars(each.status)
            | _feedback_cells(given.get(subject), "false", "true")
            | {"findings": tuple(finding.kind for finding in each.alarm.findings)}
            | {"operation": filed.get(each.alarm.cut)}
            for each, subject in zip(page.alarms, subjects, strict=True)
        )
        yield _frame(rows, ALARM_COLUMNS)
        cursor, more = page.cursor, page.more


def cut_frames(database: Database, only: cut_list.CutFilter) -> Iterator[pl.DataFrame]:
    """Newest first, with a row for whatever else keeps a part from being ok.

    There is always a first frame, if only an empty one.
    """
    with database.read() as connection:
        others = sorted(_spoiling_rows(connection, only), key=itemgetter("time"))
    cursor, more = None, True
    while more:
        with database.read() as connection:
            page = cut_list.page(connection, only, cursor=cursor, limit=PAGE)
        rows = [
            vars(each.cut.context)
            | vars(each.cut)
            | vars(place_of(each.cut))
            | {"reason": each.cut.reason, "reason_code": reason_code(each.cut)}
            | {"cause": likely_cause(each.cut.findings) if each.cut.findings else None}
            | {"row": "cut", "role": each.role, "taught": each.taught}
            | {"duration_s": each.cut.end_s - each.cut.start_s}
            | _feedback_cells(each.call, "good", "bad")
            for each in page.cuts
        ]
        cursor, more = page.cursor, page.cursor is not None
        while others and (not more or others[-1]["time"] >= page.cuts[-1].cut.time):
            rows.append(others.pop())
        yield _frame(sorted(rows, key=itemgetter("time"), reverse=True), CUT_COLUMNS)


def as_csv(frames: Iterable[pl.DataFrame]) -> Iterator[bytes]:
    """With the mark by which Excel knows UTF-8, and an apostrophe before what it would run."""
    for number, frame in enumerate(frames):
        texts = [
            pl.Series(name, [text and FORMULA.sub(r"\1'", text) for text in frame[name]], pl.String)
            for name, kind in frame.schema.items()
            if kind == pl.String
        ]
        content = frame.with_columns(texts).write_csv(
            include_header=not number,
            line_terminator="\r\n",
            datetime_format="%Y-%m-%dT%H:%M:%S%.3fZ",
        )
        yield (b"" if number else codecs.BOM_UTF8) + content.encode()


def write_parquet(frames: Iterable[pl.DataFrame], folder: Path) -> Path:
    """One file in this empty folder, with every text exactly as it is."""
    pages = []
    for number, frame in enumerate(frames):
        pages.append(folder / f"{number}.parquet")
        frame.write_parquet(pages[-1])
    pl.scan_parquet(pages, glob=False).sink_parquet(whole := folder / "whole.parquet")
    return whole


def _spoiling_rows(connection: sa.Connection, only: cut_list.CutFilter) -> Iterator[dict[str, Any]]:
    if only.operation or only.taught:
        return
    machines = [only.machine] if only.machine else only.machines
    chosen = alarm_list.AlarmFilter(
        machines=machines, part=only.part, parts=only.parts, since=only.since, before=only.before
    ).conditions()
    alarms = parts.alarms_apart(connection, *chosen)
    given = feedback.of(connection, [feedback.subject_of(alarm) for alarm in alarms])
    rows = [
        vars(alarm)
        | {"row": "alarm", "reason": alarm.message}
        | {"reason_code": alarm.findings[-1].kind if alarm.findings else alarm.kind}
        | ({"channel": None} if alarm.category == "link" else {})
        | {"verdict": "alarm" if alarm.category == "cut" else "unmonitored"}
        | _feedback_cells(given.get(feedback.subject_of(alarm)), "good", "bad")
        for alarm in alarms
    ]
    holes = ledger.entries(
        connection,
        now(),
        machines=machines or None,
        since=only.since or cut_list.EPOCH,
        before=only.before,
        holes_only=True,
    )
    if only.part:
        own = {(hole.machine, hole.start) for hole in parts.holes_of(connection, only.part)}
        holes = [replace(h, parts=(only.part,)) for h in holes if (h.machine, h.start) in own]
    rows += [
        {"row": "hole", "machine": hole.machine, "time": hole.start, "part": part}
        | {"verdict": "unmonitored", "reason": describe(hole), "reason_code": hole.finding}
        | {"duration_s": (hole.end - hole.start).total_seconds() if hole.end else None}
        for hole in holes
        for part in hole.parts
        if not only.parts or only.parts.matches(part)
    ]
    # What has no channel, such as a hole, concerns them all.
    rows = [row for row in rows if not only.channel or row.get("channel") in (None, only.channel)]
    yield from (row for row in rows if only.verdict in (None, row["verdict"]))


def _feedback_cells(said: Feedback | None, good: str, bad: str) -> dict[str, str | None]:
    if said is None:
        return {}
    return {"called": good if said.good else bad, "called_by": said.who, "comment": said.comment}


def _frame(rows: Iterable[dict[str, Any]], columns: dict[str, type]) -> pl.DataFrame:
    schema: dict[str, Any] = columns | {"time": pl.Datetime("us", "UTC")}
    cells = [[_cell(row.get(name)) for name in columns] for row in rows]
    return pl.DataFrame(cells, schema=schema, orient="row")


def _cell(value: Any) -> Any:
    return ", ".join(map(str, value)) or None if isinstance(value, tuple) else value
