import asyncio
import threading

import pytest

from cutwatch.errors import InputError, ServerError
from cutwatch.telemetry import retry
from cutwatch.telemetry.retry import Backoff, restarting, retrying

AT_ONCE = Backoff(0, 0)


def failing(*errors):
    """A function that raises these in turn, and then returns."""
    left = list(errors)

    def call():
        if left:
            raise left.pop(0)
        return "done"

    return call


class NotingStop(threading.Event):
    """Notes each wait instead of waiting, and is set after so many."""

    def __init__(self, count):
        super().__init__()
        self.count, self.waits = count, []

    def wait(self, timeout):
        self.waits.append(timeout)
        if len(self.waits) == self.count:
            self.set()


def test_only_the_named_errors_are_reported_and_tried_again():
    reported, down = [], ServerError("down")
    patiently = retrying(ServerError, AT_ONCE, reported.append)
    assert patiently(failing(down, down))() == "done"
    with pytest.raises(KeyError):
        patiently(failing(KeyError()))()
    assert reported == [down, down]


def test_when_time_is_up_the_error_itself_is_raised():
    with pytest.raises(ServerError, match="down"):
        retrying(ServerError, AT_ONCE, within_s=0)(failing(ServerError("down")))()


@pytest.mark.parametrize(
    ("stable_s", "waits"), [(60, [1, 2, 4, 4, 10, 20, 1]), (-1, [1, 1, 1, 1, 10, 20, 1])]
)
def test_waits_double_and_begin_anew_after_a_refusal_or_a_stable_run(monkeypatch, stable_s, waits):
    monkeypatch.setattr(retry, "LEAST_SHARE", 1.0)
    monkeypatch.setattr(retry, "STABLE_S", stable_s)
    errors, reported, stop = [OSError()] * 4 + [InputError("refused")] * 2, [], NotingStop(7)
    again = restarting(Backoff(1, 4), reported.append, refused=Backoff(10, 60), stop=stop)
    again(failing(*errors))()
    assert (stop.waits, reported) == (waits, errors)


def test_cancelling_is_no_failure_and_ends_the_restarts():
    reported = []

    async def session():
        asyncio.current_task().cancel()
        await asyncio.sleep(60)

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(restarting(AT_ONCE, reported.append)(session)())
    assert reported == []
