import pytest

from cutwatch.adapters.resampling.stuck import StuckStamps


@pytest.mark.parametrize(("values_until_s", "stuck"), [(3, ["z"]), (1, [])])
def test_a_timestamp_is_stuck_only_while_values_keep_coming_with_it(values_until_s, stuck):
    stamps = StuckStamps()
    for tenth in range(30):
        if tenth < 10 * values_until_s:
            stamps.note("z", 5.0)
        stamps.note("x", tenth // 10)
        found = stamps.roles(tenth / 10)

    assert found == stuck
