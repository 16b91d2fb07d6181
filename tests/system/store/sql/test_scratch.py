import sqlalchemy as sa

from cutwatch.processors.backtest import backtest
from cutwatch.store.sql import scratch, tables
from cutwatch.store.sql.database import Database
from parts import good_parts


def counts(database):
    with database.read() as connection:
        machines = connection.scalars(sa.select(tables.cuts.c.machine)).all()
        recorded = connection.scalars(sa.select(tables.cut_samples.c.cut).distinct()).all()
        limits = connection.scalars(sa.select(tables.limit_versions.c.operation)).all()
    return machines, len(recorded), len(limits)


def test_only_what_production_needs_is_copied_and_kept(site, monkeypatch):
    site.plant.learn(good_parts("A1") + good_parts("A2"))
    with Database(site.settings) as database:
        assert len(list(backtest(database, good_parts("A1", 6, first=20)))) == 6
    monkeypatch.setattr(scratch, "RECENT_CUTS", 4)
    monkeypatch.setattr(scratch, "RECENT_RECORDINGS", 2)
    with scratch.scratch_copy(site.settings, ["A1"]) as copy:
        assert counts(copy) == (["A1"] * (9 + 4), 9 + 2, 2)
        reports = backtest(copy, good_parts("A1", 3, first=40))
        assert [each.verdict for each in reports] == ["ok"] * 3
        with copy.write() as connection:
            scratch.drop_old_samples(connection, "A1")
        assert counts(copy)[1] < 9 + 2 + 3
    assert len(site.rows(tables.cuts)) == 9 + 9 + 6
