"""The steps that need no running server, each as one call: calibrate, learn, check, prepare."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from cutwatch.errors import InputError
from cutwatch.jobs import calibrate, learn
from cutwatch.jobs.check import Report, check
from cutwatch.jobs.editing.sensitivity import set_machine_sensitivity, set_operation_sensitivity
from cutwatch.jobs.planning.coverage import CoveredCut, coverage_of
from cutwatch.jobs.recompute.limits import Progress, Rebuilt, prove_upgraded
from cutwatch.jobs.recompute.passes import recompute
from cutwatch.jobs.recompute.publish import tell_monitors
from cutwatch.jobs.shelf import shelved
from cutwatch.limits.naming.sisters import with_sisters
from cutwatch.model.alarm import Alarm
from cutwatch.model.changes import Author, ChangeKind
from cutwatch.model.cut import Cut
from cutwatch.model.machine import Calibration, Sisters
from cutwatch.model.names import tidy_name
from cutwatch.model.reasons import Reason, Why
from cutwatch.model.recording import Stream
from cutwatch.settings import Settings, load_settings
from cutwatch.store.sql import tables
from cutwatch.store.sql.archive import changes, machines, operations, programs
from cutwatch.store.sql.archive.catalogue import StoredCatalogue
from cutwatch.store.sql.archive.operations import Operation
from cutwatch.store.sql.database import Database
from cutwatch.telemetry.clock import now
from cutwatch.traces import Run
from cutwatch.traces.plans import program_of
from cutwatch.traces.programs import ProgramFile
from cutwatch.traces.runs.streams import read_streams

# The range that people may set: margins from four times as wide to a quarter.
SENSITIVITY = (0.25, 4.0)

# A file with what is known of it, or a trace that is already in memory.
Recordings = Iterable[Run | Stream]


@dataclass(frozen=True)
class Learned:
    operations: list[Operation]
    # Each cut that was passed over, with the name of its trace.
    skipped: list[tuple[str, Cut]]
    # References that were left out as outliers, and whatever else the traces brought to light.
    alarms: list[Alarm]
    # Of a whole life: the operations whose load did not rise over it, and so tells of no wear.
    unworn: Sequence[Operation] = ()


class OfflinePlant:
    """A plant's machines and references. Bad input raises InputError, and stores nothing."""

    def __init__(
        self,
        home: Path | str | Settings | None = None,
        *,
        mapping: Mapping[str, str] | None = None,
        time_unit: str | None = None,
        period_s: float | None = None,
    ) -> None:
        """`mapping` (role to column) and the rest apply to every file, over `cutwatch.toml`."""
        self.settings = home if isinstance(home, Settings) else load_settings(home)
        self._mapping = mapping or {}
        self._time_unit, self._period_s = time_unit, period_s

    def calibrate(self, runs: Recordings) -> dict[str, Calibration]:
        """As `calibrate_drives`, giving each machine's first spindle."""
        return {machine: drives[0] for machine, drives in self.calibrate_drives(runs).items()}

    def calibrate_drives(self, runs: Recordings) -> dict[str, list[Calibration]]:
        """Fit each spindle that parameterisation runs turn, and each feed axis that they move.

        Returns the spindles' calibrations.
        """
        streams = list(self.streams(runs))
        fitted = calibrate.fit(streams)
        with Database(self.settings) as database:
            calibrate.store(database, fitted, calibrate.fit_axes(streams))
            self._recompute(database)
        return fitted

    def learn(
        self,
        runs: Recordings,
        *,
        replace: bool = False,
        whole_life: bool = False,
        progress: Progress = iter,
    ) -> Learned:
        """Add the cuts of good runs to their operations' references, or replace those.

        With `whole_life`, they run in their order from a new edge to one that was due for changing.
        """
        with Database(self.settings, create=False) as database:
            catalogue, streams = StoredCatalogue(database), shelved(self.streams(runs))
            teach_ins = learn.read_teach_ins(catalogue, streams)
            # A calibration shows light cuts and the air, so the runs are read again with it.
            if fitted := calibrate.fit_teach_ins(catalogue, teach_ins):
                for name, drives in fitted.items():
                    catalogue.machines[name] = catalogue.machine(name).with_calibrations(drives)
                teach_ins.clear()
                teach_ins = learn.read_teach_ins(catalogue, streams)
        del streams
        with Database(self.settings) as database:
            calibrate.store_unless_better(database, fitted)
            taught = learn.store(database, teach_ins, replace_old=replace, whole_life=whole_life)
            rebuilt = self._recompute(database, progress)
            with database.read() as connection:
                names = {cut.machine for teach_in in teach_ins for cut in teach_in.cuts}
                found = operations.select(connection, tables.operations.c.machine.in_(names))
        alarms = [alarm for teach_in in teach_ins for alarm in teach_in.collisions] + rebuilt.alarms
        skipped = [(teach_in.name, cut) for teach_in in teach_ins for cut in teach_in.skipped]
        skipped += [
            (teach_in.name, dataclasses.replace(cut, why_no_reference=Reason(Why.CALLED_BAD)))
            for teach_in in teach_ins
            for cut in teach_in.cuts
            if cut.id in taught.refused
        ]
        touched = [each for each in found if each.id in taught.operations]
        return Learned(touched, skipped, alarms, [x for x in touched if x.id in taught.unworn])

    def check(self, runs: Recordings, *, curves: bool = False) -> Iterator[Report]:
        """Judge runs one by one, as the live monitor would. Stores nothing."""
        with Database(self.settings, create=False) as database:
            prove_upgraded(database)
            yield from check(StoredCatalogue(database), self.streams(runs), curves)

    def prepare(
        self,
        program: Path | ProgramFile,
        machine: str,
        material: str | None = None,
        tool: str | None = None,
    ) -> list[CoveredCut]:
        """Say how each cut of a program will be watched on a machine, and tell the monitors."""
        machine = tidy_name(machine)
        file = program if isinstance(program, ProgramFile) else ProgramFile(program)
        plan, planned = file.plan, program_of(file)
        with Database(self.settings, create=False) as database:
            prove_upgraded(database)
            catalogue = StoredCatalogue(database)
            if machine not in catalogue.machines:
                raise InputError(f"the plant has no machine {machine!r}: `calibrate` adds it")
            with database.write() as connection:
                planned = programs.add(connection, planned)
            covered = coverage_of(catalogue, plan, planned, machine, material, tool, file.name)
            self._recompute(database)
        return covered

    def recompute(self, progress: Progress = iter) -> Rebuilt:
        """Rebuild whatever is out of date."""
        with Database(self.settings) as database:
            return self._recompute(database, progress)

    def set_sensitivity(
        self,
        value: float,
        *,
        machine: str | None = None,
        operation: str | None = None,
        author: Author | None = None,
    ) -> None:
        """Divide every margin by `value`, for a machine or, over that, for one operation."""
        if not SENSITIVITY[0] <= value <= SENSITIVITY[1]:
            raise InputError(
                f"a sensitivity of {value} is not within {SENSITIVITY[0]} to {SENSITIVITY[1]}"
            )
        with Database(self.settings, create=False) as database:
            with database.write() as connection:
                if operation and operations.state_of(connection, operation):
                    set_operation_sensitivity(connection, operation, value, _or_script(author))
                elif machine and not operation and machines.find(connection, machine):
                    set_machine_sensitivity(
                        connection, tidy_name(machine), value, _or_script(author)
                    )
                else:
                    what = f"operation {operation!r}" if operation else f"machine {machine!r}"
                    raise InputError(f"the plant has no {what}: see `cutwatch operations`")
            self._recompute(database)

    def set_sisters(
        self, machine: str, tool_type: str, tools: Sequence[str], author: Author | None = None
    ) -> Sisters:
        """Let these tools, and no others, share a type's limits. Returns all of the machine's."""
        machine = tidy_name(machine)
        with Database(self.settings, create=False) as database:
            with database.write() as connection:
                if not machines.find(connection, machine):
                    raise InputError(f"the plant has no machine {machine!r}: `learn` adds it")
                known = machines.claim(connection, machine).sisters
                sisters = with_sisters(known, tool_type, tools)
                machines.change(connection, machine, sisters=sisters)
                named = {"type": tool_type, "tools": ", ".join(tools) or "no tools"}
                changes.record(
                    connection, _or_script(author), ChangeKind.SISTERS, machine, None, **named
                )
            self._recompute(database)
        return sisters

    def streams(self, runs: Recordings) -> Iterator[Stream]:
        """Read runs as they are needed."""
        return read_streams(self.settings, runs, self._mapping, self._time_unit, self._period_s)

    def _recompute(self, database: Database, progress: Progress = iter) -> Rebuilt:
        rebuilt = recompute(database, progress)
        tell_monitors(self.settings, database)
        if rebuilt.lacked_memory:
            raise MemoryError
        return rebuilt


def _or_script(author: Author | None) -> Author:
    return author or Author(who="a script", time=now())
