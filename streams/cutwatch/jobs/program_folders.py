"""Plan the NC programs in the adapters' folders, so that monitors know them before they run."""

import multiprocessing
import threading
from collections.abc import Iterable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from cutwatch.errors import InputError
from cutwatch.jobs.programs import announce
from cutwatch.method.records import Program
from cutwatch.settings import Settings
from cutwatch.traces.plans import to_program
from cutwatch.traces.programs import load_plan, program_digest

SCAN_S = 2.0


def follow_folders(
    settings: Settings, redis: str | None, folders: Iterable[Path], stop: threading.Event
) -> None:
    """Until stopped, announce each file that is new or has changed."""
    folders = set(folders)
    announced: dict[Path, tuple[int, int]] = {}
    while True:
        versions = {path: version for folder in folders for path, version in _listing(folder)}
        if changed := [path for path in versions if versions[path] != announced.get(path)]:
            # In a process of its own: a long program would hold up this one's samples for seconds.
            with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                plans = [plan for plan in pool.map(_plan, changed) if plan]
            if announce(settings, redis, plans):
                announced = versions
        if stop.wait(SCAN_S):
            return


def _listing(folder: Path) -> list[tuple[Path, tuple[int, int]]]:
    try:
        found = [(path, path.stat()) for path in folder.iterdir() if path.is_file()]
    except OSError:
        # The adapter reports a folder that cannot be read, when it needs a program from it.
        return []
    return [(path, (status.st_mtime_ns, status.st_size)) for path, status in found]


def _plan(path: Path) -> Program | None:
    """None for a file that is no program, as such folders also hold notes and drawings."""
    try:
        return to_program(load_plan(path), program_digest(path))
    except InputError:
        return None
