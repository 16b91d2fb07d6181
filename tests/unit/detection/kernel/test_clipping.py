import pytest

from cutwatch.detection.kernel.clipping import meter_noise, watch_clipping
from cutwatch.detection.kernel.state import CLIPPED
from kernels import Rig

NOISY = [50.0, *[3.0, 3.1] * 20]
COARSE = [50.0, *[3.0] * 40]


def after(readings, **options):
    channel = Rig(**options).channel
    channel.cut.open = True
    for reading in readings:
        watch_clipping(channel, reading, 1000.0)
    return channel


@pytest.mark.parametrize(
    ("readings", "blind"),
    [
        (NOISY + [-50.0] * 9, CLIPPED),
        (NOISY + [50.0] * 8, 0),
        (NOISY + [50.0] * 9 + [50.1], 0),
        (COARSE + [50.0] * 30, 0),
    ],
)
def test_a_noisy_load_that_repeats_its_highest_reading_eight_times_is_clipped(readings, blind):
    assert after(readings).cut.blind == blind


def test_a_meter_that_rests_on_whole_percent_has_half_of_one_as_its_noise():
    meter = {"signals": ("z", "spindle_speed", "spindle_load"), "calibration": None}

    assert [meter_noise(after(each, **meter).spindle) for each in (COARSE, NOISY)] == [0.5, 0.0]
