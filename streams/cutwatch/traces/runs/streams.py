"""Runs, as users name them, read into the streams that the method takes."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path

from cutwatch.errors import InputError
from cutwatch.model.names import check_name
from cutwatch.model.recording import Stream, describe
from cutwatch.settings import Settings
from cutwatch.traces.plans import read_program
from cutwatch.traces.reader import read_trace, with_x_as_radius
from cutwatch.traces.runs.run_list import Run


def read_streams(
    settings: Settings,
    runs: Iterable[Run | Stream],
    mapping: Mapping[str, str],
    time_unit: str | None,
    period_s: float | None = None,
) -> Iterator[Stream]:
    """Read one file at a time. The arguments override the machine's settings, and a run them."""
    plan_of = cache(read_program)
    for run in runs:
        if isinstance(run, Stream):
            yield run
            continue
        name = run.name or str(run.file)
        own = settings.of_machine(run.machine)
        trace = read_trace(
            Path(run.file),
            {**own.map, **mapping},
            time_unit=time_unit or own.time_unit,
            period_s=run.period_s or period_s or own.period,
        )
        if own.x_is_diameter:
            trace = with_x_as_radius(trace)
        program = Path(run.program) if run.program else None
        planned = plan_of(program) if program else None
        try:
            context = describe(
                trace,
                program=program.name if program else None,
                program_digest=planned.digest if planned else None,
                tool=run.tool,
                material=run.material,
            )
            stream = Stream(check_name("machine", run.machine), trace, context, name, planned)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        yield stream
