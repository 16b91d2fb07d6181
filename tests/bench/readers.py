"""Each reader on a simulated cut of a usual size and ten times that.

python tests/bench/readers.py [ROWS]

Times are CPU time, the least of several runs. Memory is the rise of a fresh process's peak.
"""

import json
import multiprocessing
import re
import sys
import tempfile
import time
from pathlib import Path

import common  # noqa: F401
import numpy as np
import polars as pl

from cutwatch.traces import read_trace
from unit.traces import exports

UNUSED_COLUMNS = 40


def least_cpu_s(*works, budget_s=1.5):
    """The works take turns, so that a busy moment hits them alike."""
    times, start = [], time.monotonic()
    while not times or time.monotonic() - start < budget_s:
        marks = [time.process_time()]
        for work in works:
            work()
            marks.append(time.process_time())
        times.append(np.diff(marks))
    return np.min(times, axis=0)


def _peak_mib():
    return int(re.search(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1024


def _rise_mib(small, path):
    read_trace(small)
    before = _peak_mib()
    read_trace(path)
    return _peak_mib() - before


def wide_edge(signals):
    """With signals that no role needs, as real recordings have."""
    document = exports.edge_document(signals)
    listed = document["Header"]["SignalListHFData"]
    listed += [{"Address": f"CONT_DEV|{n}"} for n in range(UNUSED_COLUMNS)]
    for item in document["Payload"]:
        item["HFData"] = [row + [0.25] * UNUSED_COLUMNS for row in item["HFData"]]
    return json.dumps(document)


def main(rows):
    exports.WRITERS[f"sinumerik-edge, {UNUSED_COLUMNS} unused"] = wide_edge
    print(f"| Format | MB | {rows:,} rows | {10 * rows:,} rows | Growth | Memory, larger file |")
    print("|---|---|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "Devices.xml").write_text(exports.DEVICES)
        paths = [Path(folder, name) for name in ("small", "usual", "large")]
        against_polars = []
        for format in exports.WRITERS:
            for path, count in zip(paths, (60, rows, 10 * rows), strict=True):
                path.write_bytes(exports.content(format, exports.cut(count)))
            usual, large = (
                least_cpu_s(lambda path=path: read_trace(path))[0] for path in paths[1:]
            )
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                rise = pool.apply(_rise_mib, (paths[0], paths[2]))
            print(
                f"| {format} | {paths[2].stat().st_size / 1e6:.0f} | {usual * 1e3:.0f} ms "
                f"| {large * 1e3:.0f} ms | {large / usual:.1f} | {rise:.0f} MiB |",
                flush=True,
            )
            for path in paths[1:] if format == "csv" else ():
                ours, bare = least_cpu_s(
                    lambda p=path: read_trace(p), lambda p=path: pl.read_csv(p)
                )
                against_polars.append(ours / bare)
    print("\nCSV against polars.read_csv: " + " and ".join(f"{r:.2f}" for r in against_polars))
    return int(max(against_polars) > 2)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 50_000))
