"""Which shifts, days or weeks a person asks for."""

from datetime import date, datetime

from cutwatch.errors import InputError
from cutwatch.model.shifts import Calendar, Period, Unit
from cutwatch.telemetry.clock import now

# A month of shifts, or two years of weeks.
MOST_PERIODS = 110
YEARS = range(1980, 9000)


def chosen_periods(
    calendar: Calendar, by: Unit, at: str | None, count: int = 1, *, previous: bool = False
) -> list[Period]:
    """Oldest first, up to the one that holds `at` or now; with `previous`, the one before that."""
    last = calendar.period_at(_moment(calendar, at) if at else now(), by)
    periods = [calendar.before(last) if previous else last]
    while len(periods) < count:
        periods.append(calendar.before(periods[-1]))
    return periods[::-1]


def _moment(calendar: Calendar, text: str) -> datetime:
    """A bare date is the plant's day, and not its midnight, which lies in the day before."""
    try:
        time = datetime.fromisoformat(text.strip())
    except ValueError:
        time = None
    if time is None or time.year not in YEARS:
        raise InputError(
            f"{text[:40]!r} is no time such as 2027-01-31, 2027-01-31T14:00 or 2027-W05"
        )
    try:
        return calendar.period_of(date.fromisoformat(text.strip()), "day").start
    except ValueError:
        return calendar.moment_of(time)
