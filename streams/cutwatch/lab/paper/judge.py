"""The paper's verdict on one cut."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cutwatch.lab.paper.equations import FASTEST_FEED_MM_MIN, SLOWEST_FEED_MM_MIN
from cutwatch.lab.paper.limits import Excursion, TimedLimits, build_limits, first_violation
from cutwatch.lab.paper.options import PaperOptions
from cutwatch.lab.paper.segments import Segment
from cutwatch.model.alarm import Alarm, alarm_context, alarm_id, finding_fields
from cutwatch.model.cut import Cut
from cutwatch.model.findings import Finding, FindingKind
from cutwatch.model.limits import FEWEST_TO_ALARM
from cutwatch.model.reasons import Reason, Why, code_of

NO_SEGMENT = Reason(Why.PAPER_NO_SEGMENT, (f"{SLOWEST_FEED_MM_MIN:g}", f"{FASTEST_FEED_MM_MIN:g}"))
# The filter's ringing moves each edge of a segment by up to its delay, and machines differ in
# how long they take over a cut.
LENGTH_SLACK_S = 0.3
LENGTH_SLACK_SHARE = 0.03


@dataclass(frozen=True)
class Judged:
    cut: Cut
    segment: Segment | None = None
    limits: TimedLimits | None = None
    alarm: Alarm | None = None


def obstacle(cut: Cut, segment: Segment | None, references: Sequence[Segment]) -> Reason | None:
    """Why a cut cannot be compared with its references, if there is a reason."""
    if not cut.context.by_path:
        return Reason(Why.PAPER_NEEDS_AXES)
    if (cut.context.channel, cut.context.spindle) != (1, 1):
        return Reason(Why.PAPER_ONE_SPINDLE)
    if not cut.limit_versions:
        return cut.why_not_ok or Reason(Why.LEARNING)
    if segment is None:
        return NO_SEGMENT
    if code_of(cut.why_no_reference) is Why.JOINED or segment.first == 0:
        return Reason(Why.JOINED)
    if len(references) < FEWEST_TO_ALARM:
        return Reason(Why.TOO_FEW_REFERENCES, (str(len(references)),))
    return None


def judge(
    cut: Cut, segment: Segment | None, references: Sequence[Segment], options: PaperOptions
) -> Judged:
    """`cut` is as the default method found and named it. Its verdict there counts for nothing."""
    reason, cut = obstacle(cut, segment, references), replace(cut, why_not_ok=None, findings=())
    if reason or segment is None:
        return Judged(replace(cut, verdict="unmonitored", why_not_ok=reason), segment)
    times = segment.trace.time[segment.rows]
    cut = replace(cut, start_s=float(times[0]), end_s=float(times[-1]))
    limits = build_limits(references, segment.trace.period_s, options)
    if violation := first_violation(segment, limits, options.running_mean):
        alarm = _alarm(cut, segment, violation)
        return Judged(
            replace(cut, verdict="alarm", findings=alarm.findings), segment, limits, alarm
        )
    reason = _unchecked(segment, limits)
    cut = replace(cut, verdict="unmonitored" if reason else "ok", why_not_ok=reason)
    return Judged(cut, segment, limits)


def _unchecked(segment: Segment, limits: TimedLimits) -> Reason | None:
    """Why a segment that kept to its limits is still not known to be good."""
    gaps = np.diff(segment.trace.sequence[segment.rows]) > 1
    if gaps.any() or not np.isfinite(segment.load).all():
        return Reason(Why.LOST_SAMPLES)
    duration_s = float(segment.elapsed_s[-1])
    slack_s = LENGTH_SLACK_S + LENGTH_SLACK_SHARE * limits.duration_s
    if duration_s > limits.duration_s + slack_s:
        return Reason(Why.PAST_END)
    if duration_s < limits.duration_s - slack_s:
        covered = duration_s / limits.duration_s
        return Reason(Why.PAPER_ENDED_EARLY, (f"{covered:.0%}",))
    return None


def _alarm(cut: Cut, segment: Segment, violation: Excursion) -> Alarm:
    finding = Finding(
        kind=FindingKind.LOAD_ROSE if violation.rose else FindingKind.LOAD_FELL,
        detector="paper",
        severity="warning",
        signal=cut.context.load_role,
        value=violation.value,
        limit=violation.limit,
        time_s=float(segment.trace.time[violation.known_at]),
        sequence=int(segment.trace.sequence[violation.known_at]),
        path=violation.elapsed_s,
        path_unit="s",
    )
    fields = alarm_context(cut.machine, cut.context) | finding_fields((finding,), cut.context.tool)
    # An alarm's own path is in mm wherever there are positions.
    del fields["path"]
    return Alarm(
        **fields,
        id=alarm_id(cut.id),
        time=cut.time,
        detected=cut.time,
        cut=cut.id,
        limit_version=max(cut.limit_versions),
        source_machines=cut.source_machines,
    )
