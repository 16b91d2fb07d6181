from cutwatch.model.handshakes import Pulse
from cutwatch.reactions.vitals import Vitals


def heard(now=100.0, *, trial=False, vitals=None, **fields):
    usual = {"open": True, "heard": now, "sampled": now, "real": True, "watching": True}
    vitals = vitals or Vitals(trial=trial)
    vitals.take(Pulse(machine="lathe-1", **usual | fields), now)
    return vitals


def test_both_signals_end_within_three_seconds_of_the_adapters_last_word():
    assert heard().is_watching(101)
    assert not heard().is_alive(102.9)
    assert not heard().is_watching(102.9)


def test_an_adapter_with_no_samples_is_alive_and_watches_nothing():
    idle = heard(sampled=50.0)

    assert (idle.is_alive(100), idle.is_watching(100)) == (True, False)


def test_a_slow_source_is_watched_between_its_samples():
    assert heard(sampled=95.0, period_s=2.0).is_watching(100)


def test_a_backlog_a_sign_off_and_a_replay_give_no_heartbeat():
    assert not heard(heard=90.0).is_alive(100)
    assert not heard(open=False).is_alive(100)
    assert not heard(real=False).is_alive(100)
    assert heard(real=False, trial=True).is_alive(100)


def test_a_dead_adapter_whose_clock_was_ahead_does_not_live_on():
    assert not heard(103.0, vitals=heard(heard=500.0), heard=500.0).is_alive(103)


def test_a_monitor_that_wakes_beside_its_successor_is_not_believed():
    assert not heard(100.5, vitals=heard(watching=False), heard=99.5).is_watching(100.5)
