"""Which events a subscriber gets, and when one that failed is tried again."""

from cutwatch.alarms.life_cycle import RANK, AlarmEvent
from cutwatch.settings.subscribers import Interest

# The waits between attempts. The last repeats, and is short, as a late alarm is of little use.
RETRY_S = (1.0, 2.0, 4.0, 8.0)
# An endpoint's Retry-After is honoured up to this.
LONGEST_ASKED_S = 60.0
# About four minutes of being told that the event itself is unacceptable.
MOST_REFUSALS = 30


class UndeliveredError(Exception):
    """Its text is stored and logged, so it holds no URL and nothing that the receiver wrote."""

    def __init__(
        self, cause: str, *, refused: bool = False, gone: bool = False, asked_s: float = 0.0
    ) -> None:
        """`refused` blames the event. `gone` says that the subscriber wants no more of any."""
        super().__init__(cause)
        self.refused, self.gone = refused, gone
        self.asked_s = asked_s


def wants(interest: Interest, event: AlarmEvent) -> bool:
    alarm = event.alarm
    pairs = (
        (interest.machines, alarm.machine),
        (interest.categories, alarm.category),
        (interest.kinds, alarm.kind),
        (interest.changes, event.change),
    )
    return RANK[alarm.severity] >= RANK[interest.min_severity] and all(
        allowed is None or value in allowed for allowed, value in pairs
    )


def retry_after(earlier_attempts: int, refusals: int, asked_s: float) -> float | None:
    """Seconds until the next attempt; None to set the event aside. An outage never does that."""
    if refusals >= MOST_REFUSALS:
        return None
    return max(RETRY_S[min(earlier_attempts, len(RETRY_S) - 1)], min(asked_s, LONGEST_ASKED_S))
