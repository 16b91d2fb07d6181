"""The plant's shifts, days and weeks, as stretches of real time.

A shift runs until the next one begins, so every moment is in exactly one. A day begins with its
earliest shift, and a week with Monday's, so that a night shift is never split between two.
"""

from bisect import bisect_right
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from typing import Literal

Unit = Literal["shift", "day", "week"]

DAY = timedelta(days=1)
# Clocks change, and shifts begin, on a whole minute.
MINUTE = timedelta(minutes=1)


@dataclass(frozen=True)
class Period:
    unit: Unit
    # The plant's day on which it begins.
    day: date
    # In UTC, where a difference is the time that really passed. `end` is the next one's `start`.
    start: datetime
    end: datetime
    shift: str | None = None

    @property
    def name(self) -> str:
        if self.unit == "week":
            return f"{self.day:%G-W%V}"
        return f"{self.day} {self.shift}" if self.shift else str(self.day)


@dataclass(frozen=True)
class Calendar:
    zone: tzinfo
    # When each shift begins on the plant's clocks, by its name.
    shifts: Mapping[str, time]

    def period_at(self, moment: datetime, unit: Unit = "shift") -> Period:
        """The shift, day or week that holds a moment, which must have a zone."""
        today = moment.astimezone(self.zone).date()
        # Tomorrow's may have begun, where clocks go back over midnight.
        shifts = [each for days in (-1, 0, 1) for each in self.shifts_of(today + days * DAY)]
        shift = shifts[bisect_right(shifts, moment, key=lambda each: each.start) - 1]
        return shift if unit == "shift" else self.period_of(shift.day, unit)

    def period_of(self, day: date, unit: Literal["day", "week"]) -> Period:
        first, days = (day, 1) if unit == "day" else (day - day.weekday() * DAY, 7)
        return Period(unit, first, self._dawn(first), self._dawn(first + days * DAY))

    def before(self, period: Period) -> Period:
        return self.period_at(period.start - MINUTE, period.unit)

    def after(self, period: Period) -> Period:
        return self.period_at(period.end, period.unit)

    def shifts_of(self, day: date) -> list[Period]:
        """In order, without any that the clocks skip entirely."""
        names = sorted(self.shifts, key=lambda name: self.shifts[name])
        starts = [self.moment_of(datetime.combine(day, self.shifts[name])) for name in names]
        ends = [*starts[1:], self._dawn(day + DAY)]
        return [
            Period("shift", day, start, end, name)
            for name, start, end in zip(names, starts, ends, strict=True)
            if start < end
        ]

    def moment_of(self, clock: datetime) -> datetime:
        """When the plant's clocks first show a time, or jump past it. A zone that it has counts."""
        if clock.tzinfo:
            return clock.astimezone(UTC)
        moment = clock.replace(tzinfo=self.zone).astimezone(UTC)
        # A skipped time comes out as late as it lies in the gap, and so after its later ones.
        while self._clock(moment - MINUTE) >= clock and self._clock(moment) != clock:
            moment -= MINUTE
        return moment

    def _clock(self, moment: datetime) -> datetime:
        return moment.astimezone(self.zone).replace(tzinfo=None)

    def _dawn(self, day: date) -> datetime:
        return self.moment_of(datetime.combine(day, min(self.shifts.values())))
