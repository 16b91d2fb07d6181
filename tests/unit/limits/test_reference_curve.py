import numpy as np
import pytest

from cutwatch.limits.reference_curve import (
    CutTicks,
    build_reference_curve,
    level_of,
    resolution_of,
    rows_of,
    shifted_bounds,
)
from cutwatch.model.ticks import LOG, window_ticks
from kernels import SPINDLE, TICK_S


def reference(level=1.0, noise=0.0, seed=0, chip=0.3, ticks=640):
    """16 ticks a millimetre, of which the first 5 mm are air and the rest take 10 Nm."""
    log = np.zeros(ticks, LOG)
    log["path"], log["chip"], log["ticks"] = np.arange(ticks) / 16, chip, window_ticks(TICK_S)
    log["load"] = 10 * level * (log["path"] >= 5) + np.random.default_rng(seed).normal(
        0, noise, ticks
    )
    return CutTicks(log, air_load=3.0)


def curve_of(references, **options):
    usual = {"period_s": TICK_S, "by_path": True, "noise": SPINDLE.noise}
    return build_reference_curve(references, **usual | options)


def test_a_curve_has_the_mean_load_at_every_second_tick_and_the_spread_of_the_levels():
    curve = curve_of([reference(level) for level in (0.9, 1.0, 1.1)])

    assert rows_of(curve)["mean"].tolist() == pytest.approx([0.0] * 40 + [10.0] * 280)
    assert (curve.step, curve.tolerance, curve.references) == (0.125, 2 + 1 / 16, 3)
    assert (curve.length, curve.air_length, curve.air_load) == (40 - 1 / 16, 3 - 1 / 16, 3.0)
    assert curve.level_spread == pytest.approx(0.1)
    assert rows_of(curve)["variance"].max() == pytest.approx(0.0, abs=1e-9)


def test_white_noise_has_a_quarter_of_the_variance_in_a_window_four_times_as_long():
    curve = curve_of([reference(noise=0.2, seed=seed) for seed in range(9)])

    variances = np.median(rows_of(curve)["variance"], axis=0)

    # Each step takes the widest spread within the blank's tolerance, so they read a little high.
    assert variances[:3] / 0.2**2 == pytest.approx(1.3 * np.array([1, 1 / 4, 1 / 16]), rel=0.25)


@pytest.mark.parametrize(("robust", "mean"), [(False, 14.0), (True, 10.0)])
def test_an_outlier_bends_the_mean_and_not_a_robust_curve(robust, mean):
    curve = curve_of([*[reference()] * 4, reference(3.0)], robust=robust)

    assert rows_of(curve)["mean"][-1] == pytest.approx(mean)


def test_a_reference_at_another_feed_is_brought_to_the_others_by_the_chip_law():
    curve = curve_of([reference(), reference(), reference(1.5**0.8, chip=0.45)])

    assert (rows_of(curve)["mean"][-1], curve.level_spread) == pytest.approx((10.0, 0.0), abs=1e-5)


def test_one_long_reference_does_not_lengthen_the_curve():
    assert len(rows_of(curve_of([reference(), reference(), reference(ticks=900)]))) == 320


def test_a_coarse_meters_step_is_the_least_spread():
    assert [resolution_of(np.array(x)) for x in ([4, 4, 6, 6, 4, 8], [4, 5, 7, 6, 3])] == [2, 0]
    assert rows_of(curve_of([reference()] * 3, resolution=6.0))["variance"].min() == 3.0


def test_an_edge_may_lie_a_step_off_with_some_overshoot_and_a_slope_may_not():
    low, high = shifted_bounds(np.array([0.0, 0, 0, 10, 10, 10]), 1)

    assert (low.tolist(), high.tolist()) == ([0, 0, 0, -1.5, 10, 10], [0, 0, 12.5, 10, 10, 10])
    np.testing.assert_allclose(shifted_bounds(np.arange(9.0), 2), [np.arange(9.0)] * 2)


def test_a_level_is_fitted_only_as_far_as_the_cut_went():
    assert level_of(np.array([3.0, 6.0, np.nan]), np.array([2.0, 4.0, 9.0])) == 1.5
