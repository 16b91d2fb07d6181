"""The files that users bring: traces, run lists and NC programs."""

from cutwatch.traces.programs import program_digest
from cutwatch.traces.reader import read_trace
from cutwatch.traces.runs.run_list import Run, read_run_list
from cutwatch.traces.summary import SignalSummary, Summary, inspect_trace
from cutwatch.traces.writer import write_trace

__all__ = [
    "Run",
    "SignalSummary",
    "Summary",
    "inspect_trace",
    "program_digest",
    "read_run_list",
    "read_trace",
    "write_trace",
]
