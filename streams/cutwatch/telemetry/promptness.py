"""Set the interpreter up for a role that runs all day."""

import gc
import sys

# How long any other thread may keep the interpreter from the one that has an alarm.
SWITCH_S = 0.0003
# A collection takes milliseconds, and at the default comes with every large fetch.
GC_THRESHOLD = 40_000


def collect_seldom() -> None:
    """Call once start-up is over: what exists by then is never looked at by the collector."""
    gc.freeze()
    gc.set_threshold(GC_THRESHOLD)


def favour_promptness() -> None:
    """As `collect_seldom`, for a role in which an alarm must not wait."""
    sys.setswitchinterval(SWITCH_S)
    collect_seldom()
