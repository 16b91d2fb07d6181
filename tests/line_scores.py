"""Teach a line's first parts, run the rest as production, and hold the result to its truth."""

import tempfile
import time
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from cutwatch.api import Plant

# A cut is watched if this share of its time in the material was judged.
WATCHED_SHARE = 0.8
# An alarm may come so many samples outside its fault, as the truth's times are not on a sample.
SLACK_SAMPLES = 2
# In lives: no warning of wear may come before the first age, and one must before the second.
TOO_EARLY, TOO_LATE = 0.5, 1.3
# An edge that goes younger than this was lost, and has not had a whole life.
WHOLE_LIFE = 0.8


@dataclass
class LineScore:
    """`counts` has a name, or a name and a fault's case, for a key. `notes` lists what went wrong.

    Alarms that follow a fault on its part are not counted, and those before it count as `early`.
    """

    counts: Counter = field(default_factory=Counter)
    notes: list[tuple[str, str]] = field(default_factory=list)

    def __add__(self, other):
        return LineScore(self.counts + other.counts, self.notes + other.notes)

    def note(self, what, text):
        self.counts[what] += 1
        self.notes.append((what, text))

    def share(self, part, whole):
        return self.counts[part] / self.counts[whole]

    def found_by_case(self):
        cases = sorted(key[1] for key in self.counts if key[0] == "faults")
        return {case: (self.counts["found", case], self.counts["faults", case]) for case in cases}


def score_line(line):
    score, warnings = LineScore(), []
    with tempfile.TemporaryDirectory() as home:
        plant = Plant(home)
        if line.parameterisation:
            plant.calibrate(line.parameterisation)
        plant.learn(line.taught)
        judge, started = plant.check if line.moved else plant.backtest, time.process_time()
        for part, report in zip(line.parts, judge(x.run for x in line.parts), strict=True):
            where = f"{line.name}, {report.stream.name}, {part.case}"
            score.counts["seconds"] += len(report.stream.trace) * report.stream.trace.period_s
            if part.is_good:
                _score_good(score, part, report, where)
            elif part.fault:
                _score_fault(score, part, report, where)
            warnings.append({x.tool for x in report.events if x.kind.startswith("wear")})
            for event in (x for x in report.events if not x.kind.startswith("wear")):
                score.note("event", f"{where}: {event.kind}: {event.message}")
        score.counts["cpu seconds"] += time.process_time() - started
    if not line.moved:
        score_wear(score, line, warnings)
    return score


def _score_good(score, part, report, where):
    score.counts.update({"good": 1, "cuts": len(part.cuts), "ok": report.verdict == "ok"})
    score.counts["alarmed"] += bool(report.alarms)
    for alarm in report.alarms:
        score.note("false", f"{where}: {_describe(alarm)}")
    explained = set()
    for start_s, end_s, tool in part.cuts:
        own = _overlapping(report, tool, start_s, end_s)
        judged = [cut for cut in own if cut.verdict != "unmonitored"]
        seconds = sum(min(cut.end_s, end_s) - max(cut.start_s, start_s) for cut in judged)
        if seconds >= WATCHED_SHARE * (end_s - start_s):
            score.counts["watched"] += 1
        else:
            explained.update(cut.id for cut in own)
            why = next((cut.reason for cut in own if cut not in judged), "no cut covers it")
            score.note("unwatched", f"{where}: {tool} at {start_s:.2f}-{end_s:.2f} s: {why}")
    for cut in report.cuts:
        if cut.verdict == "unmonitored" and cut.id not in explained:
            span = f"{cut.start_s:.2f}-{cut.end_s:.2f} s"
            score.note("surplus", f"{where}: {cut.context.tool} at {span}: {cut.reason}")


def _score_fault(score, part, report, where):
    fault, slack_s = part.fault, SLACK_SAMPLES * report.stream.trace.period_s
    first_s, last_s = fault.onset_s - slack_s, fault.until_s + slack_s
    if report.stream.context.by_place:
        # A slow source has until the end of the tool's work, and gets no slack for an `ok`.
        last_s, slack_s = max(fault.tool_done_s, fault.until_s), 0.0
    where += f" of {fault.tool} at {fault.onset_s:.2f}-{fault.until_s:.2f} s"
    score.counts.update(["faults", ("faults", part.case)])
    timed = [alarm for alarm in report.alarms if alarm.time_s is not None and not alarm.late]
    for alarm in (alarm for alarm in timed if report.raised_s(alarm) < first_s):
        score.note("early", f"{where}: {_describe(alarm)}")
    hits = [x for x in timed if any(first_s <= s <= last_s for s in (x.time_s, report.raised_s(x)))]
    if hits:
        score.counts.update(["found", ("found", part.case)])
        if hits[0].cause != fault.cause:
            score.note("cause", f"{where}: {_describe(hits[0])}")
    else:
        own = _overlapping(report, fault.tool, fault.onset_s, fault.until_s)
        score.note("missed", f"{where}: {[cut.reason or cut.verdict for cut in own]}")
    if fault.cause in ("breakage", "no_contact"):
        for cut in _overlapping(report, fault.tool, fault.onset_s + slack_s, fault.tool_done_s):
            if cut.verdict == "ok":
                score.note("called ok", f"{where}: its cut at {cut.start_s:.2f}-{cut.end_s:.2f} s")


def score_wear(score, line, warnings):
    """`warnings` holds, for each part, the tools that were warned of in it."""
    lives = defaultdict(list)
    for part, warned in zip(line.parts, warnings, strict=True):
        for tool, age in part.ages.items():
            if not lives[tool] or age < lives[tool][-1][-1][0]:
                lives[tool].append([])
            lives[tool][-1].append((age, tool in warned))
    roughers = {part.rougher for part in line.parts}
    for tool, own in lives.items():
        for number, life in enumerate(own):
            last, warned = life[-1][0], next((age for age, was in life if was), None)
            told = "never warned" if warned is None else f"warned at {warned:.2f} lives"
            text = f"{line.name}, edge {number + 1} of {tool}, used to {last:.2f} lives: {told}"
            score.counts["edges"] += 1
            if warned is not None and warned < TOO_EARLY:
                score.note("wear early", text)
            if last <= 1 and number + 1 < len(own):
                score.counts["on time"] += 1
                if warned is not None:
                    score.note("wear needless", text)
            # The first life was joined midway.
            known = any(earlier[-1][0] >= WHOLE_LIFE for earlier in own[1:number])
            if tool in roughers and known and last >= TOO_LATE:
                score.counts["overrun"] += 1
                if warned is None or warned >= TOO_LATE:
                    score.note("wear late", text)


def _overlapping(report, tool, start_s, end_s):
    own = (cut for cut in report.cuts if cut.context.tool == tool)
    return [cut for cut in own if cut.end_s > start_s and cut.start_s < end_s]


def _describe(alarm):
    detector = alarm.findings[-1].detector if alarm.findings else alarm.kind
    seen = f"{detector}, {alarm.signal}, {alarm.severity}, {alarm.cause}"
    return f"{alarm.tool} at {alarm.time_s or 0:.2f} s ({seen}): {alarm.message}"
