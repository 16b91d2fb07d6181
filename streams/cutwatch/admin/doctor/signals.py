"""Listen to the samples for a moment, and say of each machine whether it can be watched."""

import time
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from confluent_kafka import OFFSET_END, Message, TopicPartition
from numpy.typing import NDArray

from cutwatch.admin.doctor.diagnosis import Diagnosis, Level, clock_finding
from cutwatch.bus.codec import MessageError, decode
from cutwatch.bus.frame_reader import read_frames, rewritten
from cutwatch.bus.kafka import CONNECT_S, Kafka
from cutwatch.model.context import Context
from cutwatch.model.frames import Frames, stream_number
from cutwatch.model.roles import (
    channels_in,
    load_of,
    quantity_of,
    spindle_drive,
    spindle_role,
    spindles_in,
)

# The latest of each machine, which bounds the memory however long it listens.
MOST_FRAMES = 2000
TURNING_RPM = 50.0
# Of the samples, the share that may be missing before it is more than a warning.
MOST_MISSING = 0.05
# A turning spindle's load does not rest on one value for this long, unless it is a meter's.
STUCK_S = 1.0
# A source with this period can miss the few seconds for which it is listened to.
SELDOM_S = 1.0
TRY_ADAPTER = "`cutwatch adapter --machine NAME --test 5` shows what its control gives."


@dataclass
class Heard:
    context: Context | None = None
    frames: deque[bytes] = field(default_factory=lambda: deque(maxlen=MOST_FRAMES))
    # This host's time when the last frame came.
    arrived: float = 0.0
    fault: str | None = None

    def take(self, value: bytes | None, now: float) -> None:
        try:
            frames = rewritten(value) if read_frames([value])[1] else [value or b""]
            if frames is None:
                self.context = decode(value, Context)
            else:
                self.frames += frames
                self.arrived = now
        except MessageError as error:
            self.fault = str(error)


def listen(kafka: Kafka, seconds: float) -> tuple[dict[str, Heard], bool]:
    """What each machine sends from now on, and whether the listener kept up. Commits nothing."""
    topic, heard = kafka.name("samples"), defaultdict[str, Heard](Heard)
    reader = kafka.consumer("doctor", **{"enable.partition.eof": True})
    try:
        numbers = reader.list_topics(topic, CONNECT_S).topics[topic].partitions
        reader.assign([TopicPartition(topic, number, OFFSET_END) for number in numbers])
        # The time runs from the first word of the broker, which may be slow to connect.
        reader.poll(CONNECT_S)
        end = time.monotonic() + seconds
        batch: list[Message] = []
        while time.monotonic() < end:
            batch, now = reader.consume(10_000, 0.05), time.time()
            for message in batch:
                if not message.error():
                    name = (message.key() or b"").decode(errors="replace")
                    heard[name].take(message.value(), now)
    finally:
        reader.close()
    return heard, len(batch) < 10_000


def examine(machine: str, heard: Heard, *, timely: bool = True) -> list[Diagnosis]:
    """With `timely` off, the samples were read late, which says nothing about a clock."""
    subject = f"machine {machine}"
    frames = read_frames(heard.frames)[0]
    found = [Diagnosis(level, subject, *texts) for level, *texts in _faults(heard, frames)]
    if not (context := heard.context) or not len((own := _of_stream(frames, context)).heads):
        return found or [Diagnosis("ok", subject, "its stream has signed off")]
    sent = np.repeat(own.heads["sent"], own.heads["count"])
    if timely:
        found += clock_finding(subject, "its adapter's", sent[-1] - heard.arrived, "this one")
    # A machine that stands may report nothing, and its samples then go on from its last change.
    turns = any(_turning(own, spindle).any() for spindle in spindles_in(context.signals))
    if turns and not context.recorded:
        ahead = float(np.max(own.time() - sent))
        found += clock_finding(subject, "its control's", ahead, "its adapter's")
    summary = f"a sample every {context.period_s * 1e3:.4g} ms of {', '.join(context.signals)}"
    return found or [Diagnosis("ok", subject, summary)]


def _of_stream(frames: Frames, context: Context) -> Frames:
    own = frames.heads["stream"] == stream_number(context.stream)
    return frames._replace(heads=frames.heads[own])


def _turning(frames: Frames, spindle: int) -> NDArray[np.bool_]:
    return np.abs(frames.signal(spindle_role(spindle, "speed"))) > TURNING_RPM


def _faults(heard: Heard, frames: Frames) -> Iterator[tuple[Level, str, str]]:
    streams = frames.heads["stream"]
    if heard.fault:
        advice = "Mend what publishes it: schemas/ defines a Frame and a Context."
        yield "problem", f"it sends messages that cannot be used: {heard.fault}", advice
    if not (context := heard.context):
        if len(streams):
            advice = "Its publisher must repeat the Context every second."
            yield "problem", "its samples come with no context, so they are not judged", advice
        elif not heard.fault:
            yield "problem", "its samples have no valid sequence or time", "Mend its publisher."
        return
    if not len((own := _of_stream(frames, context)).heads):
        if context.event != "end":
            advice = f"Is the machine on, and reachable? {TRY_ADAPTER}"
            # A slow source may only be between two samples.
            level: Level = "warning" if context.period_s >= SELDOM_S else "problem"
            yield level, "its adapter runs, but gets no samples", advice
        return
    if np.count_nonzero(np.diff(streams)) > 2 * len(np.unique(streams)):
        advice = "Stop one of them, or give each machine a name of its own."
        yield "problem", "two sources publish under this name, and reset each other", advice
    yield from _signal_faults(own, context)


def _signal_faults(own: Frames, context: Context) -> Iterator[tuple[Level, str, str]]:
    sequence = np.unique(own.sequence())
    expected = sequence[-1] - sequence[0] + 1
    if missing := expected - len(sequence):
        level: Level = "problem" if missing > MOST_MISSING * expected else "warning"
        advice = "A cut with a gap is not judged. Check the network, or lengthen the period."
        yield level, f"{missing:.0f} of {expected:.0f} samples are missing", advice
    watched = (context.of_channel(number).watched_roles for number in channels_in(context.signals))
    for role in sorted(set().union(*watched).intersection(context.signals)):
        values = own.signal(role)
        if empty := np.count_nonzero(~np.isfinite(values)):
            yield "problem", f"{role} has no value in {empty} of {len(values)} samples", TRY_ADAPTER
    for spindle in spindles_in(context.signals):
        role = str(load_of(spindle_drive(spindle), context.signals))
        load = own.signal(role)[_turning(own, spindle)]
        rests = len(load) > 1 and len(load) * context.period_s >= STUCK_S and np.ptp(load) == 0
        if rests and not (quantity_of(role) == "load" and load[0] > 0 and load[0] % 1 == 0):
            message = f"{role} stays at {load[0]:g} while the spindle turns"
            yield "warning", message, "Check that it is mapped to the drive's actual value."
