"""Hold the stops that a backtest would have made to what really happened to each part."""

from cutwatch.model.reactions import Action
from line_scores import SLACK_SAMPLES, LineScore

# A chipped edge must be changed, but can finish its part. After any other fault, cutting on harms
# the next tool, the machine or every further part.
NEEDS_NO_STOP = "chipping"


def score_night(parts_and_reports, name):
    """`notes` lists each false stop, and each stop that was needed and not made."""
    score = LineScore()
    for part, report in parts_and_reports:
        trace, fault = report.stream.trace, part.fault
        where = f"{name}, part {report.stream.name}, {part.case}"
        score.counts.update(parts=1, cuts=len(part.cuts), seconds=len(trace) * trace.period_s)
        actions = {action for each in report.reactions for action in each.reaction.actions}
        stop = next((each for each in report.reactions if each.is_stop), None)
        slack_s = SLACK_SAMPLES * trace.period_s
        early = stop and fault and stop.time_s is not None and stop.time_s < fault.onset_s - slack_s
        if stop and (early or not fault):
            what = "false" if max(part.ages.values()) <= 1 else "worn out"
            told = next((x.message for x in report.alarms if x.id == stop.reaction.alarm), "")
            score.note(what, f"{where}: {stop.reaction.cause} at {stop.time_s} s: {told}")
        elif part.is_good:
            score.counts["good rejected"] += Action.REJECT_PART in actions
        elif fault and fault.cause == NEEDS_NO_STOP:
            score.counts.update(chipped=1, changed=bool(stop or Action.CHANGE_TOOL in actions))
        elif fault:
            _score_needed(score, part, report, slack_s, where)
    return score


def _score_needed(score, part, report, slack_s, where):
    fault, stops = part.fault, [each for each in report.reactions if each.reaction.stops]
    score.counts.update(["needed", f"needed {fault.cause}"])
    if not stops:
        told = [f"{x.cause}, {x.severity}" for x in report.alarms] or "no alarm"
        score.note("missed", f"{where} of {fault.tool}: {told}")
        rejected = (Action.REJECT_PART in each.reaction.actions for each in report.reactions)
        score.counts["missed, yet rejected"] += any(rejected)
        return
    score.counts.update(["made", f"made {fault.cause}"])
    at_once = (each.time_s for each in stops if Action.STOP_NOW in each.reaction.actions)
    score.counts["in its cut"] += any(time_s <= fault.until_s + slack_s for time_s in at_once)
