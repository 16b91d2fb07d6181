import numpy as np
import pytest

from lines_of_parts import JOB, calibrated_lathe, cold_part, collisions, turned
from parts import made_whole, with_signals


def struck(case, seed):
    return turned(case, seed), made_whole(case, seed, None, JOB).fault


@pytest.mark.parametrize("seed", [100, 101, 102])
@pytest.mark.parametrize("case", ["collision", "collision_on_centre", "collision_slowed"])
def test_a_crash_is_one_alarm_by_the_end_of_its_impact(case, seed):
    stream, fault = struck(case, seed)

    [alarm] = collisions(calibrated_lathe(), stream)

    assert fault.onset_s < alarm.time_s < fault.until_s + stream.trace.period_s
    assert alarm.cause == "collision"


@pytest.mark.parametrize("case", ["collision_on_centre", "collision_slowed"])
def test_the_axis_shows_a_crash_while_the_spindle_stands(case):
    stream, _ = struck(case, 100)
    stands = np.zeros(len(stream.trace))

    [alarm] = collisions(
        calibrated_lathe(), with_signals(stream, spindle_speed=stands, spindle_torque=stands)
    )

    assert alarm.signal in ("x_current", "z_current")


def test_cold_slides_overrides_and_thread_passes_with_no_limits_are_no_collision():
    parts = [cold_part(7), *(turned("override", seed) for seed in range(4))]

    assert [alarm for each in parts for alarm in collisions(calibrated_lathe(), each)] == []


def test_a_calibration_serves_a_stream_of_another_period():
    good, crashed = (turned(case, period_s=0.02) for case in ("ok", "collision_on_centre"))

    assert collisions(calibrated_lathe(), good) == []
    assert [alarm.signal for alarm in collisions(calibrated_lathe(), crashed)] == ["z_current"]
