"""What a detector saw. An alarm holds its findings, and its words are made from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from cutwatch.model.roles import unit_of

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


# The kind of alarm that each raises, which is what subscribers filter by.
ALARM_KINDS = {
    FindingKind.LOAD_ROSE: "load_rose",
    FindingKind.LOAD_FELL: "load_fell",
    FindingKind.LOAD_COLLAPSED: "load_fell",
    FindingKind.LOAD_IN_RAPID: "collision",
    FindingKind.LOAD_SPIKED: "load_rose",
    FindingKind.LOAD_ABSENT: "load_fell",
    FindingKind.THRUST_ROSE: "load_rose",
}
_SEEN = {
    FindingKind.LOAD_ROSE: "load rose to {load}{place}",
    FindingKind.LOAD_FELL: "load fell to {load}{place}",
    FindingKind.LOAD_COLLAPSED: "load spiked and fell to {load}{place}",
    FindingKind.LOAD_IN_RAPID: "load rose to {load} during a rapid move",
    FindingKind.LOAD_SPIKED: "load rose to {load}{place}",
    FindingKind.LOAD_ABSENT: "load stayed at {load}{place}",
    FindingKind.THRUST_ROSE: "thrust rose to {load}{place}",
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


def describe_findings(findings: Sequence[Finding]) -> str:
    """What was seen, in its order. It claims no cause."""
    return "; then ".join(map(_describe, findings))


def _describe(finding: Finding) -> str:
    load = f"{finding.value:.4g} {unit_of(finding.signal)} (limit {finding.limit:.4g})"
    digits = 1 if finding.path_unit == "mm" else 2
    place = ""
    if finding.path is not None:
        place = f", {finding.path:.{digits}f} {finding.path_unit} into the cut"
    return _SEEN[finding.kind].format(load=load, place=place)
