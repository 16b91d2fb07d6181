"""What a detector saw. An alarm holds its findings, and its words are made from them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from cutwatch.model.roles import PARTS, unit_of

Severity = Literal["info", "warning", "critical"]
# `no_contact`: the tool or the part is missing.
Cause = Literal["breakage", "chipping", "no_contact", "overload", "collision", "unknown"]


class FindingKind(StrEnum):
    LOAD_ROSE = "load_rose"
    LOAD_FELL = "load_fell"
    # A spike, and at once the loss of most of the load.
    LOAD_COLLAPSED = "load_collapsed"
    LOAD_IN_RAPID = "load_in_rapid"
    # Abruptly, from a load that had been as usual.
    LOAD_SPIKED = "load_spiked"
    # The cut never took up its load.
    LOAD_ABSENT = "load_absent"
    # A feed axis's load rose and stayed, and the spindle's hardly did.
    THRUST_ROSE = "thrust_rose"
    # Above a limit that a person has set.
    OVER_FIXED_LIMIT = "over_fixed_limit"


# The kind of alarm that each raises, which is what subscribers filter by.
ALARM_KINDS = {
    FindingKind.LOAD_ROSE: "load_rose",
    FindingKind.LOAD_FELL: "load_fell",
    FindingKind.LOAD_COLLAPSED: "load_fell",
    FindingKind.LOAD_IN_RAPID: "collision",
    FindingKind.LOAD_SPIKED: "load_rose",
    FindingKind.LOAD_ABSENT: "load_fell",
    FindingKind.THRUST_ROSE: "load_rose",
    FindingKind.OVER_FIXED_LIMIT: "load_rose",
}
_CAUSES: dict[FindingKind, Cause] = {
    FindingKind.LOAD_ROSE: "overload",
    FindingKind.LOAD_FELL: "breakage",
    FindingKind.LOAD_COLLAPSED: "breakage",
    FindingKind.LOAD_IN_RAPID: "collision",
    FindingKind.LOAD_SPIKED: "breakage",
    FindingKind.LOAD_ABSENT: "no_contact",
    FindingKind.THRUST_ROSE: "chipping",
    FindingKind.OVER_FIXED_LIMIT: "overload",
}
_HEADLINES: dict[Cause, str] = {
    "breakage": "{tool} probably broke{where}",
    "chipping": "{tool} probably chipped{where}",
    "no_contact": "{tool} cut nothing{where}, so it or the part is probably missing",
    "overload": "{tool} is overloaded{where}",
    "collision": "{tool} probably crashed",
    "unknown": "{tool} cut unusually{where}",
}
MOST_DECIMALS = 6
_SEEN = {
    FindingKind.LOAD_ROSE: "load rose to {load}{place}",
    FindingKind.LOAD_FELL: "load fell to {load}{place}",
    FindingKind.LOAD_COLLAPSED: "load spiked and fell to {load}{place}",
    FindingKind.LOAD_IN_RAPID: "load rose to {load} during a rapid move",
    FindingKind.LOAD_SPIKED: "load rose to {load}{place}",
    FindingKind.LOAD_ABSENT: "load stayed at {load}{place}",
    FindingKind.THRUST_ROSE: "thrust rose to {load}{place}",
    FindingKind.OVER_FIXED_LIMIT: "load passed its fixed limit at {load}{place}",
}


@dataclass(frozen=True, kw_only=True)
class Finding:
    kind: FindingKind
    detector: str
    severity: Severity
    signal: str
    value: float
    limit: float
    # The source's time, and the number, of the newest sample that it needed.
    time_s: float
    sequence: int
    # What `value` is the mean over; None for a cut's overall level.
    window_s: float | None = None
    # How far into its cut; None outside one.
    path: float | None = None
    path_unit: Literal["mm", "s"] = "mm"


def likely_cause(findings: Sequence[Finding]) -> Cause:
    last = findings[-1]
    if last.kind is FindingKind.LOAD_FELL and last.severity != "critical":
        return "unknown"
    return _CAUSES[last.kind]


def describe_alarm(findings: Sequence[Finding], tool: str | None, where: str = "") -> str:
    """The likely cause in an operator's words, and then what was seen. `where` names the cut."""
    name = "the tool" if not tool else f"tool {tool}" if tool[0].isdigit() else tool
    headline = _HEADLINES[likely_cause(findings)].format(tool=name, where=where and f" in {where}")
    return f"{headline}: {describe_findings(findings)}"


def describe_findings(findings: Sequence[Finding]) -> str:
    """What was seen, in its order. It claims no cause."""
    return "; then ".join(map(_describe, findings))


def _describe(finding: Finding) -> str:
    value, limit = _rounded(finding.value, finding.limit)
    axis = PARTS[finding.signal].base[0].upper() if PARTS[finding.signal].channel else None
    load = f"{value} {unit_of(finding.signal)}{f' on {axis}' if axis else ''} (limit {limit})"
    digits = 1 if finding.path_unit == "mm" else 2
    place = ""
    if finding.path is not None:
        place = f", {finding.path:.{digits}f} {finding.path_unit} into the cut"
    return _SEEN[finding.kind].format(load=load, place=place)


def _rounded(value: float, limit: float) -> tuple[str, str]:
    """To two digits of the larger, or as many more as tell them apart."""
    size = max(abs(value), abs(limit))
    decimals = max(1 - math.floor(math.log10(size)), 0) if 0 < size < math.inf else 0
    while decimals < MOST_DECIMALS and round(value, decimals) == round(limit, decimals):
        decimals += 1
    return f"{value:z.{decimals}f}", f"{limit:z.{decimals}f}"
