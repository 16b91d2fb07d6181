import pytest

from cutwatch.detection.detectors.detector import LOAD_IN_RAPID
from cutwatch.detection.kernel.state import FOUND
from kernels import CALM, FEED_MM, IDLE_NM, RAPID_MM, Rig, after_air, in_cut

# Eight times the noise, one and a half times the idle load, and the tare's uncertainty.
LIMIT_NM = 8 * 0.1 + 1.5 * IDLE_NM + 3 * 0.1 / 128**0.5


def in_rapid(calibration=CALM):
    rig = after_air(calibration=calibration)
    rig.run(10, RAPID_MM)
    return rig


def test_load_in_a_rapid_move_is_reported_at_once_and_once_a_move():
    rig = in_rapid()

    assert rig.run(10, RAPID_MM, load=IDLE_NM + 5.4) == {1: FOUND}
    seen = rig.channel.seen
    assert (seen.kind, seen.value, seen.limit) == pytest.approx(
        (LOAD_IN_RAPID, 5.4, LIMIT_NM), abs=0.01
    )
    rig.run(20)
    assert list(rig.run(10, RAPID_MM, load=IDLE_NM + 5.4).values()) == [FOUND]


@pytest.mark.parametrize(("sensitivity", "events"), [(1.0, {}), (2.0, {1: FOUND})])
def test_a_load_just_within_the_limit_is_none_unless_the_sensitivity_is_raised(sensitivity, events):
    rig = in_rapid()
    rig.channel.spindle.sensitivity = sensitivity

    assert rig.run(10, RAPID_MM, load=IDLE_NM + 5.3) == events


def test_the_chip_that_a_retract_is_still_in_is_none():
    rig = in_cut(calibration=CALM)
    rig.run(50, FEED_MM, load=33.0)

    assert FOUND not in rig.run(5, dx=RAPID_MM, load=33.0).values()


def test_another_channels_load_is_none_while_it_cuts_or_as_it_fades():
    rig = in_rapid()
    rig.channel.spindle.shared = True
    assert rig.run(10, RAPID_MM, load=33.0) == {}

    rig.channel.spindle.shared = False
    assert rig.run(5, RAPID_MM, load=33.0) == {}


@pytest.mark.parametrize(("gain_rpm", "found"), [(-1.0, [0, FOUND]), (8.0, [0, 0])])
def test_with_no_calibration_a_torque_must_last_and_not_raise_the_speed(gain_rpm, found):
    rig = in_rapid(None)

    events = [rig.run(1, RAPID_MM, rpm=1000 + n * gain_rpm, load=33.0) for n in (1, 2)]

    assert [each.get(1, 0) for each in events] == found


@pytest.mark.parametrize("polarity", [1.0, -1.0])
def test_with_no_calibration_braking_is_none_nor_is_the_turn_to_speeding_up(polarity):
    rig = Rig(calibration=None)
    rig.run(128, load=polarity * IDLE_NM)
    rig.run(10, RAPID_MM, load=polarity * IDLE_NM)
    ramp = [(-40.0, 1000 - 2 * n) for n in range(1, 6)] + [(20.0, 989), (45.0, 989), (45.0, 1020)]

    assert not any(rig.run(1, RAPID_MM, rpm=rpm, load=polarity * load) for load, rpm in ramp)


def test_a_workpiece_lighter_than_the_calibrations_is_none_as_the_spindle_brakes():
    rig = in_rapid()

    # 4000 rpm/s would take 40 Nm, and takes half of that.
    assert not any(rig.run(1, RAPID_MM, rpm=1000 - 32 * n, load=-17.0) for n in range(1, 15))


def test_a_crash_that_slows_the_spindle_is_not_excused_as_braking():
    assert in_rapid().run(1, RAPID_MM, rpm=984.0, load=IDLE_NM + 1.0) == {1: FOUND}
