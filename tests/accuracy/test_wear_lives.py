"""Real inserts with a load and nothing else, each taught by its twin."""

from bare_loads import TAUGHT_MM, WARNED_MM, backtest_twin, first_warning_and_critical, insert_pairs


def test_a_twin_is_warned_of_in_time_and_is_not_stopped_while_sound(shared_data, tmp_path):
    found = [
        first_warning_and_critical(pair, backtest_twin(pair, tmp_path / pair.insert))
        for pair in insert_pairs(shared_data)
    ]

    in_time = sum(WARNED_MM[0] <= (warned or 0.0) <= WARNED_MM[1] for warned, _ in found)
    assert in_time >= 5 / 6 * len(found) > 0
    assert all(critical is None or critical >= TAUGHT_MM for _, critical in found)
