"""Writing a trace as plain CSV."""

from pathlib import Path

import polars as pl

from cutwatch.model.roles import SIGNALS
from cutwatch.model.signals import Trace
from cutwatch.traces.files import about


def write_trace(trace: Trace, path: Path) -> None:
    """Write the trace under its role names, with an empty cell for a missing value."""
    signals = {role: trace.signals[role] for role in SIGNALS if role in trace.signals}
    # Nanoseconds drop the float noise of `index * period`, and nothing else.
    frame = pl.DataFrame({"time": trace.time.round(9), **signals}, nan_to_null=True)
    with about(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            frame.write_csv(file)
