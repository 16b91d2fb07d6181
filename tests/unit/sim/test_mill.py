import numpy as np
import pytest

import mills
from cutwatch import sim
from cutwatch.cutter.recording import Cutting
from cutwatch.cutter.signals import spectra
from cutwatch.errors import InputError


def measured(state, cut=mills.CUT):
    current = mills.run(state, cut=cut).recording.signals["spindle_current"]
    run = spectra.measure(current[None], 6250, cut.spindle_speed, Cutting(), 0, 8)
    return run.mean.mean() - run.idle, np.abs(run.orders[:, 0]).mean(axis=0)


def test_wear_raises_the_load_and_a_chip_unbalances_the_inserts():
    (good, even), (worn, _), (_, chipped) = map(measured, mills.THREE)
    assert worn > 1.2 * good
    assert even[0] < 0.4 * even[1]
    assert chipped[0] > 0.8 * chipped[1]


def test_the_load_goes_with_the_depth():
    shallow, deep = (measured("good", sim.MillCut(380, 110, depth))[0] for depth in (1, 1.5))
    assert deep / shallow == pytest.approx(1.5, rel=0.12)


def test_a_seed_gives_one_run():
    one, same, other = (mills.run("good", seed=n).recording.signals for n in (1, 1, 2))
    assert np.array_equal(one["spindle_current"], same["spindle_current"])
    assert not np.array_equal(one["spindle_current"], other["spindle_current"])


def test_bad_arguments_are_named():
    with pytest.raises(InputError, match="must be one of good"):
        sim.build_cutter("a", "blunt")
    with pytest.raises(InputError, match="above 0"):
        mills.run("good", cut=sim.MillCut(0, 100, 1))
