"""A cut of 10 Nm over the idle load of 3, with no limits."""

import pytest

from cutwatch.detection.detectors import DETECTORS
from cutwatch.detection.detectors.detector import CRITICAL, LOAD_COLLAPSED
from cutwatch.detection.kernel.state import FOUND
from kernels import FEED_MM, IDLE_NM, in_cut


def after(*stretches, steady_ticks=100):
    """The rig, and the events of the last stretch. Each is its ticks and its cutting load."""
    rig = in_cut(calibration=None)
    for ticks, load in ((steady_ticks, 10.0), *stretches):
        events = rig.run(ticks, FEED_MM, load=IDLE_NM + load)
    return rig, events


def test_a_spike_and_then_under_half_of_the_load_is_a_breakage():
    rig, events = after((1, 20.0), (5, 1.0))

    seen = rig.channel.seen
    assert events == {2: FOUND}
    assert (DETECTORS[seen.detector].name, seen.kind) == ("breakage", LOAD_COLLAPSED)
    # The recent load halves its distance each tick: 15, 8, 4.5.
    assert (seen.value, seen.limit, seen.severity) == (4.5, 5.0, CRITICAL)


@pytest.mark.parametrize(
    "stretches",
    [
        pytest.param([(50, 0.0)], id="the end of the material"),
        pytest.param([(1, 20.0), (50, 10.0)], id="a hard spot"),
        pytest.param([(1, 11.9), (50, 1.0)], id="a spike of under a fifth"),
        pytest.param([(1, 20.0), (50, 5.1)], id="a loss of under half"),
        pytest.param([(15, 20.0), (50, 1.0)], id="a shoulder of over 100 ms"),
    ],
)
def test_neither_alone_is(stretches):
    assert after(*stretches)[1] == {}


def test_a_load_must_have_been_steady_for_a_quarter_of_a_second():
    assert after((1, 20.0), (5, 1.0), steady_ticks=25)[1] == {}
    assert after((1, 20.0), (5, 1.0), steady_ticks=35)[1] == {2: FOUND}
