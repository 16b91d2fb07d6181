"""The likely cause of an alarm, from its findings."""

from collections.abc import Sequence

from cutwatch.model.findings import Cause, Finding, FindingKind

# No overload sets in within this time, but the spike of a break does.
ABRUPT_S = 0.016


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
            return "breakage" if last.window_s and last.window_s < ABRUPT_S else "overload"
    return "breakage" if last.severity == "critical" else "unknown"
