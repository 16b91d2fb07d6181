"""How `check` and `recompute` grow with their input."""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import sqlalchemy as sa
from common import JOB

from cutwatch.api import Plant
from cutwatch.store.sql import tables
from cutwatch.store.sql.database import Database
from parts import good_parts, parameterisation, part, save


def check_speed(folder, count):
    """How many times as fast as real time one call judges this many traces, start-up included."""
    plant = Plant(folder / "home")
    plant.calibrate(parameterisation(name) for name in ("A1", "B"))
    plant.learn(save(folder, good_parts("A1", job=JOB), JOB)[0])
    streams = [part("B", "slow", 100 + seed, JOB) for seed in range(count)]
    command = [sys.executable, "-m", "cutwatch", "check", "--json", "--home", folder / "home"]
    command += ["--list", save(folder, streams, JOB)[1]]
    began = time.perf_counter()
    done = subprocess.run(command, capture_output=True, check=False)
    seconds = time.perf_counter() - began
    assert done.stdout.count(b"\n") == count, done.stderr
    recorded = sum(stream.trace.time[-1] for stream in streams)
    return {
        "traces": count,
        "recorded_s": round(recorded),
        "check_s": round(seconds, 2),
        "times_real_time": round(recorded / seconds),
    }


def recompute_cost(folder, count):
    """CPU for rebuilding this many operations of nine references, then for an idle pass."""
    plant = Plant(folder / "home")
    plant.calibrate([parameterisation("A1")])
    plant.learn(good_parts("A1"))
    with Database(plant.settings) as database, database.write() as connection:
        [operation], cuts, samples = (
            [dict(row) for row in connection.execute(sa.select(table)).mappings()]
            for table in (tables.operations, tables.cuts, tables.cut_samples)
        )
        for number in range(count):
            name = f"copy{number}"
            connection.execute(
                sa.insert(tables.operations), operation | {"id": name, "scope": name, "stale": True}
            )
            copies = [
                cut
                | {
                    "id": name + cut["id"],
                    "operation": name,
                    "record": cut["record"] | {"id": name + cut["id"]},
                }
                for cut in cuts
            ]
            connection.execute(sa.insert(tables.cuts), copies)
            connection.execute(
                sa.insert(tables.cut_samples), [row | {"cut": name + row["cut"]} for row in samples]
            )
    began = time.process_time()
    assert len(plant.recompute().operations) == count
    middle = time.process_time()
    assert not plant.recompute().operations
    idle = time.process_time() - middle
    return {
        "operations": count,
        "ms_each": round((middle - began) / count * 1000, 1),
        "unchanged_ms": round(idle * 1000),
    }


if __name__ == "__main__":
    for measure, size in (
        (check_speed, 1),
        (check_speed, 500),
        (recompute_cost, 200),
        (recompute_cost, 2000),
    ):
        with tempfile.TemporaryDirectory() as scratch:
            print(json.dumps(measure(Path(scratch), size)), flush=True)
