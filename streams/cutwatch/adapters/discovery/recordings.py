"""Every signal of a trace file, read as if it had been heard live."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from cutwatch.adapters.discovery.behaviour.names import promise
from cutwatch.adapters.discovery.heard import Heard, Recorder
from cutwatch.model.roles import CHANNELS, WORK, WORK_ROLES, channel_role
from cutwatch.model.signals import Floats
from cutwatch.traces.files import about, read_bytes
from cutwatch.traces.formats.registry import open_table
from cutwatch.traces.formats.table import Table
from cutwatch.traces.formats.timed import timing_of
from cutwatch.traces.mapping.changes import stated_work
from cutwatch.traces.mapping.roles import assign_roles
from cutwatch.traces.reader import placed
from cutwatch.traces.sampling.timing import GivenTime

# All of a sample's columns are held at once. A part at 2 ms with fifty signals is about 50 MiB.
LIMIT_MIB = 256
# The roles under which columns of text are read, as a table gives text for no others.
_TEXT_ROLES = [channel_role(channel, base) for channel in CHANNELS for base in ("tool", "program")]
# A column is time if it has its usual step, to within the first share, in the second share of rows.
_SAME_STEP, _EVEN_ROWS = 0.25, 0.9


@dataclass(frozen=True)
class Recording:
    path: Path
    heard: Heard
    # The column of its time, if it has one.
    time: int | None

    @property
    def count(self) -> int:
        return sum(len(times) for times, _ in self.heard.values.values())


def read_recording(path: Path, mapping: Mapping[str, str], given: GivenTime) -> Recording:
    with about(path), np.errstate(all="ignore"):
        read_bytes(path, LIMIT_MIB, 0)
        table = open_table(path)
        roles = assign_roles(table.signals, mapping, needs={})
        numbers, texts = _columns(table, roles)
        work = {
            role: column for role, column in roles.items() if column in texts and role in WORK_ROLES
        }
        spare = [role for role in _TEXT_ROLES if role not in work]
        others = [c for c in texts if c not in work.values() and not table.signals[c].quantity]
        work |= zip(spare, others, strict=False)
        data = table.read(numbers, work, lenient=True)
        time = roles.get("time")
        if time is None and not given.period_s:
            time = next((each for each in numbers if _steps_evenly(data.values[each])), None)
        timing = timing_of(path, table, data, time, set(roles.values()), given)
    # A clock may step back or jump, so the rows are counted.
    times, recorder = timing.clock.sequence.astype(float) * timing.period_s, Recorder()
    reported = {"spindle"} if data.spindles_by_speed else set()
    for change in placed(data.changes, timing.clock):
        for base, text in stated_work(change).items():
            if (role := channel_role(change.channel, base)) in work:
                recorder.add(work[role], times[change.row], text)
            else:
                reported.add(role)
    values = {c: (times, own[timing.clock.rows]) for c, own in data.values.items() if c != time}
    values |= recorder.values()
    heard = Heard(table.signals, values, recorder.words(), {}, timing.period_s, reported)
    return Recording(path, heard, time)


def _columns(table: Table, roles: Mapping[str, int]) -> tuple[list[int], list[int]]:
    """Those of numbers, and those of text, with the likeliest tools and programs first."""
    firsts = {signal.name: first for signal, first, _ in table.survey().ends}
    numbers, texts = [], []
    for column, signal in enumerate(table.signals):
        is_text = not isinstance(firsts.get(signal.name, 0.0), float) or signal.quantity in WORK
        if is_text and column != roles.get("time"):
            texts.append(column)
        elif signal.name:
            numbers.append(column)
    return numbers, sorted(texts, key=lambda c: -promise(table.signals[c]))


def _steps_evenly(values: Floats) -> bool:
    steps = np.diff(values[np.isfinite(values)])
    usual = np.median(steps) if len(steps) else 0
    return bool(usual > 0 and np.mean(np.abs(steps - usual) < _SAME_STEP * usual) > _EVEN_ROWS)


def joined(recordings: Sequence[Recording]) -> Heard:
    """One after the other. Those whose signals are not those of most are left out."""
    usual = Counter(tuple(each.heard.signals) for each in recordings[::-1]).most_common(1)[0][0]
    alike = [each.heard for each in recordings if tuple(each.heard.signals) == usual]
    if len(alike) == 1:
        return alike[0]
    recorder, start = Recorder(), 0.0
    for heard in alike:
        for index, (times, values) in heard.values.items():
            if words := heard.words.get(index):
                for time, place in zip(times, values, strict=True):
                    recorder.add(index, start + time, words[int(place)] if place >= 0 else None)
            else:
                recorder.extend(index, (start + times).tolist(), values.tolist())
        start += max(times[-1] for times, _ in heard.values.values()) + (heard.period_s or 0)
    return replace(alike[-1], values=recorder.values(), words=recorder.words())
