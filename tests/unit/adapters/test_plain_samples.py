"""Plain samples, from an MQTT message's bytes to what is published."""

from datetime import UTC, datetime

import numpy as np
import pytest

from controls import EPOCH, PLAIN, TWIN, hear, linked, message, one, twin
from cutwatch.adapters.mqtt.messages import MachineMessages


@pytest.mark.parametrize(
    "spell",
    [
        lambda t: t,
        lambda t: round(t * 1e3),
        lambda t: round(t * 1e9),
        lambda t: datetime.fromtimestamp(t, UTC).isoformat(),
    ],
)
def test_times_are_read_in_any_usual_spelling(spell):
    samples = hear(PLAIN, *(one(row, time=spell(one(row)["time"])) for row in range(50))).samples

    assert samples["spindle_torque"].tolist() == list(range(50))
    assert samples["time"] - EPOCH == pytest.approx(0.008 * np.arange(50), abs=1e-5)


def test_keys_are_mapped_and_their_units_converted():
    sample = {"n": [7, 8], "X [inch]": [1, 2], "S": [900, 901], "M": [3, None], "Werkzeug": 6}
    mapping = {"sequence": "n", "spindle_speed": "S", "spindle_torque": "M", "tool": "Werkzeug"}

    heard = hear(PLAIN | {"map": mapping}, sample)

    [row] = heard.samples[["x", "spindle_speed", "spindle_torque"]].tolist()
    assert row == pytest.approx((25.4, 900, 3))
    assert heard.contexts[-1].tool == "6"
    assert not heard.contexts[-1].recorded


@pytest.mark.parametrize("back_s", [0.03, 0.5, 1.5])
@pytest.mark.parametrize("size", [1, 10])
def test_a_clock_that_steps_back_a_little_leaves_a_gap_and_not_a_jump(back_s, size):
    rows = [one(row, time=one(row)["time"] - back_s * (row >= 305)) for row in range(900)]
    link, source, heard = linked(PLAIN)
    subscriber = MachineMessages(link, source)

    for first in range(0, len(rows), size):
        subscriber.take([message(rows[first : first + size])])

    adjacent = np.diff(heard.samples["sequence"]) == 1
    assert np.diff(heard.samples["x"])[adjacent] == pytest.approx(0.01, abs=1e-3)
    assert (link.gaps, heard.streams) == (1, 1)


def test_samples_with_times_that_are_only_repeated_leave_no_gap():
    link, source, heard = linked(PLAIN)
    subscriber = MachineMessages(link, source)

    for batch in ([0], [10, 20], [10], [20, 30], [40, 30, 40, 50]):
        subscriber.take([message([one(row) for row in range(n, n + 10)]) for n in batch])

    assert heard.samples["sequence"].tolist() == list(range(60))


@pytest.mark.parametrize(
    ("low", "span"),
    [(0, 2**15), (0, 2**16), (-(2**15), 2**16), (0, 2**31), (0, 2**32), (-(2**31), 2**32)],
)
def test_a_plcs_counter_wraps_within_one_stream_and_is_repeated_across_the_wrap(low, span):
    link, source, heard = linked(PLAIN)
    subscriber = MachineMessages(link, source)

    for first in (0, 10, 20, 10, 20, 30):
        rows = [one(row, sequence=(row - 25) % span + low) for row in range(first, first + 10)]
        subscriber.take([message(rows)])

    assert heard.samples["sequence"].tolist() == list(range(40))
    assert heard.samples["spindle_torque"].tolist() == list(range(40))


@pytest.mark.parametrize("key", ["spindle_speed [inc/s]", "spindle_torque [kgf·m]", "x [thou]"])
def test_samples_in_an_unknown_unit_are_reported_and_not_published(key):
    sample = one(0)
    sample[key] = sample.pop(key.split()[0])

    heard = hear(PLAIN, sample)

    [event] = heard.events
    assert (event.kind, len(heard.samples)) == ("bad_message", 0)
    assert f"'{key}' is in" in event.message


@pytest.mark.parametrize("without", ["time", "sequence"])
def test_two_turrets_and_two_spindles_pass_with_a_counter_or_with_times(without):
    sent = twin(0, 50)
    del sent[without]

    samples = hear(PLAIN, sent).samples

    for role in TWIN:
        assert samples[role] == pytest.approx(sent[role], abs=1e-3), role


def test_work_may_be_listed_for_each_sample():
    work = {"c2_tool": [5, 5, 5, 6, 6], "c2_spindle": [1, 2, 2, 2, 2]}

    heard = hear(PLAIN, twin(0, 5) | work)

    assert [len(frame["times"]) for frame in heard.frames] == [1, 2, 2]
    second = [context.of_channel(2) for context in heard.contexts]
    assert [(each.tool, each.spindle) for each in second] == [("5", 1), ("5", 2), ("6", 2)]


@pytest.mark.parametrize("number", [5, "left"])
def test_a_spindle_that_cannot_be_is_refused(number):
    heard = hear(PLAIN, twin(0, 5) | {"c2_spindle": number})

    assert not len(heard.samples)
    assert f"c2_spindle is '{number}'" in heard.events[0].message


def test_a_key_named_like_a_work_role_may_be_mapped_to_a_signal():
    sample = {"sequence": 0, "z": 1, "spindle": 900, "spindle_load": 3}

    heard = hear(PLAIN | {"map": {"spindle_speed": "spindle"}}, sample)

    assert (heard.samples["spindle_speed"].tolist(), heard.events) == ([900], [])


def test_a_mapped_key_that_is_left_out_costs_only_its_own_signal():
    section = PLAIN | {"map": {"z_load": "thrust"}}

    heard = hear(section, one(0, sequence=0), one(1, sequence=1, thrust=8), one(2, sequence=2))

    np.testing.assert_array_equal(heard.samples["z_load"], [np.nan, 8, np.nan])
    assert (heard.streams, heard.events) == (1, [])


def test_on_change_a_key_that_is_left_out_holds_and_a_resent_tail_changes_nothing():
    def changes(row):
        first = {"spindle_speed": 900, "spindle_load": 30, "tool": "4"} if row == 0 else {}
        fed = {"z": min(row, 10)} if row <= 10 else {}
        return {"time": EPOCH + row} | first | fed | ({"spindle_load": 5} if row == 8 else {})

    section = PLAIN | {"period_ms": 1000, "on_change": True}
    heard = hear(section, *map(changes, (*range(12), *range(7, 20))))

    assert heard.samples["spindle_load"].tolist() == [30] * 8 + [5] * 12
    assert heard.samples["z"].tolist() == [*range(10), *[10] * 10]
    assert (heard.events, heard.contexts[-1].tool) == ([], "4")
