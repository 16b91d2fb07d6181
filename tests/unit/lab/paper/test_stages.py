from types import SimpleNamespace

import numpy as np
import pytest
from scipy.signal import freqz

from cutwatch import sim
from cutwatch.errors import InputError
from cutwatch.lab.paper import clustering
from cutwatch.lab.paper.feed import filter_delay, low_pass_taps
from cutwatch.lab.paper.isolation import process_load, running_mean
from cutwatch.lab.paper.limits import build_limits, deal, first_violation
from cutwatch.lab.paper.options import PaperOptions
from cutwatch.lab.paper.segments import Segment, find_segment
from cutwatch.limits.calibration import fit_calibration
from cutwatch.model.recording import describe
from cutwatch.model.signals import Trace

PERIOD_S = 0.008


def trace_of(feed_mm_min, period_s=PERIOD_S):
    count = len(feed_mm_min)
    signals = {
        "x": np.cumsum(feed_mm_min) * period_s / 60,
        "spindle_speed": np.full(count, 1000.0),
        "spindle_torque": np.ones(count),
    }
    return Trace(period_s, np.arange(count) * period_s, np.arange(count), signals)


def segment_of(load, period_s=PERIOD_S):
    return Segment(trace_of(np.zeros(len(load) + 100), period_s), 10, np.array(load, float))


def segment_in(feed_mm_min):
    trace = trace_of(feed_mm_min)
    whole = SimpleNamespace(start_sequence=0, end_sequence=len(trace), context=describe(trace))
    return find_segment(trace, whole, None)


@pytest.mark.parametrize("period_s", [0.001, 0.002, 0.008, 0.016])
def test_the_filter_passes_10_hz_and_stops_18_hz(period_s):
    hz, response = freqz(low_pass_taps(period_s), worN=8192, fs=1 / period_s)
    assert np.abs(response[hz <= 10]) == pytest.approx(1, abs=0.002)
    assert 20 * np.log10(np.abs(response[hz >= 18]).max()) <= -60
    assert filter_delay(period_s) * period_s == pytest.approx(0.23, abs=0.02)


def test_slow_samples_are_not_filtered():
    assert low_pass_taps(0.1).tolist() == [1]


def test_a_segment_keeps_its_edges_despite_the_filters_delay():
    segment = segment_in(np.repeat([0, 300, 0], [100, 200, 100]))
    assert segment.rows.start == pytest.approx(100, abs=4)
    assert segment.rows.stop == pytest.approx(300, abs=4)


def test_a_feed_hold_ends_the_segment():
    segment = segment_in(np.repeat([0, 300, 0, 300, 0], [100, 100, 100, 300, 100]))
    assert segment.rows.stop == pytest.approx(200, abs=4)


@pytest.mark.parametrize("feed", [30, 1500, 24000])
def test_other_feeds_and_their_ringing_make_no_segment(feed):
    assert segment_in(np.repeat([0, feed, 0], [100, 200, 100])) is None


def test_isolation_leaves_little_of_an_idle_run_in_either_direction():
    lathe = sim.build_fleet(1)[0]
    calibration = fit_calibration([sim.parameterisation_run(lathe, seed=0)])
    idle = sim.parameterisation_run(lathe, seed=1)
    raw, isolated = process_load(idle, None), process_load(idle, calibration)
    assert raw.tolist() == idle.signals["spindle_torque"].tolist()
    for turning in (idle.signals["spindle_speed"] > 100, idle.signals["spindle_speed"] < -100):
        assert np.abs(isolated[turning]).mean() < 0.15 * np.abs(raw[turning]).mean()


def test_the_running_mean_is_centred():
    assert running_mean(np.array([0, 0, 3, 0, 0.0]), 3).tolist() == [0, 1, 1, 1, 0]


def test_references_are_the_machines_own_and_then_dealt_from_its_sources():
    assert "".join(deal("", ["aaaaa", "bbbbb", "ccccc"])) == "abcabcabc"
    assert "".join(deal("oooo", ["a", "bbbbbbbbb"])) == "ooooabbbb"
    assert "".join(deal("o" * 12, ["aaa"])) == "o" * 12


def test_limits_take_q_as_time_at_the_targets_period():
    pulse = segment_of(np.repeat([0, 1, 0], [50, 1, 50]))
    limits = build_limits([pulse] * 3, PERIOD_S, PaperOptions())
    assert np.flatnonzero(limits.high > 0.99).tolist() == list(range(46, 55))
    finer = build_limits([pulse] * 3, 0.002, PaperOptions())
    assert np.flatnonzero(finer.high > 0.99).tolist() == list(range(185, 216))


@pytest.mark.parametrize(
    ("index", "smoothing", "known_after"),
    [(60, 1, 60), (60, 20, 70), (3, 1, filter_delay(PERIOD_S))],
)
def test_a_violation_waits_only_for_the_segments_start_and_its_own_mean(
    index, smoothing, known_after
):
    limits = build_limits([segment_of([5] * 100)] * 3, PERIOD_S, PaperOptions())
    target = segment_of(np.where(np.arange(100) >= index, 2, 5))
    violation = first_violation(target, limits, smoothing)
    assert (violation.value, violation.limit, violation.rose) == (2, 5, False)
    assert violation.known_at == target.first + known_after


def test_a_load_that_is_signed_negative_rises_away_from_zero():
    limits = build_limits([segment_of([-5] * 50)] * 3, PERIOD_S, PaperOptions())
    assert first_violation(segment_of([-9] * 50), limits).rose


@pytest.mark.parametrize("bad", [{"safety": -1}, {"tolerance_ms": np.nan}, {"running_mean": 0}])
def test_options_out_of_range_are_refused(bad):
    with pytest.raises(InputError, match="not within"):
        PaperOptions(**bad)


def test_dtw_forgives_a_shift_and_not_a_dip():
    step = segment_of(np.repeat([0, 4], [50, 50]))
    assert clustering.dtw_distance(step, segment_of(np.repeat([0, 4], [60, 45]))) == 0
    dipped = segment_of(np.repeat([0, 4, 2, 4], [50, 20, 9, 21]))
    assert clustering.dtw_distance(step, dipped) == pytest.approx((9 * 2**2) ** 0.5)


@pytest.mark.parametrize(("place", "anomaly"), [(4.5, False), (10.9, False), (11.1, True)])
def test_dbscan_reaches_as_far_as_the_loneliest_references_third_neighbour(place, anomaly):
    points = np.append(np.arange(9.0), place)
    distances = np.abs(points[:, None] - points)
    assert clustering.choose_eps(distances[:-1, :-1], clustering.MIN_SAMPLES) == 3
    assert clustering.is_anomaly(distances) is anomaly


def test_the_map_keeps_distances_that_fit_a_plane():
    distances = np.array([[0, 3, 4], [3, 0, 5], [4, 5, 0.0]])
    points = clustering.map_distances(distances)
    assert np.linalg.norm(points[:, None] - points, axis=2) == pytest.approx(distances, abs=0.05)
