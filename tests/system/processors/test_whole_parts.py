"""A part of two turrets goes from its file, through Kafka, into the archive."""

import numpy as np
import pytest

from cutwatch.store.sql import tables
from cutwatch.store.sql.archive import cuts
from cutwatch.store.sql.database import Database
from cutwatch.traces import Run, write_trace
from parts import made_whole
from sites import eventually


@pytest.fixture(params=["simulated", "recorded"])
def run(request, tmp_path):
    if request.param == "recorded":
        return Run(request.getfixturevalue("shared_data") / "whole-parts/twin/0000.parquet", "twin")
    write_trace(made_whole().trace, tmp_path / "part.csv")
    return Run(tmp_path / "part.csv", "simulated twin")


def named(found):
    contexts = {cut.id: cut.context for cut in found}
    return {name: (each.channel, each.tool, each.spindle) for name, each in contexts.items()}


def test_each_turrets_cuts_are_archived_with_every_signal_value_for_value(running, run):
    [report] = running.plant.check([run])
    trace, own = report.stream.trace, tables.cuts.c.machine == run.machine

    running.run("replay", run.file, "--machine", run.machine, "--speed", "0")

    eventually(lambda: len(running.rows(tables.cuts, machine=run.machine)) >= len(report.cuts))
    with Database(running.settings) as database, database.read() as connection:
        archived = cuts.recordings(connection, 1000, own)
    assert named(each.cut for each in archived) == named(report.cuts)
    tools = {(change.channel, change.tool) for change in trace.changes if change.tool}
    assert {(each.cut.context.channel, each.cut.context.tool) for each in archived} == tools
    assert {row.channel for row in running.rows(tables.cuts, machine=run.machine)} == {1, 2}
    for each in archived:
        cut, sequence = each.cut, each.rows["sequence"]
        assert set(range(cut.start_sequence, cut.end_sequence + 1)) <= set(sequence.tolist())
        for role, values in trace.signals.items():
            sent = values[np.searchsorted(trace.sequence, sequence)].astype(np.float32)
            np.testing.assert_array_equal(each.rows[role], sent, err_msg=role)
