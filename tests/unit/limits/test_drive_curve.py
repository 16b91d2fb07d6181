"""References of 40 mm, whose Z axis has 2 A of friction and, from 5 mm on, 1 A of thrust."""

import numpy as np
import pytest

from cutwatch.limits.drive_curve import (
    STEP_WINDOWS,
    Passage,
    build_drive_curves,
    loads_along,
    loads_of,
)
from cutwatch.limits.envelope_table import THRUST_EXPONENT
from cutwatch.model.ticks import LOG
from kernels import TICK_S

Z = 3
ROWS, STEP_MM, FRICTION_A, NOISE_A = 80, 0.5, 2.0, 0.05
PATH = np.arange(1000) * 0.04


def passage(seed, thrust=1.0, *, warmth=0.0, feed=1.0, read=PATH >= 0, noise=NOISE_A):
    ticks = np.zeros(len(PATH), LOG)
    load = warmth * FRICTION_A + (PATH >= 5) * thrust * feed**THRUST_EXPONENT
    load += np.random.default_rng(seed).normal(0, noise, len(PATH))
    ticks["drive_load"][:, Z] = np.where(read, load, 99.0)
    ticks["drive_friction"][:, Z], ticks["usable"][:, Z] = FRICTION_A, read
    return Passage(ticks, (PATH / STEP_MM).astype(np.intp), np.full(len(PATH), feed))


def curves_of(passages):
    return build_drive_curves(
        list(passages), {Z: ("z_current", NOISE_A)}, ROWS, STEP_MM, TICK_S, {}
    )


def test_the_curve_is_the_thrust_whatever_each_references_warmth_and_override():
    warmths, feeds = np.linspace(0.0, 0.4, 9), np.linspace(0.5, 1.2, 9)

    [curve] = curves_of(passage(n, warmth=warmths[n], feed=feeds[n]) for n in range(9))

    assert loads_of(curve) == pytest.approx(np.repeat([0.0, 1.0], [10, 70]), abs=0.02)
    assert (curve.signal, curve.air_length, curve.friction) == ("z_current", 5.0, FRICTION_A)
    assert (curve.friction_share, curve.level_spread) == pytest.approx((0.2, 0.02), abs=0.005)


def test_references_that_differ_in_level_have_a_spread_and_no_more_noise():
    levels = np.linspace(0.7, 1.3, 9)

    [curve] = curves_of(passage(*each) for each in enumerate(levels))

    assert curve.level_spread == pytest.approx(levels.std(), rel=0.05)
    # A block is three ticks, and a curve of nine references hides some of their noise.
    white = NOISE_A / np.sqrt(3 * np.array(STEP_WINDOWS)) * (10 / 8) ** 0.5
    assert curve.noise == pytest.approx(white, rel=0.15)


def test_a_stretch_that_could_not_be_read_has_no_load():
    [curve] = curves_of(passage(seed, read=(PATH < 20) | (PATH >= 25)) for seed in range(9))

    assert np.flatnonzero(np.isnan(loads_of(curve))).tolist() == list(range(40, 50))
    assert np.nanmax(loads_of(curve)) < 1.02


@pytest.mark.parametrize(
    "options",
    [
        pytest.param({"thrust": 0.0}, id="no thrust"),
        pytest.param({"thrust": 0.1}, id="a twentieth of its friction"),
        pytest.param({"noise": 1.5}, id="lost in noise"),
        pytest.param({"read": PATH < 8}, id="read for a fifth of the path"),
        pytest.param({"read": PATH < 0}, id="never read"),
    ],
)
def test_a_drive_that_cannot_see_the_cut_has_no_curve(options):
    assert curves_of(passage(seed, **options) for seed in range(9)) == ()


def test_one_cuts_own_load_is_free_of_its_warmth_and_the_curves_where_it_was_not_read():
    [curve] = curves_of(map(passage, range(9)))
    odd = passage(9, 2.0, warmth=0.3, read=PATH < 30)

    loads = np.frombuffer(loads_along(curve, odd, STEP_MM), "<f4")

    assert loads == pytest.approx(np.repeat([0.0, 2.0, 1.0], [10, 50, 20]), abs=0.04)
    assert loads_along(curve, passage(9, read=PATH < 0), STEP_MM) == curve.loads


def test_a_move_of_one_row_has_no_curve():
    assert build_drive_curves([], {Z: ("z_load", NOISE_A)}, 1, STEP_MM, TICK_S, {Z: 1.0}) == ()
