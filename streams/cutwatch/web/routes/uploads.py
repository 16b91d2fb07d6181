"""Traces to check, learn or calibrate from, and programs to plan."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Literal

from fastapi import APIRouter, File, UploadFile
from pydantic import Field

from cutwatch.errors import InputError
from cutwatch.jobs.planning.coverage import CoveredCut
from cutwatch.jobs.planning.coverage_share import CoverageShare
from cutwatch.jobs.plant import OfflinePlant
from cutwatch.model.alarm import Alarm
from cutwatch.model.cut import Verdict
from cutwatch.model.machine import Calibration
from cutwatch.model.periods import parse_period
from cutwatch.model.recording import Stream
from cutwatch.traces import Run
from cutwatch.web.routes import cuts, operations
from cutwatch.web.routes.cuts import PlacedCut
from cutwatch.web.routes.operations import PlacedOperation
from cutwatch.web.routes.shapes import Body, Name, OptionalName
from cutwatch.web.routes.uploaded import program_file, saved, streams_of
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


class TraceUpload(_Job):
    traces: list[UploadFile] = Field(min_length=1)
    program: UploadFile | None = None
    map: str = Field("", description="ROLE=COLUMN, one a line.")
    time_unit: Literal["s", "ms", "us"] | None = None
    period: str = Field("", description="For a file with no time: 0.004, 4ms or 250Hz.")

    def mapping(self) -> dict[str, str]:
        lines = [line.partition("=") for line in self.map.splitlines() if line.strip()]
        found = {role.strip().lower(): column.strip() for role, _, column in lines}
        if len(found) < len(lines) or not all(found.values()):
            raise InputError("map: give each role once, as ROLE=COLUMN, one a line")
        return found


@dataclass(frozen=True)
class CheckedTrace:
    file: str
    verdict: Verdict
    cuts: list[PlacedCut]
    alarms: list[Alarm]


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


@router.post("/check")
def check_traces(services: Served, upload: Traces) -> list[CheckedTrace]:
    """Judge traces as the live monitor would. It stores nothing."""
    with _read(services, upload) as (plant, streams):
        return [
            CheckedTrace(
                each.stream.name, each.verdict, list(map(cuts.placed, each.cuts)), each.alarms
            )
            for each in plant.check(streams)
        ]


@router.post("/learn")
def learn_traces(services: Served, upload: Traces) -> TeachInResult:
    """Take the cuts of good traces as references: all of them, or on an error none."""
    with _read(services, upload) as (plant, streams):
        learned = plant.learn(streams)
    notes = [f"{name}: passed over a cut: {cut.disturbance}" for name, cut in learned.skipped]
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
    plant = OfflinePlant(
        services.settings,
        mapping=upload.mapping(),
        time_unit=upload.time_unit,
        period_s=parse_period(upload.period) if upload.period.strip() else None,
    )
    named = Run(Path(), upload.machine, tool=upload.tool, material=upload.material)
    groups = (upload.traces, [upload.program] if upload.program else [], upload.subprograms)
    with services.heavy_job(), saved(*groups) as (traces, programs, subprograms):
        yield plant, streams_of(plant, traces, named, next(iter(programs), None), subprograms)
    services.board.expire()
