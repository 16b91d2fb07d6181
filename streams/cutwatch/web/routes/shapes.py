"""What several routes take in and give out."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated

from fastapi import Query
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field

from cutwatch.alarms.life_cycle import LONGEST_REASON
from cutwatch.jobs.cut_feedback import FeedbackOutcome, told
from cutwatch.model.changes import Author
from cutwatch.model.names import LONGEST_NAME, check_name, tidy_name
from cutwatch.model.roles import CHANNELS
from cutwatch.store.sql.alarms.feedback import Feedback
from cutwatch.store.sql.archive import versions
from cutwatch.telemetry.clock import now
from cutwatch.web.security.access import Caller
from cutwatch.web.services import Services

LARGEST_PAGE = 1000
LARGEST_NUMBER = 2**63 - 1


def _in_range(time: datetime) -> datetime:
    if not 1970 <= time.year < 9999:
        raise ValueError("the year must be from 1970 to 9998")
    return time


def _in_utc(time: datetime) -> datetime:
    return time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)


Name = Annotated[
    str, Field(max_length=LONGEST_NAME), AfterValidator(lambda text: check_name("text", text))
]
# A name to look up, in an address.
Typed = Annotated[str, AfterValidator(tidy_name)]
# An MES and a form both send an empty field for none.
OptionalName = Annotated[Name | None, BeforeValidator(lambda text: None if text == "" else text)]
# It may have no zone.
ClockTime = Annotated[datetime, AfterValidator(_in_range)]
Time = Annotated[ClockTime, AfterValidator(_in_utc), Field(description="With no zone, UTC.")]
Limit = Annotated[int, Query(ge=1, le=LARGEST_PAGE)]
Channel = Annotated[int, Field(ge=CHANNELS[0], le=CHANNELS[-1])]
Position = Annotated[int, Field(ge=0, le=LARGEST_NUMBER)]


class Body(BaseModel):
    """A misspelt field is refused, not passed over."""

    model_config = ConfigDict(extra="forbid", frozen=True)


class Problem(BaseModel):
    detail: str


class Remark(Body):
    who: OptionalName = Field(None, description="For whom a token acts. A user is who signed in.")
    why: str | None = Field(None, max_length=LONGEST_REASON)

    def as_author(self, caller: Caller) -> Author:
        return Author(who=caller.name(self.who), why=self.why, time=now())

    def as_feedback(self, caller: Caller, *, good: bool) -> Feedback:
        return Feedback(good=good, who=caller.name(self.who), comment=self.why or None, time=now())


@dataclass(frozen=True)
class FeedbackResult:
    """What operator feedback did, and the operation's new limit version if it has one."""

    message: str
    operation: str | None
    limit_version: int | None


def settle(services: Services, outcome: FeedbackOutcome) -> FeedbackResult:
    if not outcome.operation:
        services.board.expire()
        return FeedbackResult(outcome.message, None, None)
    services.rebuild()
    with services.database.read() as connection:
        operation = versions.get_operation(connection, outcome.operation)
        message = told(connection, outcome)
    return FeedbackResult(message, operation.id, operation.limit_version)
