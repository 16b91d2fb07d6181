"""The paper's verdict on one cut."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cutwatch.detection import verdict
from cutwatch.detection.channel import alarm_context, alarm_id
from cutwatch.lab.paper.equations import FASTEST_FEED_MM_MIN, SLOWEST_FEED_MM_MIN
from cutwatch.lab.paper.limits import Excursion, TimedLimits, build_limits, first_violation
from cutwatch.lab.paper.options import PaperOptions
from cutwatch.lab.paper.segments import Segment
from cutwatch.model.alarm import Alarm
from cutwatch.model.cut import Cut
from cutwatch.model.layout import LOST_SAMPLES, PAST_END
from cutwatch.model.limits import FEWEST_TO_ALARM

WINDOW = f"{SLOWEST_FEED_MM_MIN:g} to {FASTEST_FEED_MM_MIN:g} mm/min"
NO_POSITIONS = "the paper's method finds its segments by the feed, and no axis was recorded"
NO_SEGMENT = f"the feed is not within the paper's {WINDOW}"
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


def obstacle(cut: Cut, segment: Segment | None, references: Sequence[Segment]) -> str | None:
    """Why a cut cannot be compared with its references, if there is a reason."""
    if not cut.context.by_path:
        return NO_POSITIONS
    if not cut.limit_versions:
        return cut.reason
    if segment is None:
        return NO_SEGMENT
    if cut.disturbance == verdict.JOINED or segment.first == 0:
        return verdict.JOINED
    if len(references) < FEWEST_TO_ALARM:
        return f"{len(references)} references with a segment are too few to judge by"
    return None


def judge(
    cut: Cut, segment: Segment | None, references: Sequence[Segment], options: PaperOptions
) -> Judged:
    """`cut` is as the default method found and named it. Its verdict there counts for nothing."""
    if (reason := obstacle(cut, segment, references)) or segment is None:
        return Judged(replace(cut, verdict="unmonitored", reason=reason), segment)
    times = segment.trace.time[segment.rows]
    cut = replace(cut, start_s=float(times[0]), end_s=float(times[-1]))
    limits = build_limits(references, segment.trace.period_s, options)
    if violation := first_violation(segment, limits, options.running_mean):
        alarm = _alarm(cut, segment, violation)
        return Judged(replace(cut, verdict="alarm", reason=alarm.message), segment, limits, alarm)
    reason = _unchecked(segment, limits)
    cut = replace(cut, verdict="unmonitored" if reason else "ok", reason=reason)
    return Judged(cut, segment, limits)


def _unchecked(segment: Segment, limits: TimedLimits) -> str | None:
    """Why a segment that kept to its limits is still not known to be good."""
    gaps = np.diff(segment.trace.sequence[segment.rows]) > 1
    if gaps.any() or not np.isfinite(segment.load).all():
        return verdict.BLINDNESS[LOST_SAMPLES]
    duration_s = float(segment.elapsed_s[-1])
    slack_s = LENGTH_SLACK_S + LENGTH_SLACK_SHARE * limits.duration_s
    if duration_s > limits.duration_s + slack_s:
        return verdict.BLINDNESS[PAST_END]
    if duration_s < limits.duration_s - slack_s:
        covered = duration_s / limits.duration_s
        return f"the segment ended after {covered:.0%} of the time of its references"
    return None


def _alarm(cut: Cut, segment: Segment, violation: Excursion) -> Alarm:
    verb = "rose" if violation.rose else "fell"
    load = f"{violation.value:.4g} {verdict.UNITS[cut.context.load_role]}"
    return Alarm(
        **alarm_context(cut.machine, cut.context),
        id=alarm_id(cut.id),
        kind=f"load_{verb}",
        severity="warning",
        message=(
            f"load {verb} to {load} (limit {violation.limit:.4g}), "
            f"{violation.elapsed_s:.2f} s into the cut"
        ),
        time=cut.time,
        detected=cut.time,
        time_s=float(segment.trace.time[violation.known_at]),
        cut=cut.id,
        sequence=int(segment.trace.sequence[violation.known_at]),
        value=violation.value,
        limit=violation.limit,
        limit_version=max(cut.limit_versions),
        source_machines=cut.source_machines,
    )
