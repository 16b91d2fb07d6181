"""Alarms as `react` gets them."""

from datetime import timedelta

from cutwatch.model.alarm import Alarm
from cutwatch.telemetry.clock import now


def alarm(name="a", *, age_s=0.0, **fields):
    """A breakage that a live monitor has found with the machine's own confirmed limits."""
    sent = now() - timedelta(seconds=age_s)
    usual = {
        "machine": "lathe-1",
        "kind": "load_fell",
        "severity": "critical",
        "cause": "breakage",
        "message": "T3 probably broke",
        "cut": f"cut-{name}",
        "channel": 1,
        "tool": "T3",
        "operation": "roughing",
        "watch": "own",
    }
    return Alarm(id=name, time=sent, detected=sent, sent=sent, **usual | fields)
