"""What `cutwatch doctor` reports."""

from dataclasses import dataclass
from typing import Literal

Level = Literal["ok", "warning", "problem"]

# Alarms carry these clocks' times, and latency and lag are measured between them.
CLOCK_TOLERANCE_S = 2.0


@dataclass(frozen=True)
class Diagnosis:
    """A `problem` means that something is not watched, or that an alarm would not arrive."""

    level: Level
    subject: str
    message: str
    advice: str | None = None


def clock_finding(subject: str, whose: str, ahead_s: float, against: str) -> list[Diagnosis]:
    if abs(ahead_s) <= CLOCK_TOLERANCE_S:
        return []
    side = "ahead of" if ahead_s > 0 else "behind"
    message = f"{whose} clock is {abs(ahead_s):.1f} s {side} {against}"
    return [Diagnosis("warning", subject, message, "Set both by the same NTP server.")]
