"""Set the interpreter up for a role in which an alarm must not wait."""

import gc
import sys

# How long any other thread may keep the interpreter from the one that has an alarm.
SWITCH_S = 0.0003
# A collection takes milliseconds, and at the default comes with every large fetch.
GC_THRESHOLD = 40_000


def favour_promptness() -> None:
    """Call once start-up is over: what exists by then is never looked at by the collector."""
    sys.setswitchinterval(SWITCH_S)
    gc.freeze()
    gc.set_threshold(GC_THRESHOLD)
