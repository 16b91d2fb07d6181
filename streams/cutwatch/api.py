"""cutwatch from Python: `Plant` for files and stored data, and `Live...` to feed a running one.

plant = Plant("my-plant")
plant.learn(Run(path, "lathe-1") for path in good_traces)
for report in plant.check([Run(Path("today.csv"), "lathe-1")]):
    print(report.verdict, report.alarms)
"""

from collections.abc import Generator, Iterator
from datetime import UTC, datetime

from cutwatch.adapters.live_machine import LiveMachine
from cutwatch.adapters.waveforms.live import LiveWaveform
from cutwatch.errors import CutwatchError, InputError, ServerError
from cutwatch.jobs.check import Report
from cutwatch.jobs.planning.coverage import CoveredCut
from cutwatch.jobs.plant import Learned, OfflinePlant, Recordings
from cutwatch.jobs.recompute.limits import prove_upgraded
from cutwatch.lab.paper.options import PaperOptions
from cutwatch.model.alarm import Alarm
from cutwatch.model.cut import Cut
from cutwatch.model.machine import Calibration
from cutwatch.model.recording import Stream, describe
from cutwatch.model.signals import Trace
from cutwatch.processors.backtest import backtest
from cutwatch.store.sql.archive.operations import Operation
from cutwatch.store.sql.database import Database
from cutwatch.store.sql.scratch import scratch_copy
from cutwatch.store.sql.tools import tool_health
from cutwatch.store.sql.tools.tool_health import ToolHealth
from cutwatch.telemetry import clock
from cutwatch.traces import Run, read_run_list

__all__ = [
    "Alarm",
    "Calibration",
    "CoveredCut",
    "Cut",
    "CutwatchError",
    "InputError",
    "Learned",
    "LiveMachine",
    "LiveWaveform",
    "Operation",
    "PaperOptions",
    "Plant",
    "Report",
    "Run",
    "ServerError",
    "Stream",
    "ToolHealth",
    "Trace",
    "describe",
    "read_run_list",
]


class Plant(OfflinePlant):
    """A plant's machines, references and tools. Bad input raises InputError, and stores nothing."""

    def check(
        self, runs: Recordings, *, curves: bool = False, paper: PaperOptions | None = None
    ) -> Iterator[Report]:
        """Judge runs one by one, as the live monitor or else the `paper` would. Stores nothing."""
        if not paper:
            yield from super().check(runs, curves=curves)
            return
        # Imported here: SciPy's filters are slow to load.
        from cutwatch.lab.paper.check import PaperCheck

        with Database(self.settings, create=False) as database:
            prove_upgraded(database)
            yield from PaperCheck(database).check(self.streams(runs), paper, curves)

    def backtest(self, runs: Recordings) -> Generator[Report, None, None]:
        """Run recordings in order as production, on a scratch copy of the plant. Stores nothing."""
        runs = list(runs)
        with scratch_copy(self.settings, {run.machine for run in runs}) as database:
            yield from backtest(database, self.streams(runs), self.settings.reactions)

    def tools(self, machine: str | None = None) -> list[ToolHealth]:
        """Each tool's wear trend and cutter state, as `cutwatch tools --json` prints them."""
        with Database(self.settings, create=False) as database, database.read() as connection:
            return tool_health.tool_health(connection, clock.now(), machine)

    def record_tool_change(
        self, machine: str, tool: str | None = None, *, time: datetime | None = None
    ) -> None:
        """Say that a tool was replaced, or all of the machine's: now, or at an earlier `time`."""
        now = clock.now()
        if time and time.astimezone(UTC) > now:
            raise InputError(f"a tool change at {time} lies in the future")
        with Database(self.settings, create=False) as database, database.write() as connection:
            tool_health.replace_tool(connection, machine, tool, time or now)

    def load_history(self, operation: str, limit: int = 500) -> list[float]:
        """The mean loads of an operation's latest cuts, oldest first, across changes of tool."""
        with Database(self.settings, create=False) as database, database.read() as connection:
            return tool_health.load_history(connection, operation, limit)
