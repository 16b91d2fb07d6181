"""What a link publishes, and what it reports."""

import numpy as np
import pytest

from controls import EPOCH, PLAIN, TWIN, hear, linked, message, one, twin
from cutwatch.adapters.mqtt.messages import MachineMessages
from cutwatch.adapters.resampling.grid import Grid


def test_a_source_that_is_too_slow_is_refused_with_its_measured_period():
    heard = hear(PLAIN, *(one(row, time=EPOCH + 2.5 * row) for row in range(20)))

    assert not len(heard.samples)
    assert [event.kind for event in heard.events] == ["source_too_slow"]
    assert "every 2500 ms, and cutwatch needs it every 2000 ms" in heard.events[0].message


def test_a_source_that_is_slower_than_its_settings_say_is_sampled_at_its_own_period():
    heard = hear(PLAIN, *(one(row, time=EPOCH + row) for row in range(20)))

    assert heard.contexts[-1].period_s == 1
    assert heard.samples["spindle_torque"].tolist() == list(range(20))
    assert [event.kind for event in heard.events] == ["source_slow"]


def test_timestamps_that_do_not_advance_are_named(monkeypatch):
    monkeypatch.setattr("cutwatch.adapters.resampling.stuck.STUCK_S", 0)
    link, source, heard = linked(PLAIN)
    messages = MachineMessages(link, source)

    for row in range(5):
        messages.take([message(one(row, time=EPOCH))])

    assert ["do not advance" in event.message for event in heard.events] == [True]


def test_a_wrong_clock_is_told_once_the_spindle_turns_and_shows_it():
    link, source, _ = linked(PLAIN)
    subscriber = MachineMessages(link, source)

    subscriber.take([message([one(row, spindle_speed=0) for row in range(10)])])
    assert "clock" not in link.notices.problems
    subscriber.take([message([one(row) for row in range(10, 20)])])
    assert "clock" in link.notices.problems


def test_an_axis_that_moves_by_single_steps_does_not_make_its_source_too_slow():
    link, _, heard = linked(PLAIN)
    grid = Grid(("x", "z", "spindle_speed", "spindle_load"), 0.1, 0.5)
    grid.observe("spindle_speed", EPOCH, 1000)

    for row in range(1000):
        grid.observe("x", EPOCH + row / 10, row % 50)
        grid.observe("spindle_load", EPOCH + row / 10, row % 7)
        if not row % 50:
            grid.observe("z", EPOCH + row / 10, -0.2 * row / 50)
        link.resample(grid)

    assert [event.message for event in heard.events] == []
    assert len(heard.samples) > 990


def test_a_frame_holds_what_arrived_together_and_only_the_streams_signals():
    link, source, heard = linked(PLAIN)

    for first, count in ((0, 10), (10, 1), (11, 3)):
        MachineMessages(link, source).take([message(twin(first, count))])
        assert len(heard.frames[-1]["times"]) == count

    assert len(heard.frames) == 3
    assert {column["signal"] for column in heard.frames[0]["columns"]} == set(TWIN)


def test_every_channels_x_is_halved_where_it_is_a_diameter():
    sent = twin(0, 4)

    samples = hear(PLAIN, sent, x_is_diameter=True).samples

    for role in TWIN:
        assert (samples[role] * (2 if role in ("x", "c2_x") else 1)).tolist() == sent[role]


@pytest.mark.parametrize("role", TWIN)
def test_a_missing_value_of_one_drive_costs_no_other_its_sample(role):
    sent = twin(0, 10)
    sent[role][4] = None

    heard = hear(PLAIN, sent)

    for each in TWIN:
        np.testing.assert_array_equal(heard.samples[each], np.array(sent[each], float))
    assert heard.events == []


def test_a_sample_in_which_no_channel_has_its_place_is_a_gap():
    sent = twin(0, 5)
    sent["x"][2] = sent["c2_z"][2] = None

    assert hear(PLAIN, sent).samples["sequence"].tolist() == [0, 1, 3, 4]


@pytest.mark.parametrize(
    ("role", "spindle", "needed"),
    [
        ("c2_z", 1, True),
        ("spindle2_load", 2, True),
        ("spindle2_load", 1, False),
        ("z_current", 1, False),
    ],
)
def test_a_signal_that_stays_missing_raises_an_event_if_a_channel_needs_it(role, spindle, needed):
    link, source, heard = linked(PLAIN)
    messages = MachineMessages(link, source)

    for first in range(0, 700, 100):
        assert heard.events == []
        messages.take([message(twin(first, 100) | {role: [None] * 100, "c2_spindle": spindle})])

    assert len(heard.samples) == 700
    assert [role in event.message for event in heard.events] == [True] * needed
    assert link.is_watched != needed


def follow_two_spindles(sub_spindle_rpm):
    """On change. The second spindle's load comes only once a second."""
    link, _, heard = linked(PLAIN)
    grid = Grid(("z", "spindle_speed", "spindle_load", "spindle2_speed", "spindle2_load"), 0.1, 0.5)
    grid.observe("spindle_speed", EPOCH, 1000)
    grid.observe("spindle2_speed", EPOCH, sub_spindle_rpm)
    for row in range(200):
        grid.observe("z", EPOCH + row / 10, row)
        grid.observe("spindle_load", EPOCH + row / 10, row % 7)
        if not row % 10:
            grid.observe("spindle2_load", EPOCH + row / 10, row)
        link.resample(grid)
    assert heard.samples["spindle_load"].tolist() == [row % 7 for row in range(200)][: link.samples]
    assert link.samples > 190
    return heard


def test_a_spindle_whose_load_comes_too_seldom_is_reported_and_the_other_is_still_watched():
    heard = follow_two_spindles(sub_spindle_rpm=800)

    assert [event.kind for event in heard.events] == ["source_too_slow"]
    assert np.isnan(heard.samples["spindle2_load"][-100:]).all()


def test_a_standing_spindles_load_may_change_seldom():
    heard = follow_two_spindles(sub_spindle_rpm=0)

    assert heard.events == []
    assert not np.isnan(heard.samples["spindle2_load"]).any()
