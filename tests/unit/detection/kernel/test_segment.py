import pytest

from cutwatch.detection.kernel.segment import may_load_spindle
from cutwatch.detection.kernel.state import ENDED, GAP, LOST_SAMPLES, STARTED
from kernels import FEED_MM, RAPID_MM, after_air, in_cut


def test_a_cut_opens_once_its_feed_has_settled_and_is_counted_from_where_the_move_began():
    rig = after_air()

    assert rig.run(100, FEED_MM) == {6: STARTED}
    assert (rig.channel.cut.start_tick, rig.channel.cut.path) == (128, pytest.approx(4.0))


def test_a_rapid_move_ends_it_where_it_last_fed():
    rig = in_cut()

    assert rig.run(5, dx=RAPID_MM) == {1: ENDED}
    assert (rig.channel.cut.end_tick, rig.channel.cut.end_path) == (138, pytest.approx(0.4))


def test_neither_a_rapid_move_nor_an_axis_that_settles_is_a_cut():
    rig = after_air()

    assert rig.run(30, RAPID_MM) | rig.run(20) | rig.run(15, 0.01) | rig.run(20) == {}


@pytest.mark.parametrize(("pause", "held"), [(30, False), (100, True)])
def test_a_cut_outlasts_a_pause_which_is_a_feed_hold_after_half_a_second(pause, held):
    rig = in_cut()

    assert rig.run(pause) | rig.run(20, FEED_MM) == {}
    assert (rig.channel.cut.held, rig.channel.cut.path) == (held, pytest.approx(1.2))


@pytest.mark.parametrize(
    ("known_length", "events"), [(0.0, []), (30.0, []), (0.4, [ENDED, STARTED])]
)
def test_a_stop_at_a_right_angle_ends_a_cut_only_where_its_references_end(known_length, events):
    rig = in_cut()
    rig.channel.cut.known_length = known_length
    rig.run(10)

    assert list(rig.run(20, dx=0.04).values()) == events


def test_the_crest_of_a_short_rapid_is_no_part_of_the_cut_after_it():
    rig = after_air()

    assert list(rig.run(9, dx=0.1).values()) == [STARTED]
    assert list(rig.run(30).values()) == [ENDED]
    assert list(rig.run(20, FEED_MM).values()) == [STARTED]


def test_a_move_that_turns_back_lifts_off_but_the_peck_that_follows_it_does_not():
    rig, lifts_off = in_cut(), []
    for step in (-FEED_MM, FEED_MM):
        rig.run(5)
        rig.run(20, step)
        lifts_off.append(rig.channel.cut.lifts_off)

    assert lifts_off == [True, False]


def test_a_spindle_that_stops_ends_the_cut_and_the_rest_is_a_muted_one():
    rig = in_cut()

    assert rig.run(5, FEED_MM, rpm=0.0) == {1: ENDED, 2: STARTED}
    assert (rig.channel.cut.spindle_stands, rig.channel.cut.muted) == (True, True)


@pytest.mark.parametrize(("moved_mm", "events"), [(51 * FEED_MM, {}), (30.0, {1: ENDED | GAP})])
def test_a_cut_outlasts_400_lost_ms_only_if_the_tool_is_where_its_feed_leads(moved_mm, events):
    rig = in_cut()

    assert rig.run(1, moved_mm, missed=50) == events
    assert rig.channel.cut.blind == LOST_SAMPLES


@pytest.mark.parametrize(("missed", "events"), [(31, {}), (32, {1: GAP})])
def test_a_quarter_of_a_second_lost_between_cuts_is_a_gap(missed, events):
    assert after_air().run(1, missed=missed) == events


def test_with_no_positions_the_cut_signal_bounds_a_cut_and_the_time_since_its_entry_is_its_path():
    rig = after_air(signals=("spindle_speed", "spindle_torque", "cut_signal"))
    rig.run(5, signalled=False)

    assert rig.run(40) == {1: STARTED}
    assert (rig.run(126, load=13.0), rig.run(2, signalled=False)) == ({}, {2: ENDED})
    assert rig.channel.cut.end_path == pytest.approx(1.0)


def test_a_tool_may_load_the_spindle_from_its_first_step_until_150_ms_into_its_retract():
    rig, loads = after_air(), []
    for stretch in ((1,), (1, FEED_MM), (50, FEED_MM), (18, 0.0, RAPID_MM), (1, 0.0, RAPID_MM)):
        rig.run(*stretch, load=13.0 if stretch[0] == 50 else 3.0)
        loads.append(may_load_spindle(rig.channel))

    assert loads == [False, True, True, True, False]
