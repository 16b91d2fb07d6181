"""Sources that sweep slowly and send on change, through the grid and the link."""

from types import SimpleNamespace

import numpy as np
import pytest

from controls import EPOCH, linked
from cutwatch.adapters.resampling.grid import Grid
from cutwatch.traces.sampling.working_spindle import WorkingSpindles


@pytest.fixture
def play(monkeypatch):
    def play(times, signals):
        """With the default settings, and a server that answers each second in between."""
        link, _, heard = linked({"protocol": "mtconnect", "url": "http://127.0.0.1"})
        clock = SimpleNamespace(now=times[0], time=lambda: EPOCH, monotonic=lambda: clock.now)
        monkeypatch.setattr("cutwatch.adapters.publishing.link.time", clock)
        roles = list(signals(0.0))
        grid, by_speed, sent = Grid(roles, 0.1, 0.5), WorkingSpindles(roles), {}
        for at in times:
            while at - clock.now > 1:
                clock.now += 1
                link.resample(grid, by_speed)
            clock.now = at
            for role, value in signals(at).items():
                if sent.get(role) != value:
                    grid.observe(role, EPOCH + at, value)
            sent = signals(at)
            link.resample(grid, by_speed)
        samples = heard.samples
        return link, heard, samples[samples["stream"] == samples["stream"][-1]]

    return play


def cutting(at):
    """A whole-percent load that creeps."""
    return {"z": 2.0 * at, "spindle_speed": 900.0, "spindle_load": 30.0 + at // 3}


@pytest.mark.parametrize(
    ("sweeps", "periods"),
    [
        ([0.1], [0.1]),
        (np.linspace(0.2, 0.48), [0.3, 0.35, 0.4]),
        ([0.2, 0.48], [0.3, 0.35, 0.4]),
        (np.linspace(0.9, 1.1), [1]),
        (np.linspace(1.9, 2.1), [2]),
    ],
)
def test_the_period_is_the_sweeps_and_neither_jitter_nor_a_steady_load_is_a_gap(
    play, sweeps, periods
):
    link, heard, samples = play(np.cumsum(np.random.default_rng(3).choice(sweeps, 400)), cutting)

    period_s = heard.contexts[-1].period_s
    assert (period_s in periods, heard.events, link.is_watched) == (True, [], True)
    assert link.pace.pace_s == pytest.approx(np.mean(sweeps), rel=0.15)
    assert len(samples) > 250
    assert (np.diff(samples["sequence"]) == 1).all()
    assert np.diff(samples["z"]) == pytest.approx(2 * period_s, rel=0.01)


def test_a_source_that_slows_down_and_speeds_up_again_is_followed(play):
    _, heard, _ = play(np.cumsum([0.1] * 100 + [1.0] * 100 + [0.1] * 100), cutting)

    periods = [each.period_s for each in heard.contexts]
    assert (periods[0], max(periods), periods[-1]) == (0.1, 1, 0.1)


@pytest.mark.parametrize("sweep_s", [0.1, 1.0, 2.0])
@pytest.mark.parametrize(("hold_s", "load_drops"), [(4, False), (60, True)])
def test_a_feed_hold_in_which_nothing_changes_is_held(play, sweep_s, hold_s, load_drops):
    def holding(at):
        drops = load_drops and 30 + 1.5 * sweep_s < at < 30 + hold_s
        fed = at - np.clip(at - 30, 0, hold_s)
        return {"z": round(2 * fed, 3), "spindle_speed": 900.0, "spindle_load": 30.0 - 25 * drops}

    _, _, samples = play(np.arange(0, 120, sweep_s), holding)

    assert samples["time"][0] - EPOCH < 20
    assert (np.diff(samples["sequence"]) == 1).all()


@pytest.mark.parametrize("sweep_s", [0.1, 1.0])
def test_a_source_that_freezes_in_a_cut_leaves_a_gap_though_its_load_is_steady(play, sweep_s):
    times = np.arange(0, 60, sweep_s)

    _, _, samples = play(times[(times <= 30) | (times >= 35)], cutting)

    assert not (np.abs(samples["time"] - EPOCH - 32.5) < 2.4).any()
    assert np.count_nonzero(np.diff(samples["sequence"]) > 1) == 1


def test_with_no_axes_the_loads_shortest_steps_give_the_period(play):
    load = np.cumsum(np.random.default_rng(1).random(200) < 0.5) % 2

    _, heard, _ = play(
        np.arange(200.0),
        lambda at: {"cut_signal": 1.0, "spindle_speed": 900.0, "spindle_load": load[int(at)]},
    )

    assert heard.contexts[-1].period_s == 1


def test_a_channel_goes_to_the_spindle_that_turns(play):
    def two_spindles(at):
        speeds = {"spindle_speed": 900.0 * (at < 5), "spindle2_speed": 700.0 * (at >= 5)}
        return cutting(at) | speeds | {"spindle2_load": 9.0}

    _, heard, _ = play(np.arange(100) / 10, two_spindles)

    assert [each.spindle for each in heard.contexts] == [1, 2]
