"""The wall clock, for the code that is allowed to read it."""

from datetime import UTC, datetime


def now() -> datetime:
    return datetime.now(UTC)
