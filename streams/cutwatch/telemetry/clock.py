"""The wall clock, for the code that is allowed to read it."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from datetime import UTC, datetime

_set_time: ContextVar[datetime | None] = ContextVar("set_time", default=None)


def now() -> datetime:
    return _set_time.get() or datetime.now(UTC)


@contextmanager
def set_to(time: datetime) -> Iterator[None]:
    """Make it this time for the calling thread, as a backtest must, which outruns the real one."""
    token = _set_time.set(time)
    try:
        yield
    finally:
        _set_time.reset(token)
