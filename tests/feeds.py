"""A recording as an engine or a monitor would get it live: in frames, with contexts between."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
from confluent_kafka import Message

from cutwatch.bus.codec import encode
from cutwatch.bus.frame_writer import encode_frames
from cutwatch.model.alarm import Alarm
from cutwatch.model.cut import Cut
from cutwatch.model.frames import frames_of
from cutwatch.processors.monitor.intake import Intake

NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)


def stopped_clock():
    return NOON


def rows_of(trace, rows):
    signals = {role: values[rows] for role, values in trace.signals.items()}
    return replace(
        trace, time=trace.time[rows], sequence=trace.sequence[rows], signals=signals, changes=()
    )


def feed(engine, stream, rows=slice(None), *, breaks=(), sent=NOON):
    """The engine's events for these rows. A frame begins at each of `breaks`, counted in them."""
    frames = frames_of(rows_of(stream.trace, rows), stream.context.stream, sent.timestamp(), breaks)
    return engine.feed(frames, np.full(len(frames.heads), engine.slot(stream.machine), np.intp))


def frame_values(stream, rows=slice(None), size=25, sent=NOON):
    """These rows as the values of messages, each a frame of `size` samples."""
    trace, values = rows_of(stream.trace, rows), []
    for start in range(0, len(trace), size):
        each = rows_of(trace, slice(start, start + size))
        columns = each.sequence, each.time, each.signals
        values += encode_frames(stream.context.stream, *columns, sent.timestamp())
    return values


def values_of(stream, size=25):
    """All that an adapter would send of it, from the context that opens it to that of its end."""
    values = []
    for rows, context in stream.sections():
        values += [encode(context), *frame_values(stream, rows, size)]
    return [*values, encode(replace(stream.context, event="end"))]


class Desk:
    """A monitor's intake with no Kafka, which keeps what it publishes and what it rejects."""

    def __init__(self, engine):
        self.events, self.rejected, self._offset = [], [], 0
        self.intake = Intake(engine, self.events.append, self._reject)
        self.intake.machines[0] = set()

    def take(self, machine, values):
        return self.fetch([(machine, value) for value in values])

    def fetch(self, pairs):
        """One fetch of messages, each a machine's name and a value."""
        numbered = enumerate(pairs, self._offset)
        self._offset += len(pairs)
        self.intake.take([Message("samples", 0, n, k.encode(), v) for n, (k, v) in numbered])
        return self

    def _reject(self, message, cause):
        self.rejected.append((message.value(), cause))


def cuts_in(events):
    return [event for event in events if isinstance(event, Cut)]


def alarms_in(events):
    return [event for event in events if isinstance(event, Alarm)]
