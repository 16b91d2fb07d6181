"""Steps and reports in the plant's record, as `react` and `process` leave them."""

from datetime import timedelta

from cutwatch.model.handshakes import PlcStatus
from cutwatch.model.reactions import ReactionStep, ResetSource, StepKind
from cutwatch.reactions.policy import Whereabouts, decide, shown_at
from cutwatch.settings.reactions import ReactionSettings
from cutwatch.store.sql.reactions import steps
from cutwatch.telemetry.clock import now

PLC = "modbus://plc-1:502"
# Each step's delay, in seconds.
NOT_ARMED = {"decided": 0.003, "would_have": 0.003}
SET = {"decided": 0.003, "written": 0.005, "read_back": 0.007}
LOST = {"decided": 0.003, "failed": 1.0}


def record(connection, alarm, delays):
    settings = ReactionSettings(armed="would_have" not in delays, trial=True)
    reaction = decide(alarm, Whereabouts(now=shown_at(alarm)), settings)
    taken = [
        ReactionStep(
            kind=StepKind(kind),
            time=reaction.shown + timedelta(seconds=delay_s),
            reaction=reaction,
            plc=PLC,
            reset_by=ResetSource.MACHINE if kind == "reset" else None,
            error="no answer" if kind == "failed" else None,
        )
        for kind, delay_s in delays.items()
    ]
    steps.add_all(connection, taken)


def status(machine, *, age_s=0.0, **fields):
    usual = {"armed": True, "trial": False, "plc": PLC, "heartbeat": True, "watching": False}
    return PlcStatus(machine=machine, time=now() - timedelta(seconds=age_s), **usual | fields)
