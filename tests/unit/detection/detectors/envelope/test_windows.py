"""A cut against references of 10 Nm, which begin 5 mm in. `test_check` has whole traces."""

from math import hypot

import pytest

from cutwatch.detection.detectors.detector import (
    CRITICAL,
    LOAD_FELL,
    LOAD_ROSE,
    LOAD_SPIKED,
    WARNING,
)
from cutwatch.detection.detectors.envelope.fade import faded_early
from cutwatch.detection.kernel.state import FOUND, OFF_PATH, PAST_END, SPEED_CHANGED
from cutwatch.limits.envelope_table import MARGIN
from kernels import CALM, FEED_MM, IDLE_NM, at_material, in_cut

# For one tick: five times the noise, a floor of 4.5% of the peak, and 12% of the load.
SLACK_NM = hypot(5 * 0.1, 0.45, 1.2)
# What a caught chip may add for one tick.
CHIP_NM = 3.3


def cutting(calibration=CALM, level=1.0):
    rig = at_material(calibration=calibration)
    assert rig.run(200, FEED_MM, load=IDLE_NM + 10 * level) == {}
    return rig


@pytest.mark.parametrize(
    ("load", "kind", "limit", "severity"),
    [
        (13.4, LOAD_SPIKED, 10 + CHIP_NM, WARNING),
        (8.5, LOAD_FELL, 10 - SLACK_NM, WARNING),
        (14.2, LOAD_SPIKED, 10 + CHIP_NM, CRITICAL),
        (5.8, LOAD_FELL, 10 - SLACK_NM, CRITICAL),
    ],
)
def test_one_tick_outside_the_limits_is_found_and_is_critical_from_40_percent(
    load, kind, limit, severity
):
    rig = cutting()

    assert rig.run(1, FEED_MM, load=IDLE_NM + load) == {1: FOUND}
    seen = rig.channel.seen
    assert (seen.kind, seen.severity, seen.window_s) == (kind, severity, 0.008)
    assert (seen.value, seen.limit) == pytest.approx((load, limit), rel=0.005)


def test_a_brief_rise_is_taken_for_a_caught_chip_and_one_that_lasts_is_not():
    brief, lasting = cutting(), cutting()

    assert brief.run(6, FEED_MM, load=IDLE_NM + 12.8) | brief.run(80, FEED_MM, load=13.0) == {}
    assert list(lasting.run(16, FEED_MM, load=IDLE_NM + 12.8).values()) == [FOUND]
    assert (lasting.channel.seen.kind, lasting.channel.seen.window_s) == (LOAD_ROSE, 0.128)


def test_a_longer_window_finds_what_one_tick_could_owe_to_noise():
    rig = cutting()
    rig.shared.tables[:, MARGIN] = 3.0

    assert rig.run(4, FEED_MM, load=IDLE_NM + 8.4) == {4: FOUND}
    assert rig.channel.seen.window_s == 0.032


def test_the_limits_lie_around_the_level_that_the_cut_has_shown():
    rig = cutting(level=1.15)

    assert rig.run(1, FEED_MM, load=IDLE_NM + 9.8) == {1: FOUND}
    assert rig.channel.seen.kind == LOAD_FELL


def test_a_level_more_than_18_percent_off_is_found_as_such():
    rig = at_material()

    assert list(rig.run(200, FEED_MM, load=IDLE_NM + 12).values()) == [FOUND]
    seen = rig.channel.seen
    assert (seen.value, seen.limit, seen.window_s) == pytest.approx((12, 11.8, 0), abs=0.02)


def test_half_the_feed_is_expected_to_leave_57_percent_of_the_load():
    rig = cutting()

    assert rig.run(1, FEED_MM / 2, load=13.0) | rig.run(100, FEED_MM / 2, load=8.74) == {}
    assert rig.channel.place.scale == pytest.approx(0.5**0.8)


@pytest.mark.parametrize(("ticks", "dx", "blind"), [(300, 0.02, OFF_PATH), (750, 0.0, PAST_END)])
def test_checking_stops_where_the_references_did_not_go(ticks, dx, blind):
    rig = cutting()

    assert rig.run(ticks, -((FEED_MM**2 - dx**2) ** 0.5), dx, load=13.0) == {}
    assert (rig.channel.cut.blind, rig.channel.cut.checking) == (blind, False)


@pytest.mark.parametrize(("gain_rpm", "found", "blind"), [(0, [3], 0), (8, [], SPEED_CHANGED)])
def test_a_raw_load_waits_for_the_speed_to_tell_a_fault_from_an_override(gain_rpm, found, blind):
    rig = cutting(None)

    ticks = [n for n in range(1, 20) if rig.run(1, FEED_MM, rpm=1000 + gain_rpm * n, load=23.0)]

    assert (ticks, rig.channel.cut.blind) == (found, blind)


@pytest.mark.parametrize(("shown", "early"), [(2.0, False), (0.95, False), (0.85, True)])
def test_a_fade_that_shows_under_45_percent_of_the_2_nm_due_was_early(shown, early):
    rig = in_cut()
    own = rig.slot.envelope
    own.pinned.fade_path, own.pinned.fade_noise = 0.1, 0.025
    for stretch, load, expected in ((own.fade[0], 1 + shown, 3.0), (own.fade[3], 1.0, 1.0)):
        stretch.ticks, stretch.load, stretch.expected = 20, 20 * load, 20 * expected

    assert faded_early(own, rig.channel) == early
