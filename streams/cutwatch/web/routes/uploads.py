"""Traces to check, learn or calibrate from, and programs to plan."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, File, UploadFile
from pydantic import Field

from cutwatch.errors import InputError
from cutwatch.jobs.curves import Chart
from cutwatch.jobs.learn import NO_LIFE
from cutwatch.jobs.planning.coverage import CoveredCut
from cutwatch.jobs.planning.coverage_share import CoverageShare
from cutwatch.jobs.plant import OfflinePlant
from cutwatch.model.alarm import Alarm
from cutwatch.model.cut import Verdict
from cutwatch.model.machine import Calibration
from cutwatch.model.periods import parse_period
from cutwatch.model.recording import Stream
from cutwatch.store.sql.archive import column_choices, machines
from cutwatch.store.sql.archive.column_choices import ColumnChoice
from cutwatch.traces import Run
from cutwatch.traces.preview import Column, column_names, preview
from cutwatch.web.routes import cuts, operations
from cutwatch.web.routes.cuts import PlacedCut
from cutwatch.web.routes.operations import PlacedOperation
from cutwatch.web.routes.shapes import Body, Name, OptionalName
from cutwatch.web.routes.uploaded import for_a_form, program_file, saved, streams_of
from cutwatch.web.security.access import ENGINEER
from cutwatch.web.services import Served, Services

router = APIRouter(prefix="/uploads", tags=["uploads"], dependencies=[ENGINEER])


class _Job(Body):
    machine: Name
    tool: OptionalName = None
    material: OptionalName = None
    subprograms: list[UploadFile] = Field(default_factory=list)


class ProgramUpload(_Job):
    program: UploadFile


class _Reading(Body):
    """How to read a trace, over the machine's settings."""

    map: str = Field("", description="ROLE=COLUMN, one a line.")
    time_unit: Literal["s", "ms", "us"] | None = None
    period: str = Field("", description="For a file with no time: 0.004, 4ms or 250Hz.")

    def mapping(self) -> dict[str, str]:
        lines = [line.partition("=") for line in self.map.splitlines() if line.strip()]
        found = {role.strip().lower(): column.strip() for role, _, column in lines}
        if len(found) < len(lines) or not all(found.values()):
            raise InputError("map: give each role once, as ROLE=COLUMN, one a line")
        return found

    def choice(self) -> ColumnChoice:
        return ColumnChoice(
            map=self.mapping(), time_unit=self.time_unit, period=self.period.strip()
        )


class ColumnsUpload(_Reading):
    machine: OptionalName = None
    trace: UploadFile
    recall: bool = False


class TraceUpload(_Job, _Reading):
    traces: list[UploadFile] = Field(min_length=1)
    program: UploadFile | None = None
    remember: bool = False
    whole_life: bool = False


class CheckUpload(TraceUpload):
    charts: bool = False


@dataclass(frozen=True, kw_only=True)
class FileColumns:
    file: str
    rows: int
    columns: list[Column]
    choice: ColumnChoice
    recalled: bool
    period_s: float | None
    problem: str | None


@dataclass(frozen=True)
class CheckedTrace:
    file: str
    verdict: Verdict
    cuts: list[PlacedCut]
    alarms: list[Alarm]
    charts: list[Chart]


@dataclass(frozen=True, kw_only=True)
class CalibratedDrives(Calibration):
    """The first drive's calibration, and in `drives` all that were fitted."""

    drives: list[Calibration]


@dataclass(frozen=True)
class TeachInResult:
    operations: list[PlacedOperation]
    # Cuts that were passed over, and references that were left out.
    notes: list[str]


@dataclass(frozen=True)
class ProgramCoverage:
    cuts: list[CoveredCut]
    # The share of the cutting time that has limits; null where untimed cuts leave it open.
    share: float | None
    covered_cuts: int
    untimed_cuts: int
    summary: str
    notes: list[str]


Traces = Annotated[TraceUpload, File()]


@router.post("/columns")
def preview_columns(services: Served, upload: Annotated[ColumnsUpload, File()]) -> FileColumns:
    """A trace's columns, their roles, and whether it can be watched so. It stores nothing."""
    machine, period_s, problem = upload.machine or "", None, None
    with services.heavy_job(), saved([upload.trace]) as ([trace],):
        with services.database.read() as connection:
            names = column_names(trace.path)
            recalled = column_choices.recall(connection, machine, names) if upload.recall else None
        choice = recalled or upload.choice()
        shown = preview(trace.path, services.settings.of_machine(machine).map | choice.map)
        choice = replace(choice, map=shown.mapping)
        try:
            run = Run(trace.path, machine or trace.label, name=trace.label)
            period_s = next(_plant(services, choice).streams([run])).trace.period_s
        except InputError as error:
            problem = for_a_form(str(error).removeprefix(f"{trace.path}: "))
    return FileColumns(
        file=trace.label,
        rows=shown.rows,
        columns=shown.columns,
        choice=choice,
        recalled=recalled is not None,
        period_s=period_s,
        problem=problem,
    )


@router.post("/check")
def check_traces(services: Served, upload: Annotated[CheckUpload, File()]) -> list[CheckedTrace]:
    """Judge traces as the live monitor would. It stores nothing of them."""
    if upload.charts and len(upload.traces) > 1:
        raise InputError("charts: they are drawn for one trace at a time")
    with _read(services, upload) as (plant, streams):
        return [
            CheckedTrace(
                file=each.stream.name,
                verdict=each.verdict,
                cuts=list(map(cuts.placed, each.cuts)),
                alarms=each.alarms,
                charts=[each.chart(cut) for cut in each.cuts if upload.charts],
            )
            for each in plant.check(streams, curves=upload.charts)
        ]


@router.post("/learn")
def learn_traces(services: Served, upload: Traces) -> TeachInResult:
    """Take the cuts of good traces as references: all of them, or on an error none."""
    with _read(services, upload) as (plant, streams):
        learned = plant.learn(streams, whole_life=upload.whole_life)
    notes = [f"{name}: passed over a cut: {cut.disturbance}" for name, cut in learned.skipped]
    notes += [f"{each.title}: {NO_LIFE}" for each in learned.unworn]
    notes += [alarm.message for alarm in learned.alarms]
    return TeachInResult(list(map(operations.placed, learned.operations)), notes)


@router.post("/calibrate")
def calibrate_machine(services: Served, upload: Traces) -> CalibratedDrives:
    """Fit each spindle's friction, inertia and noise to the machine's parameterisation runs."""
    with _read(services, upload) as (plant, streams):
        drives = plant.calibrate_drives(streams)[upload.machine]
    return CalibratedDrives(**vars(drives[0]), drives=drives)


@router.post("/program")
def cover_program(services: Served, upload: Annotated[ProgramUpload, File()]) -> ProgramCoverage:
    """How each of the program's cuts will be watched. The monitors are told of the program."""
    with services.heavy_job(), saved([upload.program], upload.subprograms) as ([program], others):
        file, plant = program_file(program, others), OfflinePlant(services.settings)
        covered = plant.prepare(file, upload.machine, upload.material, upload.tool)
    pathless = [replace(each, cut=replace(each.cut, path=())) for each in covered]
    notes = [f"line {note.line}: {note.text}" for note in file.plan.notes]
    share = CoverageShare.of(covered)
    return ProgramCoverage(
        pathless, share.of_time, share.covered_cuts, share.untimed_cuts, share.summary, notes
    )


@contextmanager
def _read(
    services: Services, upload: TraceUpload
) -> Iterator[tuple[OfflinePlant, Iterator[Stream]]]:
    plant = _plant(services, upload.choice())
    named = Run(Path(), upload.machine, tool=upload.tool, material=upload.material)
    groups = (upload.traces, [upload.program] if upload.program else [], upload.subprograms)
    with services.heavy_job(), saved(*groups) as (traces, programs, subprograms):
        yield plant, streams_of(plant, traces, named, next(iter(programs), None), subprograms)
        if upload.remember:
            names = column_names(traces[0].path)
            with services.database.write() as connection:
                # A check makes no machine, and so must leave nothing under a mistyped name.
                if machines.lock(connection, upload.machine):
                    column_choices.remember(connection, upload.machine, upload.choice(), names)
    services.board.expire()


def _plant(services: Services, choice: ColumnChoice) -> OfflinePlant:
    period_s = parse_period(choice.period) if choice.period else None
    return OfflinePlant(
        services.settings, mapping=choice.map, time_unit=choice.time_unit, period_s=period_s
    )
