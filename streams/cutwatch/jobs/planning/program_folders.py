"""Plan the NC programs in the adapters' folders, so that monitors know them before they run."""

import multiprocessing
import threading
from collections.abc import Iterable
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

from cutwatch.errors import InputError
from cutwatch.jobs.planning.programs import announce
from cutwatch.model.program import Program
from cutwatch.settings import Settings
from cutwatch.traces.plans import program_of
from cutwatch.traces.programs import ProgramFile, Stamp, stamp_of

SCAN_S = 1.0


def follow_folders(
    settings: Settings,
    redis: str | None,
    folders: Iterable[Path],
    stop: threading.Event,
    *,
    in_this_process: bool = False,
) -> None:
    """Until stopped, announce each file that is new or has changed, or whose subprogram has."""
    folders = set(folders)
    announced: dict[Path, Stamp] = {}
    sought: dict[Path, set[str]] = {}
    while True:
        stamps = {path: stamp for folder in folders for path, stamp in _listing(folder)}
        changed = {path for path, _ in stamps.items() ^ announced.items()}
        names = {path.name.casefold() for path in changed}
        if due := [path for path in stamps if path in changed or names & sought[path]]:
            with _planner(in_this_process) as pool:
                plans, wanted = zip(*pool.map(_plan, due), strict=True)
            sought.update(zip(due, wanted, strict=True))
            if announce(settings, redis, filter(None, plans)):
                announced = stamps
        if stop.wait(SCAN_S):
            return


def _planner(in_this_process: bool) -> Executor:
    """A separate process if allowed, as planning a long program would hold up samples here."""
    if in_this_process:
        return ThreadPoolExecutor(1)
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


def _listing(folder: Path) -> list[tuple[Path, Stamp]]:
    try:
        return [(path, stamp_of(path)) for path in folder.iterdir() if path.is_file()]
    except OSError:
        # The adapter reports a folder that cannot be read, when it needs a program from it.
        return []


def _plan(path: Path) -> tuple[Program | None, set[str]]:
    """None for a file that is no program, as such folders also hold notes and drawings."""
    file = ProgramFile(path)
    try:
        return program_of(file) if file.is_program else None, file.sought
    except InputError:
        return None, file.sought
