"""What one cut tells of the edge that made it."""

import math
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from cutwatch.model.cut import Cut
from cutwatch.model.findings import ALARM_KINDS, Finding, FindingKind

# The spindle's load, whatever its unit; and the feed axes'.
Force = Literal["torque", "thrust"]
# Channel and tool. A sister tool has a name of its own.
Pocket = tuple[int, str | None]
# An alarm that spoils the cut's loads: the edge broke or chipped; it met nothing; anything else.
Mishap = Literal["damage", "no_contact", "upset"]

# Below this share of its references' load, a drive saw air or a remnant of stock.
LEAST_SHARE = 0.3
# The relative error of a mean load, which no reference has freed of warmth and inertia.
MEAN_LOAD_ERROR = 0.1


@dataclass(frozen=True, kw_only=True)
class DriveLoad:
    force: Force
    # The drive's role; empty for the cut's mean load, which is on a scale of its own.
    signal: str
    load: float
    # As a share of the load.
    error: float


@dataclass(frozen=True, kw_only=True)
class EdgeCut:
    cut: str
    operation: str
    channel: int
    tool: str | None
    time: datetime
    # In mm, or in s without positions. Unlike its duration, no override changes it.
    length: float
    loads: tuple[DriveLoad, ...]
    limit_versions: tuple[int, ...] = ()
    # By an override or a hold, say.
    disturbed: bool = False
    mishap: Mishap | None = None

    @property
    def pocket(self) -> Pocket:
        return self.channel, self.tool


def edge_cut(cut: Cut, operation: str) -> EdgeCut:
    return EdgeCut(
        cut=cut.id,
        operation=operation,
        channel=cut.context.channel,
        tool=cut.context.tool,
        time=cut.time,
        length=cut.length if math.isfinite(cut.length) else 0.0,
        loads=tuple(x for x in _loads(cut) if 0 < x.load < math.inf and 0 <= x.error < math.inf),
        limit_versions=cut.limit_versions,
        disturbed=cut.why_no_reference is not None,
        mishap=_mishap(cut.findings[-1]) if cut.findings else None,
    )


def _mishap(finding: Finding) -> Mishap | None:
    grave = finding.severity == "critical"
    if finding.kind is FindingKind.LOAD_ABSENT:
        return "no_contact"
    if finding.kind is FindingKind.THRUST_ROSE:
        return "damage"
    if grave and ALARM_KINDS[finding.kind] == "load_fell":
        return "damage"
    # A worn edge may raise a warning in every cut, and must still be followed.
    return None if finding.kind is FindingKind.LOAD_ROSE and not grave else "upset"


def _loads(cut: Cut) -> list[DriveLoad]:
    if not cut.levels:
        mean = DriveLoad(force="torque", signal="", load=cut.load or 0.0, error=MEAN_LOAD_ERROR)
        return [mean] if cut.loaded and not cut.shared_spindle else []
    return [
        DriveLoad(
            force="torque" if each.signal == cut.context.load_role else "thrust",
            signal=each.signal,
            load=abs(each.load),
            error=each.error,
        )
        for each in cut.levels
        if each.share > LEAST_SHARE
    ]
