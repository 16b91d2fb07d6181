"""Writing a trace as plain CSV."""

from collections import defaultdict
from pathlib import Path

import polars as pl

from cutwatch.model.roles import SIGNALS, WORK_ROLES, channel_role
from cutwatch.model.signals import Trace
from cutwatch.traces.files import about
from cutwatch.traces.mapping.changes import stated_work


def write_trace(trace: Trace, path: Path) -> None:
    """Write the trace under its role names, with an empty cell for a missing value.

    Each channel's program, block, tool and spindle stand in every row from their change on.
    """
    signals = {role: trace.signals[role] for role in SIGNALS if role in trace.signals}
    # Nanoseconds drop the float noise of `index * period`, and nothing else.
    frame = pl.DataFrame({"time": trace.time.round(9), **signals}, nan_to_null=True)
    frame = frame.with_columns(_work_columns(trace))
    with about(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("wb") as file:
            frame.write_csv(file)


def _work_columns(trace: Trace) -> list[pl.Series]:
    cells: dict[str, dict[int, str]] = defaultdict(dict)
    for change in trace.changes:
        if change.row < len(trace):
            for base, value in stated_work(change).items():
                cells[channel_role(change.channel, base)][change.row] = str(value)
    return [
        pl.Series(role, dtype=pl.String)
        .extend_constant(None, len(trace))
        .scatter(list(cells[role]), list(cells[role].values()))
        .forward_fill()
        for role in WORK_ROLES
        if role in cells
    ]
