import pytest

from cutwatch.detection.detectors.detector import CRITICAL, LOAD_FELL, report_drive
from cutwatch.detection.kernel.state import FOUND
from cutwatch.detection.kernel.summary import window_length
from kernels import FEED_MM, Rig, in_cut


@pytest.mark.parametrize(
    ("rpm", "ticks"), [(1250, [1, 4, 18, 66]), (100, [1, 4, 16, 75]), (0, [1, 4, 16, 64])]
)
def test_a_window_is_stretched_to_whole_revolutions_by_a_fifth_at_most(rpm, ticks):
    channel = Rig().tick(rpm=rpm)

    assert [window_length(channel, window) for window in range(4)] == ticks


def test_a_cuts_peak_is_smoothed_and_its_mean_leaves_a_pause_out():
    rig = in_cut(calibration=None)
    cut = rig.channel.cut

    rig.run(1, FEED_MM, load=3.0 + 13.5)
    assert cut.peak_load == pytest.approx(1.0)
    rig.run(50)
    assert cut.feeding_load == pytest.approx(13.5)
    assert cut.feeding_ticks == 6


def test_one_tick_of_feeding_on_a_shared_spindle_silences_that_drive_for_the_rest_of_the_cut():
    rig = in_cut()
    rig.channel.spindle.shared = True

    rig.run(1, FEED_MM)
    rig.channel.spindle.shared = False

    assert rig.channel.cut.shared_spindle
    spindle, z = (report_drive(rig.channel, n, LOAD_FELL, CRITICAL, 1.0, 2.0, 0.0) for n in (0, 3))
    assert (spindle, z) == (0, FOUND)
