"""Say of an alarm when its sample was sent, and whether that was too long ago."""

import time
from dataclasses import replace
from datetime import UTC, datetime

from cutwatch.detection.channel import LATEST_TIME
from cutwatch.detection.engine import Engine
from cutwatch.model.alarm import Alarm

# An alarm is late if its sample was sent longer ago than this.
LATE_S = 1.0


def last_sent(engine: Engine, machine: str) -> datetime | None:
    """When the newest sample that the engine has taken in was sent, if its frame says."""
    sent = engine.progress(machine).sent
    return datetime.fromtimestamp(sent, UTC) if 0 < sent < LATEST_TIME else None


def timed(alarm: Alarm, engine: Engine) -> Alarm:
    """Call while the engine is still at the sample that raised it."""
    if (sent := last_sent(engine, alarm.machine)) is None:
        return alarm
    return replace(alarm, sent=sent, late=sent.timestamp() < time.time() - LATE_S)
