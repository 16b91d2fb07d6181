from dataclasses import replace
from math import hypot

import numpy as np
import pytest

from cutwatch.limits.envelope import Source, build_envelope
from cutwatch.limits.envelope_table import HIGH, LOW, MARGIN, MARGINS, MEAN
from cutwatch.limits.reference_curve import rows_of
from cutwatch.model.limits import Proof
from kernels import SPINDLE, TICK_S, step_curve

SIGMAS = np.array([5.0, 4.5, 4.2, 4.2])


def envelope_of(*sources, noise=SPINDLE.noise, sensitivity=1.0):
    return build_envelope(sources, noise, TICK_S, sensitivity)


def own(**fields):
    return Source(step_curve(**fields))


def test_references_with_no_spread_leave_the_machines_noise_and_the_fixed_shares():
    envelope = envelope_of(own())

    assert envelope.table[40, MARGINS] == pytest.approx(SIGMAS * SPINDLE.noise)
    assert (envelope.level_share, envelope.local_share) == pytest.approx((0.18, 0.12))
    assert (envelope.peak, envelope.floor) == pytest.approx((10.0, 0.45))
    assert (envelope.alarms, envelope.flaw) == ("limits", None)


def test_the_edge_of_the_blank_may_lie_a_tolerance_off_either_way():
    table = envelope_of(own()).table

    assert table[7:13, HIGH].tolist() == [0, 12.5, 12.5, 10, 10, 10]
    assert table[7:13, LOW].tolist() == [0, 0, 0, -1.5, -1.5, 10]


def test_the_sources_noise_is_taken_out_of_its_spread_and_the_targets_put_in():
    rows = rows_of(step_curve()).copy()
    rows["variance"] = 0.09
    source = Source(replace(step_curve(), rows=rows.tobytes()))

    margin = envelope_of(source, noise=(0.4,) * 4).table[40, MARGIN]

    # The process, the uncertainty of a mean of nine, and the target.
    assert margin == pytest.approx(5 * (0.09 - 0.1**2 + 0.09 / 9 + 0.4**2) ** 0.5)


def test_the_levels_spread_counts_by_students_t():
    # With 8 degrees of freedom, 99.5% lie under 3.355.
    expected = hypot(0.18, 0.05 * 3.355 * (1 + 1 / 9) ** 0.5)

    assert envelope_of(own(level_spread=0.05)).level_share == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(("gain", "peak", "error"), [(None, 10.0, 0.09), (1.1, 11.0, 0.04)])
def test_another_machines_curve_is_scaled_by_its_gain_and_doubted_for_it(gain, peak, error):
    envelope = envelope_of(Source(step_curve(), gain, own=False))

    assert (envelope.peak, envelope.level_share) == pytest.approx((peak, hypot(0.18, error)))


def test_sources_are_pooled_by_their_references():
    envelope = envelope_of(own(references=3), own(load=14.0))

    assert (envelope.table[40, MEAN], envelope.references) == (13.0, 12)


def test_two_references_widen_the_shares_by_half_raise_no_alarm_and_pass_no_more():
    envelope = envelope_of(own(references=2))

    assert (envelope.level_share, envelope.local_share) == pytest.approx((0.27, 0.18))
    assert (envelope.ok_level_share, envelope.alarms) == (pytest.approx(0.18), "breakage")


def test_sensitivity_divides_every_margin_and_a_proofs_widening_multiplies_it():
    widened = own(proof=Proof(flaw=None, alarms="limits", widening=1.5))

    envelope = envelope_of(widened, sensitivity=3.0)

    assert envelope.table[40, MARGIN] == pytest.approx(0.25)
    assert (envelope.level_share, envelope.floor) == pytest.approx((0.09, 0.225))


def test_an_approved_cuts_dip_opens_the_envelope_only_there_and_only_downwards():
    load = rows_of(step_curve())["mean"].copy()
    load[50] = 4.0

    table = envelope_of(own(approved=(load.tobytes(),))).table

    assert table[47:54, LOW].tolist() == [10, 4, 4, 4, 4, 4, 10]
    assert table[47:54, HIGH].tolist() == [10] * 7


@pytest.mark.parametrize(
    ("fields", "flaw"), [({"proof": None}, "unproved"), ({"load": 0.02}, "too_light")]
)
def test_an_envelope_that_could_miss_a_fault_says_so(fields, flaw):
    assert envelope_of(own(**fields)).flaw == flaw
