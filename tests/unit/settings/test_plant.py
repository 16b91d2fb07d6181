from datetime import UTC, datetime

import pytest

from cutwatch.errors import InputError
from cutwatch.settings import load_settings


def calendar(home, section):
    (home / "cutwatch.toml").write_text(f"[plant]\n{section}")
    return load_settings(home).plant.calendar


def test_shifts_are_on_the_plants_clocks(tmp_path):
    section = 'time_zone = "Asia/Kolkata"\nshifts = { Tag = "7:00", Nacht = 19:00:00 }'
    shift = calendar(tmp_path, section).period_at(datetime(2026, 5, 4, 1, tzinfo=UTC))
    assert (shift.name, shift.end) == ("2026-05-03 Nacht", datetime(2026, 5, 4, 1, 30, tzinfo=UTC))


@pytest.mark.parametrize(
    ("section", "cause"),
    [
        ('time_zone = "Berlin"', "plant.time_zone: invalid timezone: Berlin"),
        ('time_zone = "Europe"', "plant.time_zone"),
        ("shifts = { early = 6 }", "the time at which each shift begins"),
        ('shifts = { early = "06:00-14:00" }', "early: give only the time at which it begins"),
        ('shifts = { a = "06:00", b = "6:00" }', "begin at the same time"),
        ("shifts = {}", "at least 1"),
    ],
)
def test_a_mistake_is_named(tmp_path, section, cause):
    with pytest.raises(InputError, match=cause):
        calendar(tmp_path, section)
