import numpy as np
import pytest
from scipy.signal import firwin, freqz

import mills
from cutwatch.cutter.classifiers import paper
from cutwatch.cutter.methods import NETWORKS
from cutwatch.cutter.model import classify, from_text, to_text
from cutwatch.cutter.training.paper import train_paper


def test_the_filter_is_an_order_30_kaiser_band_pass():
    taps = paper.filter_taps()
    expected = firwin(31, paper.PASS_BAND, window=("kaiser", 3.4), pass_zero=False, fs=1)
    assert taps == pytest.approx(expected)
    teeth, switching = np.abs(freqz(taps, worN=[15, 1750], fs=6250)[1])
    assert teeth == pytest.approx(1, abs=0.05)
    assert switching < 0.01


def test_1024_points_become_32_and_the_whole_transform_gives_them_back():
    windows = np.random.default_rng(0).normal(size=(3, 1024))
    coefficients = paper.transform(windows)
    assert coefficients[0].shape == (3, 32)
    assert paper.inverse(coefficients) == pytest.approx(windows)


def test_the_32_points_alone_keep_the_teeth_and_lose_the_noise():
    teeth = np.sin(2 * np.pi * 2 * np.arange(1024) / 1024)
    points, *details = paper.transform(teeth + np.random.default_rng(0).normal(0, 0.5, 1024))
    assert np.std(paper.inverse([points, *map(np.zeros_like, details)]) - teeth) < 0.15


@pytest.mark.parametrize("network", NETWORKS)
def test_each_network_learns_its_own_runs_and_survives_storage(network):
    runs = [mills.run(state, seed=n, seconds=2) for state in ("good", "very_worn") for n in (0, 1)]
    model = from_text(to_text(train_paper(runs, network)))
    assert [classify(model, run.recording).state for run in runs] == [run.state for run in runs]
    if network == "mlp-8-12":
        assert [layer.shape for layer in model.learner.weights] == [(35, 8), (8, 12), (12, 1)]
