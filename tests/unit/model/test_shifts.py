from datetime import UTC, date, datetime, time, timedelta
from zoneinfo import ZoneInfo

import pytest

from cutwatch.model.shifts import Calendar

BERLIN = ZoneInfo("Europe/Berlin")
THREE = Calendar(BERLIN, {"night": time(22), "early": time(6), "late": time(14)})


def hours(period):
    return (period.end - period.start) / timedelta(hours=1)


def test_a_night_shift_belongs_to_the_day_and_the_week_in_which_it_began():
    monday_morning = datetime(2026, 1, 5, 5, 59, tzinfo=BERLIN)
    names = [THREE.period_at(monday_morning, unit).name for unit in ("shift", "day", "week")]
    assert names == ["2026-01-04 night", "2026-01-04", "2026-W01"]
    assert THREE.period_at(monday_morning + timedelta(minutes=1), "week").name == "2026-W02"


@pytest.mark.parametrize(("day", "night"), [(date(2026, 3, 28), 7), (date(2026, 10, 24), 9)])
def test_the_night_in_which_the_clocks_change_is_shorter_or_longer(day, night):
    assert [hours(shift) for shift in THREE.shifts_of(day)] == [8, 8, night]
    assert hours(THREE.period_of(day, "week")) == 160 + night


@pytest.mark.parametrize("unit", ["shift", "day", "week"])
@pytest.mark.parametrize(
    ("zone", "change"),
    [
        ("Europe/Berlin", datetime(2026, 3, 29, tzinfo=UTC)),
        ("Europe/Berlin", datetime(2026, 10, 25, tzinfo=UTC)),
        ("America/Santiago", datetime(2026, 4, 5, tzinfo=UTC)),
        ("America/Santiago", datetime(2026, 9, 6, tzinfo=UTC)),
        ("America/St_Johns", datetime(2010, 11, 7, tzinfo=UTC)),
    ],
)
def test_every_moment_is_in_one_period_though_shifts_begin_as_the_clocks_change(zone, change, unit):
    starts = {"a": time(0), "b": time(2, 10), "c": time(2, 40), "d": time(3), "e": time(23, 30)}
    calendar = Calendar(ZoneInfo(zone), starts)
    for step in range(-12, 24):
        moment = change + step * timedelta(minutes=20)
        period = calendar.period_at(moment, unit)
        assert period.start <= moment < period.end
        assert calendar.after(period).start == period.end
        assert calendar.before(calendar.after(period)) == period
