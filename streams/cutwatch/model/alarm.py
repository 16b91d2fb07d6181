"""An alarm, or any other event that people are told of."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal

from cutwatch.model.context import Context
from cutwatch.model.cut import WatchLevel
from cutwatch.model.findings import (
    ALARM_KINDS,
    Cause,
    Finding,
    Severity,
    describe_alarm,
    likely_cause,
)
from cutwatch.model.names import derive_id, tidy_fields

Category = Literal["cut", "link", "health", "wear", "cutter"]


@dataclass(frozen=True, kw_only=True)
class Alarm:
    id: str
    machine: str
    category: Category = "cut"
    kind: str
    severity: Severity
    message: str
    time: datetime
    detected: datetime
    time_s: float | None = None
    escalated: bool = False
    late: bool = False
    simulated: bool = False
    cut: str | None = None
    stream: str | None = None
    sequence: int | None = None
    line: int | None = None
    program: str | None = None
    block: int | None = None
    tool: str | None = None
    material: str | None = None
    part: str | None = None
    signal: str | None = None
    value: float | None = None
    limit: float | None = None
    window_s: float | None = None
    path: float | None = None
    watch: WatchLevel | None = None
    limit_version: int | None = None
    source_machines: tuple[str, ...] = ()
    # These are not in alarm.avsc, which subscribers know by its fingerprint.
    channel: int | None = None
    findings: tuple[Finding, ...] = ()
    cause: Cause | None = None
    operation: str | None = None
    # The machine chose the references of its limits itself, and no person has confirmed them.
    provisional: bool = False
    # Its stream is a recording, so no machine is making that cut now.
    recorded: bool = False
    # When the adapter sent the newest sample that it needed. Only a live monitor knows;
    # what is raised afterwards has the nearest time to that which is known, if any.
    sent: datetime | None = None

    def __post_init__(self) -> None:
        tidy_fields(self, "machine", "part")


def alarm_id(cut_id: str) -> str:
    """A cut has one alarm, however often that is escalated or found again."""
    return derive_id(cut_id, "alarm")


def alarm_context(machine: str, context: Context) -> dict[str, Any]:
    """The fields of an alarm that say where it arose."""
    names = ("stream", "simulated", "channel", "program", "block", "tool", "material", "part")
    where = {name: getattr(context, name) for name in names}
    return where | {"machine": machine, "signal": context.load_role, "recorded": context.recorded}


def finding_fields(
    findings: tuple[Finding, ...], tool: str | None, where: str = ""
) -> dict[str, Any]:
    """The fields of an alarm that follow from its findings. The last is the gravest."""
    last = findings[-1]
    names = ("severity", "signal", "value", "limit", "time_s", "sequence", "window_s", "path")
    return {name: getattr(last, name) for name in names} | {
        "kind": ALARM_KINDS[last.kind],
        "message": describe_alarm(findings, tool, where),
        "cause": likely_cause(findings),
        "escalated": len(findings) > 1,
        "findings": findings,
    }
