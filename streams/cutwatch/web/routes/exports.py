"""Alarms and cuts as files."""

from collections.abc import Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Literal

import polars as pl
from fastapi import APIRouter
from fastapi.responses import StreamingResponse

from cutwatch.admin import exports
from cutwatch.web.routes import alarms, cuts
from cutwatch.web.services import Served

router = APIRouter(tags=["exports"], default_response_class=StreamingResponse)

Format = Literal["csv", "parquet"]
TYPES = {"csv": "text/csv; charset=utf-8", "parquet": "application/vnd.apache.parquet"}


@router.get("/exports/alarms.{suffix}")
def export_alarms(services: Served, only: alarms.Chosen, suffix: Format) -> StreamingResponse:
    """Alarms as a file, oldest first."""
    return _file("alarms", suffix, exports.alarm_frames(services.database, only))


@router.get("/exports/cuts.{suffix}")
def export_cuts(services: Served, only: cuts.Chosen, suffix: Format) -> StreamingResponse:
    """Cuts as a file, newest first, with a row for whatever else keeps a part from being ok."""
    return _file("cuts", suffix, exports.cut_frames(services.database, only))


def attachment(name: str) -> dict[str, str]:
    return {"Content-Disposition": f'attachment; filename="{name}"'}


def _file(name: str, suffix: Format, frames: Iterator[pl.DataFrame]) -> StreamingResponse:
    content = exports.as_csv(frames) if suffix == "csv" else _parquet(frames)
    # Begun here, so that a failure is an error and not an empty file.
    first = next(content)
    headers = attachment(f"{name}.{suffix}")
    return StreamingResponse(chain([first], content), media_type=TYPES[suffix], headers=headers)


def _parquet(frames: Iterator[pl.DataFrame]) -> Iterator[bytes]:
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory(prefix="cutwatch-export-")))
        file = stack.enter_context(exports.write_parquet(frames, folder).open("rb"))
        yield from iter(lambda: file.read(1 << 20), b"")
