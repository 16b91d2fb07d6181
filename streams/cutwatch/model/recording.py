"""Traces and archived rows as the kernel's sample arrays."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from cutwatch.model.context import Context
from cutwatch.model.cut import Cut
from cutwatch.model.layout import SAMPLE, Records
from cutwatch.model.program import Program
from cutwatch.model.roles import AXES, SIGNALS, WORK
from cutwatch.model.signals import Trace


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


@dataclass(frozen=True)
class Recording:
    """An archived cut and its `layout.RAW` rows, lead-in included."""

    cut: Cut
    rows: Records

    def trace(self) -> Trace:
        context, sequence = self.cut.context, self.rows["sequence"]
        columns = {role: role for role in (*AXES, "cut_signal") if role in context.signals}
        columns |= {"spindle_speed": "speed", context.load_role: "load"}
        return Trace(
            period_s=context.period_s,
            time=self.cut.end_s + (sequence - self.cut.end_sequence) * context.period_s,
            sequence=sequence,
            signals={role: self.rows[column].astype(float) for role, column in columns.items()},
        )


def stream_number(stream: str) -> int:
    """A stream's id as a sample carries it."""
    return int.from_bytes(bytes.fromhex(stream), "little")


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
    digest = hashlib.blake2b(
        repr((signals, program_digest, tool, material)).encode(), digest_size=8
    )
    for column in (trace.sequence, *(trace.signals[role] for role in signals)):
        digest.update(column.tobytes())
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


def from_trace(trace: Trace, context: Context, layout: np.dtype[np.void] = SAMPLE) -> Records:
    """A trace in a sample layout: the kernel's, or the wider one that travels."""
    samples = np.zeros(len(trace), layout)
    samples["stream"] = stream_number(context.stream)
    samples["sequence"] = trace.sequence
    samples["time"] = trace.time
    with np.errstate(over="ignore"):
        for role in set(SIGNALS).intersection(layout.names or ()):
            samples[role] = trace.signals.get(role, np.nan)
    return samples
