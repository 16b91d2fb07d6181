"""An alarm, or any other event that people are told of."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from cutwatch.model.cut import WatchLevel

Severity = Literal["info", "warning", "critical"]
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
