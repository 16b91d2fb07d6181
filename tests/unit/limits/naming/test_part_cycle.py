"""One part is found among a job's latest cuts, however little the control says of parts."""

from datetime import UTC, datetime, timedelta

import pytest

from cutwatch.limits.naming.part_cycle import latest_cycle
from cutwatch.model.context import Context
from cutwatch.model.cut import Cut, Signature

# Each cut's operation, and its Z: the groove is made at two places.
PART = [("face", 0.0), ("groove", -5.0), ("groove", -9.0), ("part off", -20.0)]


def made(count, *, stream=lambda part: 0, name=lambda part: None):
    """A cut every 3 s, with 10 s more between parts."""
    for number in range(count):
        part, (operation, z) = number // len(PART), PART[number % len(PART)]
        start_s = 3.0 * number + 10.0 * part
        signals = ("x", "z", "spindle_speed", "spindle_torque")
        yield Cut(
            id=str(number),
            machine="L",
            context=Context(
                stream=f"{stream(part):016x}", period_s=0.008, signals=signals, part=name(part)
            ),
            time=datetime(2027, 1, 4, tzinfo=UTC) + timedelta(seconds=start_s),
            start_s=start_s,
            end_s=start_s + 2,
            start_sequence=number,
            end_sequence=number,
            length=5,
            verdict="ok",
            operation=operation,
            signature=Signature(
                start=(20, 0, z), direction=(-1, 0, 0), speed_rpm=900, feed_mm_rev=0.1
            ),
        )


@pytest.mark.parametrize("told", [{}, {"stream": int}, {"name": "P{}".format}])
@pytest.mark.parametrize(("count", "first"), [(12, 8), (13, 8), (15, 8), (4, 0), (6, 0)])
def test_it_is_the_last_whole_part(told, count, first):
    cycle = latest_cycle(list(made(count, **told))[::-1])

    assert [int(cut.id) for cut in cycle] == list(range(first, first + len(PART)))


def test_a_first_part_is_shown_as_far_as_it_has_come():
    assert [cut.id for cut in latest_cycle(list(made(2)))] == ["0", "1"]
