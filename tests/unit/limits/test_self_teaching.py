import numpy as np

from cutwatch import sim
from cutwatch.model.reasons import Why, code_of
from cutwatch.processors.backtest import backtest
from cutwatch.store.sql.archive import operations
from cutwatch.store.sql.database import Database
from parts import parameterisation, part
from pins import only, pin, tool_of


def produce(plant, streams):
    """The last part's cuts, and the operations by then."""
    with Database(plant.settings) as database:
        *_, last = backtest(database, streams)
        with database.read() as connection:
            return last.cuts, operations.select(connection)


def test_heavy_light_and_scattering_cuts_all_have_limits_within_15_parts(plant):
    job = only("ROUGH", tool_of("DRILL", last=True))
    stock_mm = np.random.default_rng(0).uniform(-0.4, 0.4, 15)
    blanks = (sim.BlankErrors(face_mm=each) for each in stock_mm.tolist())

    cuts, known = produce(plant, (pin(n, job, blank=each)[0] for n, each in enumerate(blanks)))

    assert {each.state for each in known} == {"provisional"}
    assert len({cut.operation for cut in cuts} - {None}) == len(cuts) == len(known)


def test_an_operation_that_cannot_finish_says_why_and_so_do_its_cuts(plant):
    [cut], [operation] = produce(plant, (part("A1", "hold", seed) for seed in range(16)))

    assert cut.reason == operation.why_learning
    assert operation.why_learning.endswith("cannot be references, as the feed was held")


def test_a_dry_run_teaches_nothing(plant):
    plant.calibrate([parameterisation("A1")])

    [cut], [operation] = produce(plant, (part("A1", "missing", seed) for seed in range(16)))

    assert (operation.candidates, code_of(cut.why_not_ok)) == (0, Why.LEARNING_UNLOADED)


def test_what_a_dry_run_taught_an_uncalibrated_lathe_is_given_up_for_real_cuts(plant):
    produce(plant, (part("A1", "missing", seed) for seed in range(12)))
    plant.calibrate([parameterisation("A1")])

    [cut], _ = produce(plant, (part("A1", "ok", seed) for seed in range(20, 32)))

    assert cut.verdict == "ok"
