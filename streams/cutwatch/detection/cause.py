"""The likely cause of an alarm, from its findings."""

from collections.abc import Sequence

from cutwatch.model.findings import Cause, Finding, FindingKind


def likely_cause(findings: Sequence[Finding]) -> Cause:
    last = findings[-1]
    match last.kind:
        case FindingKind.LOAD_IN_RAPID:
            return "collision"
        case FindingKind.LOAD_ABSENT:
            return "no_contact"
        case FindingKind.THRUST_ROSE:
            return "chipping"
        case FindingKind.LOAD_ROSE:
            return "overload"
        case FindingKind.LOAD_SPIKED:
            return "breakage"
    return "breakage" if last.severity == "critical" else "unknown"
