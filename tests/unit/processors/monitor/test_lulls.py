from cutwatch.processors.monitor.lulls import LULL_S, PATIENCE_S, Lulls


def test_chores_wait_for_the_end_of_a_burst_which_is_looked_for_at_once():
    lulls = Lulls()

    assert not lulls.is_time(True, 0.0, busy=True)
    assert lulls.wait_s(0.05) == LULL_S
    assert lulls.is_time(True, LULL_S, busy=False)
    assert lulls.wait_s(0.05) == 0.05


def test_chores_are_done_though_samples_never_pause():
    lulls = Lulls()

    done = [lulls.is_time(True, step * PATIENCE_S * 0.6, busy=True) for step in range(6)]

    assert done == [False, False, True] * 2


def test_a_monitor_with_no_chores_keeps_its_long_wait():
    lulls = Lulls()

    assert not lulls.is_time(False, 0.0, busy=True)
    assert lulls.wait_s(0.05) == 0.05
