"""Recordings: a whole trace with its context, and an archived cut with its samples."""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from cutwatch.model.context import Context
from cutwatch.model.cut import Cut
from cutwatch.model.names import tidy_fields
from cutwatch.model.program import Program
from cutwatch.model.roles import AXES, SIGNALS, WORK
from cutwatch.model.signals import PLAUSIBLE, Floats, Trace
from cutwatch.model.ticks import ASSUMED_RPM, Records
from cutwatch.model.windows import release, spans, windows

# Release 0.1.0 did not read these, and a file that it archived must keep its id.
_UNDIGESTED = {f"{axis}_{quantity}" for axis in AXES for quantity in ("torque", "load")}


@dataclass(frozen=True)
class Stretch:
    """Some of a stream's `rows`, and the contexts that begin in them, by their rows in `trace`."""

    rows: slice
    trace: Trace
    contexts: list[tuple[int, Context]]


@dataclass(frozen=True)
class Stream:
    """A recording, the machine that made it, and what it was cutting."""

    machine: str
    trace: Trace
    context: Context
    # What to call it in messages: its file, as the user spelled it.
    name: str = "trace"
    # The plan of the program that the context names.
    program: Program | None = None

    def __post_init__(self) -> None:
        tidy_fields(self, "machine")

    def sections(self) -> Iterator[tuple[slice, Context]]:
        """Each stretch of rows with its context. What the user named overrides the file."""
        context, start = self.context, 0
        for change in self.trace.changes:
            if change.row > start:
                yield slice(start, change.row), context
                context, start = replace(context, event="state"), change.row
            named = self.context.of_channel(change.channel)
            reported = {
                name: value
                for name in WORK
                if (value := getattr(change, name)) is not None
                and (name == "spindle" or getattr(named, name) is None)
            }
            context = context.with_work(change.channel, **reported)
        yield slice(start, len(self.trace)), context

    def stretches(self, breaks: Iterable[int] | None = None) -> Iterator[Stretch]:
        """A window at a time, or split at these rows. The last one also ends the stream."""
        whole, sections = self.trace, self.sections()
        ends = (
            (rows.stop for rows in spans(len(whole))) if breaks is None else (*breaks, len(whole))
        )
        start, coming = 0, next(sections, None)
        for end in ends:
            rows, contexts, is_last = slice(start, end), [], end == len(whole)
            while coming and (coming[0].start < end or is_last):
                contexts.append((coming[0].start - start, coming[1]))
                coming = next(sections, None)
            if is_last:
                contexts.append((end - start, replace(self.context, event="end")))
            signals = {role: values[rows] for role, values in whole.signals.items()}
            trace = Trace(whole.period_s, whole.time[rows], whole.sequence[rows], signals)
            yield Stretch(rows, trace, contexts)
            release(whole.time, whole.sequence, *whole.signals.values())
            start = end


@dataclass(frozen=True)
class Recording:
    """An archived cut and its `samples.row_type` rows, lead-in included."""

    cut: Cut
    rows: Records

    @classmethod
    def of(cls, cut: Cut, rows: Records) -> "Recording":
        """Without the rows that the cut's channel could not use, as it took them for lost."""
        usable = np.ones(len(rows), bool)
        for role in set(cut.context.watched_roles).intersection(rows.dtype.names or ()):
            usable &= np.abs(rows[role]) < PLAUSIBLE
        return cls(cut, rows if usable.all() else rows[usable])

    @property
    def load(self) -> Floats:
        return self.rows[self.cut.context.load_role]

    @property
    def speed(self) -> Floats:
        context = self.cut.context
        if context.speed_role not in context.signals:
            return np.full(len(self.rows), ASSUMED_RPM)
        return self.rows[context.speed_role]

    def trace(self) -> Trace:
        context, sequence = self.cut.context, self.rows["sequence"]
        archived = (role for role in context.signals if role in (self.rows.dtype.names or ()))
        return Trace(
            period_s=context.period_s,
            time=self.cut.end_s + (sequence - self.cut.end_sequence) * context.period_s,
            sequence=sequence,
            signals={role: self.rows[role].astype(float) for role in archived},
        )


def describe(
    trace: Trace,
    *,
    program: str | None = None,
    program_digest: str | None = None,
    tool: str | None = None,
    material: str | None = None,
    part: str | None = None,
    simulated: bool = False,
) -> Context:
    """The context of a recording. Its id comes from its content, so every replay has the same."""
    signals = tuple(role for role in SIGNALS if role in trace.signals)
    digested = tuple(role for role in signals if role not in _UNDIGESTED)
    digest = hashlib.blake2b(
        repr((digested, program_digest, tool, material)).encode(), digest_size=8
    )
    for column in (trace.sequence, *(trace.signals[role] for role in digested)):
        for window in windows(column):
            digest.update(window.tobytes())
    return Context(
        stream=digest.hexdigest(),
        period_s=trace.period_s,
        signals=signals,
        simulated=simulated,
        program=program,
        program_digest=program_digest,
        tool=tool,
        material=material,
        part=part,
    )
