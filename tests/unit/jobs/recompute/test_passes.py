from cutwatch.jobs.recompute import gains, passes
from cutwatch.store.sql.database import Database


def test_late_cuts_are_judged_only_once_the_gains_are_fitted(plant, monkeypatch):
    done = []
    monkeypatch.setattr(passes, "judge_late", lambda _: done.append("judged") or [])
    fit = gains.update_gains
    monkeypatch.setattr(gains, "update_gains", lambda x: done.append("fitted") or fit(x))
    monkeypatch.setattr(gains, "TIME_SHARE", 1e-9)
    with Database(plant.settings) as database:
        paced = gains.PacedGains(database, is_outdated=True)
        passes.recompute(database, gains=paced)
        passes.recompute(database, gains=paced)
        assert done == ["fitted", "judged", "judged"]

        paced.is_outdated = True
        passes.recompute(database, gains=paced)

    assert done == ["fitted", "judged", "judged"]
