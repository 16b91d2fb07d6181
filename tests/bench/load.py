"""A factory of simulated lathes, each one endless stream of parts, as a backlog or live."""

import time
from dataclasses import replace
from itertools import count, islice

import common  # noqa: F401
import numpy as np
from cutwatch.bus.sample_codec import WIRE, encode_samples

from cutwatch import sim
from cutwatch.bus.codec import encode
from cutwatch.bus.sender import Sender
from cutwatch.model.recording import from_trace
from cutwatch.store.redis.cache import Cache
from cutwatch.store.sql.archive import operations, programs
from cutwatch.store.sql.archive.catalogue import StoredCatalogue
from cutwatch.store.sql.database import Database
from parts import good_parts, parameterisation, part, planned

JOB = sim.facing(3)
PERIOD_S = 0.008
HEARTBEAT = 125
# Set in the last byte of the samples that raise an alarm, for a relay to pass on.
MARK = 1 << 31
RETURN_SAMPLES = 40


def _part(case, seed):
    return planned(part("A1", case, seed, JOB), JOB.program)


class Factory:
    """Every machine is calibrated and has nine references of its own."""

    def __init__(self, site, kafka, redis, machines, faulty_every):
        self.kafka = kafka
        self.names = [f"lathe-{number}" for number in range(machines)]
        self.context = _part("ok", 0).context
        site.plant.calibrate([parameterisation("A1")])
        site.plant.learn(planned(each, JOB.program) for each in good_parts("A1", job=JOB))
        with Database(site.settings) as database, database.read() as connection:
            machine = StoredCatalogue(database).machine("A1")
            [limits] = operations.current_limits(connection)
            records = programs.select(connection)
        for number, name in enumerate(self.names):
            # No two machines' limits are equal, so none can use an envelope that another has built.
            own = replace(limits.curve, length=limits.curve.length + number * 1e-9)
            records.append(replace(limits, machine=name, operation=name, curve=own))
            records.append(replace(machine, name=name))
        Cache(redis, kafka.prefix).fill(records)
        cases = ("groove" if number % faulty_every == 0 else "ok" for number in range(10))
        self.cycle = np.concatenate(
            [self._rows(site, _part(case, 100 + n)) for n, case in enumerate(cases)]
        )

    def _rows(self, site, stream):
        """One part, and the rapid move back to where the next begins."""
        rows = from_trace(stream.trace, self.context, WIRE)
        for alarm in next(site.plant.check([stream])).alarms:
            rows["flags"][alarm.sequence] = MARK
        back = np.repeat(rows[-1:], RETURN_SAMPLES)
        back["x"] = np.linspace(rows["x"][-1], rows["x"][0], RETURN_SAMPLES)
        # The spindle is taken to its first speed unobserved, as no torque was simulated for that.
        back["spindle_speed"] = back["spindle_torque"] = 0.0
        return np.concatenate([rows, back])

    def ticks(self):
        """For each sample period, the machines' next samples. Their parts are out of step."""
        offsets = np.random.default_rng(0).integers(0, len(self.cycle), len(self.names))
        for tick in count():
            rows = self.cycle[(offsets + tick) % len(self.cycle)]
            rows["sequence"], rows["time"] = tick, tick * PERIOD_S
            yield rows

    def publish(self, ticks, live):
        """Returns the number of messages, and if live the latest that any sample was sent, in s."""
        sender = Sender(self.kafka, **{"linger.ms": 0 if live else 20})
        sender.connect("samples")
        produce, topic = sender._producer.produce, self.kafka.name("samples")
        keys = [name.encode() for name in self.names]
        heartbeat = encode(replace(self.context, event="state"))
        for key in keys:
            produce(topic, encode(self.context), key)
        began, total, latest = time.time() + 0.5, len(keys), 0.0
        for tick, rows in enumerate(islice(self.ticks(), ticks)):
            rows["sent"] = due = began + tick * PERIOD_S
            messages = encode_samples(rows)
            if live:
                time.sleep(max(due - time.time(), 0))
            while len(sender._producer) > 50_000:
                sender._producer.poll(0.01)
            for key, message in zip(keys, messages, strict=True):
                produce(topic, message, key)
            beating = keys[tick % HEARTBEAT :: HEARTBEAT]
            for key in beating:
                produce(topic, heartbeat, key)
            sender._producer.poll(0)
            total += len(keys) + len(beating)
            latest = max(latest, time.time() - due)
        sender.flush()
        return total, latest
