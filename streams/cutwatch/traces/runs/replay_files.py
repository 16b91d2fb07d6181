"""What `replay` publishes of each file: samples for the monitor, waveforms, or both."""

import logging
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, replace

from cutwatch.cutter.recording import Cutting
from cutwatch.cutter.take import Take
from cutwatch.errors import InputError
from cutwatch.model.names import check_name
from cutwatch.model.program import Program
from cutwatch.model.recording import Stream
from cutwatch.settings import Settings
from cutwatch.traces.runs.cutter_files import cutting_of, read_take
from cutwatch.traces.runs.run_list import Run
from cutwatch.traces.runs.streams import read_streams

log = logging.getLogger(__name__)

# A slower signal shows no teeth, and is for the monitor alone.
SLOWEST_WAVEFORM_HZ = 250.0


@dataclass(frozen=True)
class ReplayRuns:
    """The runs by machine, with the traces' programs and the count of their samples."""

    traces: dict[str, list[Run]]
    waveforms: dict[str, list[Run]]
    programs: set[Program]
    samples: int


@dataclass(frozen=True)
class ReplayReader:
    settings: Settings
    mapping: Mapping[str, str]
    time_unit: str | None
    # For the runs whose list does not state it.
    cutting: Cutting
    period_s: float | None = None

    def sort(self, runs: Iterable[Run]) -> ReplayRuns:
        """Read every file once, so that a bad one raises InputError before any is published."""
        found, samples = ReplayRuns({}, {}, set(), 0), 0
        for run in runs:
            try:
                (stream,) = self.streams([run])
            except InputError as error:
                if not self._is_waveform(run):
                    raise
                cause = str(error).partition("\n")[0]
                log.warning("%s. It goes to the cutter classifier alone.", cause)
            else:
                found.traces.setdefault(run.machine, []).append(run)
                found.programs.update([stream.program] if stream.program else [])
                samples += len(stream.trace)
                if stream.trace.period_s > 1 / SLOWEST_WAVEFORM_HZ or not self._is_waveform(run):
                    continue
            self._cutting(run)
            found.waveforms.setdefault(check_name("machine", run.machine), []).append(run)
        return replace(found, samples=samples)

    def streams(self, runs: Iterable[Run]) -> Iterator[Stream]:
        return read_streams(self.settings, runs, self.mapping, self.time_unit, self.period_s)

    def takes(self, runs: Iterable[Run]) -> Iterator[Take]:
        return (self._take(run, self._cutting(run)) for run in runs)

    def _cutting(self, run: Run) -> Cutting:
        listed = {name: value for name, value in vars(cutting_of(run)).items() if value}
        return replace(self.cutting, **listed)

    def _take(self, run: Run, cutting: Cutting) -> Take:
        own = self.settings.of_machine(run.machine)
        mapping, time_unit = {**own.map, **self.mapping}, self.time_unit or own.time_unit
        tool = run.tool and check_name("tool", run.tool)
        period_s = run.period_s or self.period_s or own.period
        return read_take(run.file, cutting, mapping, time_unit, tool, period_s)

    def _is_waveform(self, run: Run) -> bool:
        try:
            return self._take(run, Cutting()).recording.rate_hz >= SLOWEST_WAVEFORM_HZ
        except InputError:
            return False
