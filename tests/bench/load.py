"""A factory of simulated lathes, each one endless stream of parts, as a backlog or live."""

import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from common import faced, teach_one_lathe
from confluent_kafka import Producer

from cutwatch.bus.codec import earlier, encode
from cutwatch.bus.frame_reader import HEADER
from cutwatch.bus.frame_writer import encode_frames
from cutwatch.model.roles import SIGNALS
from cutwatch.store.redis.cache import Cache

PERIOD_S = 0.008
# Each machine repeats its context once a second, as an adapter does.
HEARTBEAT_SAMPLES = 125
# Every machine makes so many parts in turn, and then the same again.
PARTS = 10
# Half of what the producer's queue holds.
MOST_QUEUED = 50_000


class Published(NamedTuple):
    messages: int
    samples: int
    # If live, the longest that a message was sent after it was due.
    latest_s: float

    def a_sample(self, cost_a_message):
        return cost_a_message * self.messages / self.samples


class FrameMessages:
    """Frames for all machines at once, fast enough for thousands of them to be live.

    The machines' frames of one tick differ only in their columns, which are encoded beforehand
    for each row of the cycle. In frames of one, the last value's lowest bit says whether the sample
    raises an alarm, so that a relay can tell without decoding.
    """

    def __init__(self, stream, cycle, alarming, samples=1):
        self.samples, self._stream = samples, stream
        signals = {role: values.astype(np.float32) for role, values in cycle.items()}
        bits = [*signals.values()][-1].view(np.uint32)
        if samples == 1:
            bits -= bits & 1
            bits[alarming] += 1
        head, self._columns = self._head(0, 0.0), []
        for first in range(len(bits)):
            rows = np.arange(first, first + samples) % len(bits)
            frame = self._frame(0, 0.0, {role: values[rows] for role, values in signals.items()})
            assert frame.startswith(head)
            self._columns.append(frame[len(head) :])

    def messages(self, rows, sequence, sent):
        """One that begins at each of these rows of the cycle."""
        head, columns = self._head(sequence, sent), self._columns
        return [head + columns[row] for row in rows.tolist()]

    def _head(self, sequence, sent):
        """A frame up to its columns. One plain column has six bytes beside its floats."""
        frame = self._frame(sequence, sent, {"x": np.full(self.samples, np.nan)})
        return frame[: -6 - 4 * self.samples]

    def _frame(self, sequence, sent, signals):
        numbers = np.arange(sequence, sequence + self.samples)
        [frame] = encode_frames(self._stream, numbers, numbers * 8 / 1000, signals, sent)
        return frame


def is_marked(message):
    """Whether it is a frame whose last sample raises an alarm. Two bytes follow its last float."""
    return message[-6] & 1 and message.startswith(HEADER)


class SampleMessages:
    """The `Sample` messages of release 0.1.0, whose fields all have a fixed size."""

    samples = 1

    def __init__(self, stream, cycle, alarming):
        [(header, schema)] = earlier("Sample").items()
        types = {"stream": "V8", "flags": "<u4", "float": "<f4", "double": "<f8"}
        fields = [(f["name"], types.get(f["name"]) or types[f["type"]]) for f in schema["fields"]]
        self._cycle = np.zeros(len(cycle["x"]), [("header", f"V{len(header)}"), *fields])
        self._cycle["header"], self._cycle["stream"] = header, bytes.fromhex(stream)
        for role in set(SIGNALS).intersection(self._cycle.dtype.names):
            self._cycle[role] = cycle.get(role, np.nan)

    def messages(self, rows, sequence, sent):
        found = self._cycle[rows]
        found["sequence"], found["time"], found["sent"] = sequence, sequence * PERIOD_S, sent
        return found.view(f"V{found.itemsize}").tolist()


class Factory:
    """Every machine has its spindle, X and Z calibrated, and nine references of its own."""

    def __init__(self, site, kafka, redis, machines, faulty_every, fault="chipping"):
        self.kafka = kafka
        self.names = [f"lathe-{number}" for number in range(machines)]
        self.context = faced("ok", 0).context
        machine, limits, records = teach_one_lathe(site.plant)
        for number, name in enumerate(self.names):
            # No two machines' limits are equal, so none can use an envelope that another has built.
            own = replace(limits.curve, length=limits.curve.length + number * 1e-9)
            records.append(replace(limits, machine=name, operation=name, curve=own))
            records.append(replace(machine, name=name))
        Cache(redis, kafka.prefix).fill(records)
        streams = [faced("ok" if n % faulty_every else fault, 100 + n) for n in range(PARTS)]
        parts = [stream.trace.signals for stream in streams]
        # The signals of all the parts in turn, and the rows in them that raise an alarm.
        self.cycle = {role: np.concatenate([each[role] for each in parts]) for role in parts[0]}
        starts = np.cumsum([0, *(len(each["x"]) for each in parts)])
        reports = zip(starts, site.plant.check(streams), strict=False)
        self.alarming = [start + a.sequence for start, report in reports for a in report.alarms]

    def publish(self, ticks, live, form=FrameMessages):
        """So many samples of each machine, as `FrameMessages` or `SampleMessages`."""
        writer = form(self.context.stream, self.cycle, self.alarming)
        producer, topic = self._producer(live), self.kafka.name("samples")
        produce, keys = producer.produce, [name.encode() for name in self.names]
        heartbeat = encode(replace(self.context, event="state"))
        for key in keys:
            produce(topic, encode(self.context), key)
        # Each machine starts at another point of the cycle.
        length = len(self.cycle["x"])
        offsets = np.random.default_rng(0).integers(0, length, len(keys))
        began, messages, latest = time.time() + 0.5, len(keys), 0.0
        self._start = began, offsets
        firsts = range(0, ticks - writer.samples + 1, writer.samples)
        for first in firsts:
            due = began + (first + writer.samples - 1) * PERIOD_S
            values = writer.messages((offsets + first) % length, first, due)
            if live:
                time.sleep(max(due - time.time(), 0))
            while len(producer) > MOST_QUEUED:
                producer.poll(0.01)
            for key, value in zip(keys, values, strict=True):
                produce(topic, value, key)
            messages += len(keys)
            for tick in range(first, first + writer.samples):
                for key in keys[tick % HEARTBEAT_SAMPLES :: HEARTBEAT_SAMPLES]:
                    produce(topic, heartbeat, key)
                    messages += 1
            producer.poll(0)
            latest = max(latest, time.time() - due)
        assert not producer.flush(60), "Kafka did not take the load"
        assert not self._refused, self._refused[0]
        return Published(messages, len(firsts) * writer.samples * len(keys), latest)

    def alarming_times(self, machine, ticks):
        """When each sample that raises an alarm was due, in the last `publish`, by its number."""
        began, offsets = self._start
        rows = (offsets[machine] + np.arange(ticks)) % len(self.cycle["x"])
        return began + np.flatnonzero(np.isin(rows, self.alarming)) * PERIOD_S

    def _producer(self, live):
        """With the settings of `Sender`, whose call for each machine would slow the load down."""
        self._refused = []
        settings = {
            "enable.idempotence": True,
            "linger.ms": 0 if live else 20,
            "partitioner": "murmur2_random",
            "delivery.report.only.error": True,
            "on_delivery": lambda error, _: self._refused.append(error),
        }
        producer = Producer(self.kafka.client_settings() | settings)
        producer.list_topics(self.kafka.name("samples"), timeout=30)
        return producer
