"""Which of the runs that a user names are parts of one recording."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from cutwatch.traces.formats.edge.table import chain_of
from cutwatch.traces.runs.run_list import Run


def first_parts(runs: Sequence[Run]) -> list[int]:
    """For each run, the index of the first that names its Edge chain; its own if it is in none."""
    known: dict[tuple[Path, str], int] = {}
    firsts = []
    for index, run in enumerate(runs):
        file = run.file.absolute()
        # A file that cannot be read gets its error later, when it is read as a trace.
        with suppress(OSError):
            if (file, run.machine) not in known and file.is_file():
                others = set(chain_of(file)[0]) - {file}
                known |= {(other, run.machine): index for other in others}
        firsts.append(known.get((file, run.machine), index))
    return firsts
