"""Jobs, edges and changes for the console's benchmark, copied from one simulated whole part."""

from datetime import timedelta
from itertools import cycle, islice

import sqlalchemy as sa

from archives import watch_and_archive
from cutwatch.store.sql import tables
from edge_lives import wear_edges
from pins import pin, taught_pins

MACHINE = "job-lathe"
EDGES_A_MACHINE = 8
# The job that is looked at has made one in so many of the archive's cuts; and one change is
# recorded for so many cuts.
JOB_SHARE, CHANGING = 20, 100


def add_jobs(plant, database, machines, size, end):
    """Each of the `machines`, which exist, gets a job and worn edges. Returns the addresses."""
    plant.learn(taught_pins(machine=MACHINE))
    watch_and_archive(plant, pin(machine=MACHINE)[0])
    wear_edges(database, 15, 20, 15, machine="worn-lathe")
    with database.write() as connection:

        def rows(table, **equal):
            return connection.execute(sa.select(table).filter_by(**equal)).mappings().all()

        def add(table, copies):
            while batch := list(islice(copies, 10_000)):
                connection.execute(sa.insert(table), batch)

        operations = rows(tables.operations, machine=MACHINE)
        made = rows(tables.cuts, machine=MACHINE, taught=False)
        [edge] = rows(tables.edges, machine="worn-lathe")
        bare = {"limit_version": None, "scope": "copied"}
        add(
            tables.operations,
            (
                {**x, **bare, "id": f"{m}{x['id']}", "machine": m}
                for m in machines
                for x in operations
            ),
        )
        add(
            tables.edges,
            (
                {**edge, "machine": machine, "tool": f"T{n}", "left_s": edge["left_s"] * n}
                for machine in machines
                for n in range(EDGES_A_MACHINE)
            ),
        )
        add(
            tables.cuts,
            (
                {**cut, "id": f"job{n}", "time": end - timedelta(seconds=60 + 3 * n)}
                for n, cut in zip(range(size // JOB_SHARE), cycle(made))
            ),
        )
        change = {"time": made[0]["time"], "kind": "excluded", "details": {}, "who": "ana"}
        changed = islice(cycle([MACHINE, *machines[:9]]), size // CHANGING)
        add(tables.changes, ({**change, "machine": machine} for machine in changed))
    job = f"/job?machine={MACHINE}"
    return {
        "jobs page": "/jobs",
        "job page": job,
        "job page, an operation opened": f"{job}&operation={operations[0]['id']}",
        "tools page": "/tools",
        "tools page, one machine": f"/tools?machine={machines[500]}",
        "housekeeping page": f"/housekeeping?machine={MACHINE}",
    }
