"""The likely cause of an alarm, from its findings."""

from collections.abc import Sequence

from cutwatch.model.findings import Cause, Finding, FindingKind


def likely_cause(findings: Sequence[Finding], *, loaded: bool) -> Cause:
    """`loaded` says whether the cut had carried any load before the last finding."""
    last = findings[-1]
    if last.kind is FindingKind.LOAD_IN_RAPID:
        return "collision"
    if last.kind is FindingKind.LOAD_ROSE:
        # A sudden rise is also how a break begins.
        return "overload" if last.window_s is None else "unknown"
    if not loaded:
        return "no_contact"
    return "breakage" if last.severity == "critical" else "unknown"
