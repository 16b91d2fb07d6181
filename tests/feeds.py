"""A recording as an engine or a monitor would get it live: in frames, with contexts between."""

import io
from dataclasses import replace
from datetime import UTC, datetime

import fastavro
import numpy as np
from confluent_kafka import Message

from cutwatch.bus.codec import earlier, encode, header, schema
from cutwatch.bus.frame_writer import encode_frames
from cutwatch.model.alarm import Alarm
from cutwatch.model.cut import Cut
from cutwatch.model.frames import frames_of
from cutwatch.model.machine import Machine
from cutwatch.model.roles import SIGNALS
from cutwatch.processors.monitor.intake import Intake

NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)


class NoLimits:
    """The catalogue of a plant that has been told nothing."""

    def machine(self, name):
        return Machine(name=name)

    def limits(self, scope):
        return {}

    def program(self, digest):
        return None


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


def send(publisher, stream, rows=slice(None)):
    trace = rows_of(stream.trace, rows)
    publisher.send(trace.sequence, trace.time, trace.signals)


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


def avro_frame(frame, blocks=1):
    """A frame as fastavro writes it. With more `blocks`, as writers do that split their arrays."""
    buffer = io.BytesIO()

    def write(kind, value):
        fastavro.schemaless_writer(buffer, kind, value)

    def write_array(items, write_item):
        for block in np.array_split(np.arange(len(items)), blocks):
            if len(block):
                write("long", len(block))
            for place in block:
                write_item(items[place])
        write("long", 0)

    def write_column(column):
        write("int", SIGNALS.index(column["signal"]))
        write("int", 0)
        write_array(column["values"], lambda value: write("float", value))

    if blocks == 1:
        write(schema("Frame"), frame)
    else:
        buffer.write(frame["stream"])
        write("long", frame["sequence"])
        write("double", frame["sent"])
        write("int", 0)
        write_array(frame["times"], lambda time: write("double", time))
        write_array(frame["columns"], write_column)
    return header("Frame") + buffer.getvalue()


def any_frame(stream, sequence, times, signals, sent):
    """One frame of these, even if they make no sense."""
    with np.errstate(over="ignore"):
        columns = [
            {"signal": role, "values": np.float32(x).tolist()} for role, x in signals.items()
        ]
    head = {"stream": bytes.fromhex(stream), "sequence": int(sequence[0]), "sent": float(sent)}
    return avro_frame(head | {"times": times.tolist(), "columns": columns})


def released_samples(stream, rows=slice(None), flags=0):
    """These rows as an adapter of release 0.1.0 sends them: a `Sample` message for each."""
    [(start, written_as)] = earlier("Sample").items()
    trace, values = rows_of(stream.trace, rows), []
    blank = {field["name"]: np.nan for field in written_as["fields"]}
    blank |= {"stream": bytes.fromhex(stream.context.stream), "sent": NOON.timestamp()}
    blank |= {"flags": flags.to_bytes(4, "little")}
    for row in range(len(trace)):
        columns = {"sequence": trace.sequence, "time": trace.time, **trace.signals}
        buffer = io.BytesIO()
        sample = blank | {name: float(column[row]) for name, column in columns.items()}
        fastavro.schemaless_writer(buffer, written_as, sample)
        values.append(start + buffer.getvalue())
    return values


def cuts_in(events):
    return [event for event in events if isinstance(event, Cut)]


def alarms_in(events):
    return [event for event in events if isinstance(event, Alarm)]
