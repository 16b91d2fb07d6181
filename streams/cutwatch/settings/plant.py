"""The plant's clocks and shifts: the `[plant]` section."""

from datetime import time
from typing import Annotated, Any
from zoneinfo import ZoneInfo

from pydantic import BaseModel, ConfigDict, Field, field_validator
from tzlocal import get_localzone

from cutwatch.errors import InputError
from cutwatch.model.shifts import Calendar

ShiftName = Annotated[str, Field(pattern=r"^\S(.*\S)?$", max_length=40)]


class PlantSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    # This host's, unless it is given.
    time_zone: ZoneInfo | None = None
    shifts: Annotated[dict[ShiftName, time], Field(min_length=1, max_length=24)] = {
        "early": time(6),
        "late": time(14),
        "night": time(22),
    }

    @field_validator("shifts", mode="before")
    @classmethod
    def _clock_times(cls, shifts: Any) -> Any:
        """Takes "6:00" too. A bare 6 is refused, or it would be read as six seconds."""
        if not isinstance(shifts, dict):
            return shifts
        if not all(isinstance(start, str | time) for start in shifts.values()):
            raise ValueError('give the time at which each shift begins, as early = "06:00"')
        return {name: str(start).strip().zfill(5) for name, start in shifts.items()}

    @field_validator("shifts")
    @classmethod
    def _distinct_minutes(cls, shifts: dict[str, time]) -> dict[str, time]:
        for name, start in shifts.items():
            if start.tzinfo or start.second or start.microsecond:
                raise ValueError(f'{name}: give only the time at which it begins, as "06:00"')
        if len(set(shifts.values())) < len(shifts):
            raise ValueError("two shifts begin at the same time")
        return shifts

    @property
    def calendar(self) -> Calendar:
        try:
            return Calendar(self.time_zone or get_localzone(), self.shifts)
        except (LookupError, ValueError):
            raise InputError("this host's time zone has no name: set plant.time_zone") from None
