"""Where the rules of tool life warn on real turning tools, each with no life seen before.

python tests/bench/tool_life.py
"""

from datetime import UTC, datetime, timedelta

import polars as pl
from common import DATA

from cutwatch.tools.cycles import follow_cycle
from cutwatch.tools.edge_cut import DriveLoad, EdgeCut

THRUSTS = {"Z motor's torque, with its friction": "TV2.Z_MEAN", "Feed force": "F_f_MEAN"}
START = datetime(2026, 1, 1, tzinfo=UTC)


def outcome(rows, thrust):
    """Each one-second record is taken as a cut."""
    edges, warned, changes = {}, "", set()
    for number, row in enumerate(rows.iter_rows(named=True)):
        loads = tuple(
            DriveLoad(force=force, signal=column, load=abs(row[column]), error=0.02)
            for force, column in (("torque", "TV2.S_MEAN"), ("thrust", thrust))
        )
        where = {"operation": "turning", "channel": 1, "tool": "T", "length": 1.0}
        cut = EdgeCut(cut=str(number), time=START + timedelta(seconds=number), loads=loads, **where)
        edges = follow_cycle(edges, [cut])
        changes.add(edges[cut.pocket].since)
        if edges[cut.pocket].overdue and not warned:
            warned = f"{row['Vb'] / 1e3:.2f}"
    return (warned or "-") + (f", {len(changes) - 1} false change(s)" if len(changes) > 1 else "")


if __name__ == "__main__":
    path = DATA / "turning-wear" / "Dataset_Machine_tool_wear.csv"
    tools = pl.read_csv(path, infer_schema_length=None).partition_by("tool")
    print(f"| Tool | Flank wear at its end, mm | {' | '.join(THRUSTS)} |\n|---|---|---|---|")
    for rows in sorted(tools, key=lambda rows: -rows["Vb"].max()):
        said = " | ".join(outcome(rows, column) for column in THRUSTS.values())
        print(f"| {rows['tool'][0]} | {rows['Vb'].max() / 1e3:.2f} | {said} |")
