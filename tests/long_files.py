"""Recordings of any length, from a few simulated parts."""

import tempfile
from functools import cache
from itertools import cycle
from pathlib import Path

import numpy as np
import polars as pl

from cutwatch import sim
from cutwatch.api import Stream, Trace, describe
from cutwatch.model.signals import Change
from cutwatch.traces import write_trace

PERIOD_S = 0.008


@cache
def whole_parts(count=9):
    job, centre = sim.random_job(1), sim.random_centre(1)
    options = sim.RecordingOptions(blocks=True)
    made = (sim.make_part(centre, job, sim.PartConditions(seed=n), options) for n in range(count))
    return [Stream("lathe", part.trace, describe(part.trace)) for part in made]


def three_long_cuts(minutes):
    """A long roll that is turned three times, at 0.2 mm/s."""
    rng, rows = np.random.default_rng(0), round(20 * minutes / PERIOD_S)
    feed = 3 - 0.2 * PERIOD_S * np.arange(rows)
    back = np.arange(feed[-1], 3, 200 * PERIOD_S)
    z = np.tile(np.concatenate([np.full(250, 3.0), feed, np.full(50, feed[-1]), back]), 3)
    cutting = np.clip(-z, 0, 1) * (np.diff(z, prepend=3) < 0)
    signals = {
        "x": np.full(len(z), 100.0),
        "z": z,
        "spindle_speed": rng.normal(120, 0.1, len(z)),
        "spindle_torque": rng.normal(2 + 24 * cutting, 0.25),
        "x_current": rng.normal(0.5 + cutting, 0.05),
        "z_current": rng.normal(0.5 + 2 * cutting, 0.05),
    }
    sequence = np.arange(len(z))
    return Trace(PERIOD_S, sequence * PERIOD_S, sequence, signals, (Change(0, tool="rough"),))


def write_repeated(path, traces, minutes):
    """The traces one after the other, again and again until the file is that long."""
    with tempfile.TemporaryDirectory() as folder:
        frames = []
        for trace in traces:
            write_trace(trace, Path(folder, "one.csv"))
            frames.append(pl.read_csv(Path(folder, "one.csv")))
    laid, rows = [], 0
    for frame in cycle(frames):
        laid.append(frame)
        if (rows := rows + len(frame)) * PERIOD_S >= 60 * minutes:
            break
    whole = pl.concat(laid, how="vertical_relaxed").with_columns(
        time=pl.int_range(pl.len()) * PERIOD_S
    )
    whole = whole.with_columns(pl.selectors.float().round(4))
    (whole.write_parquet if path.suffix == ".parquet" else whole.write_csv)(path)
