import numpy as np
import pytest

from cutwatch.detection.engine import Engine
from cutwatch.model.cut import Cut
from cutwatch.model.samples import CutSamples
from cutwatch.processors.agents.cuts import take_cuts
from cutwatch.processors.agents.torn_cuts import MOST_LACKING
from cutwatch.store.sql import tables
from cutwatch.store.sql.archive.catalogue import StoredCatalogue
from cutwatch.store.sql.database import Database
from cutwatch.telemetry.clock import now
from parts import part, with_signals


@pytest.fixture
def database(plant):
    with Database(plant.settings) as database:
        yield database


def cut_and_pieces(database, stream):
    events = Engine(StoredCatalogue(database), now).watch(stream)
    [cut] = [each for each in events if isinstance(each, Cut) and each.signature]
    return cut, [each for each in events if isinstance(each, CutSamples) and each.cut == cut.id]


def awaits_limits(database, arrived, together):
    for batch in [arrived] if together else [[each] for each in arrived]:
        take_cuts(database, pytest.fail, *batch)
    with database.read() as connection:
        row = connection.execute(tables.cuts.select()).one()
    assert row.awaits_limits or row.role is None
    return row.awaits_limits


@pytest.mark.parametrize("dropped", [(), (0, 1), (2,)])
@pytest.mark.parametrize("together", [True, False])
def test_a_cut_with_samples_missing_is_no_candidate(database, dropped, together):
    cut, pieces = cut_and_pieces(database, part("A1", period_s=0.001))
    kept = [each for number, each in enumerate(pieces) if number not in dropped]

    assert awaits_limits(database, [*kept, cut], together) == (not dropped)


@pytest.mark.parametrize("dropped", [0, 1])
@pytest.mark.parametrize("together", [True, False])
def test_a_cut_signal_that_comes_on_late_tears_nothing(database, dropped, together):
    stream = part("A1", period_s=0.001)
    whole, _ = cut_and_pieces(database, stream)
    signal = (np.arange(len(stream.trace)) > whole.start_sequence + 900).astype(float)
    cut, pieces = cut_and_pieces(database, with_signals(stream, cut_signal=signal))
    assert pieces[0].first_sequence - cut.start_sequence > MOST_LACKING
    assert cut.disturbance is None

    assert awaits_limits(database, [*pieces[dropped:], cut], together) == (not dropped)
