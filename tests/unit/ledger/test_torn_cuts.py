import pytest

from cutwatch.clock import now
from cutwatch.method.records import Cut, CutSamples
from cutwatch.method.watcher import Watcher
from cutwatch.processors.cuts import take_cuts
from cutwatch.store import tables
from cutwatch.store.catalogue import StoredCatalogue
from cutwatch.store.database import Database
from parts import part


@pytest.mark.parametrize("dropped", [None, 0, 1])
@pytest.mark.parametrize("together", [True, False])
def test_a_cut_with_samples_missing_is_no_candidate(plant, dropped, together):
    with Database(plant.settings) as database:
        events = Watcher(StoredCatalogue(database), now).watch(part("A1", period_s=0.001))
        [cut] = [each for each in events if isinstance(each, Cut)]
        pieces = [each for each in events if isinstance(each, CutSamples) and each.cut == cut.id]
        assert len(pieces) > 3
        kept = [each for number, each in enumerate(pieces[1:-1]) if number != dropped]
        arrived = [pieces[0], *kept, pieces[-1], cut]

        for batch in [arrived] if together else [[each] for each in arrived]:
            take_cuts(database, pytest.fail, *batch)

        with database.read() as connection:
            row = connection.execute(tables.cuts.select()).one()
    whole = dropped is None
    assert (row.role == "candidate", row.awaits_limits) == (whole, whole)
