"""Listen to the samples for a moment, and say of each machine whether it can be watched."""

import time
from collections import defaultdict, deque
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
from confluent_kafka import OFFSET_END, Message, TopicPartition

from cutwatch.admin.doctor.diagnosis import Diagnosis, Level, clock_finding
from cutwatch.bus.codec import MessageError, decode
from cutwatch.bus.kafka import CONNECT_S, Kafka
from cutwatch.bus.sample_codec import HEADER, WIRE
from cutwatch.bus.sample_reader import earlier_sample, read_samples, sample_fault
from cutwatch.model.context import Context
from cutwatch.model.layout import INVALID, Records
from cutwatch.model.recording import stream_number
from cutwatch.model.roles import AXES

# The latest of each machine, which bounds the memory however long it listens.
MOST_SAMPLES = 2000
TURNING_RPM = 50.0
# Of the samples, the share that may be missing before it is more than a warning.
MOST_MISSING = 0.05
TRY_ADAPTER = "`cutwatch adapter --machine NAME --test 5` shows what its control gives."


@dataclass
class Heard:
    context: Context | None = None
    samples: deque[bytes] = field(default_factory=lambda: deque(maxlen=MOST_SAMPLES))
    # This host's time when the last sample came.
    arrived: float = 0.0
    fault: str | None = None

    def take(self, value: bytes | None, now: float) -> None:
        if value and value.startswith(HEADER) and len(value) == WIRE.itemsize:
            sample: bytes | None = value
        elif (sample := earlier_sample(value)) is None:
            try:
                self.context = decode(value, Context)
            except MessageError as error:
                self.fault = sample_fault(value) or str(error)
        if sample:
            self.samples.append(sample)
            self.arrived = now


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
    samples = np.delete(*read_samples(heard.samples))
    found = [Diagnosis(level, subject, *texts) for level, *texts in _faults(heard, samples)]
    if not (context := heard.context) or not len(own := _of_stream(samples, context)):
        return found or [Diagnosis("ok", subject, "its stream has signed off")]
    if timely:
        found += clock_finding(
            subject, "its adapter's", own["sent"][-1] - heard.arrived, "this one"
        )
    # A machine that stands may report nothing, and its samples then go on from its last change.
    if not context.recorded and (np.abs(own["spindle_speed"]) > TURNING_RPM).any():
        ahead = float(np.max(own["time"] - own["sent"]))
        found += clock_finding(subject, "its control's", ahead, "its adapter's")
    summary = f"a sample every {context.period_s * 1e3:.4g} ms of {', '.join(context.signals)}"
    return found or [Diagnosis("ok", subject, summary)]


def _of_stream(samples: Records, context: Context) -> Records:
    own: Records = samples[samples["stream"] == stream_number(context.stream)]
    return own


def _faults(heard: Heard, samples: Records) -> Iterator[tuple[Level, str, str]]:
    if heard.fault:
        advice = "Mend what publishes it: schemas/ defines a Sample and a Context."
        yield "problem", f"it sends messages that cannot be used: {heard.fault}", advice
    if not (context := heard.context):
        if len(samples):
            advice = "Its publisher must repeat the Context every second."
            yield "problem", "its samples come with no context, so they are not judged", advice
        elif not heard.fault:
            yield "problem", "its samples have no valid sequence or time", "Mend its publisher."
        return
    if not len(own := _of_stream(samples, context)):
        if context.event != "end":
            advice = f"Is the machine on, and reachable? {TRY_ADAPTER}"
            yield "problem", "its adapter runs, but gets no samples", advice
        return
    if np.count_nonzero(np.diff(samples["stream"])) > 2 * len(np.unique(samples["stream"])):
        advice = "Stop one of them, or give each machine a name of its own."
        yield "problem", "two sources publish under this name, and reset each other", advice
    yield from _signal_faults(own, context)


def _signal_faults(own: Records, context: Context) -> Iterator[tuple[Level, str, str]]:
    sequence = np.unique(own["sequence"])
    expected = sequence[-1] - sequence[0] + 1
    if missing := expected - len(sequence):
        level: Level = "problem" if missing > MOST_MISSING * expected else "warning"
        advice = "A cut with a gap is not judged. Check the network, or lengthen the period."
        yield level, f"{missing:.0f} of {expected:.0f} samples are missing", advice
    needed = (*AXES, "spindle_speed", "cut_signal", context.load_role)
    for role in (role for role in context.signals if role in needed):
        if empty := np.count_nonzero(~np.isfinite(own[role])):
            yield "problem", f"{role} has no value in {empty} of {len(own)} samples", TRY_ADAPTER
    if invalid := np.count_nonzero(own["flags"] & INVALID):
        yield "problem", f"its source marks {invalid} of {len(own)} samples invalid", TRY_ADAPTER
    load = own[context.load_role][np.abs(own["spindle_speed"]) > TURNING_RPM]
    if len(load) * context.period_s >= 1 and np.ptp(load) == 0:
        message = f"{context.load_role} stays at {load[0]:g} while the spindle turns"
        yield "warning", message, "Check that it is mapped to the drive's actual value."
