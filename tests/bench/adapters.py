"""Each adapter's CPU and memory at 20 and 200 simulated machines, and what a rate lets one see.

    python tests/bench/adapters.py [load] [decode] [buffer] [rates]

`load` runs in real time against servers in other processes, whose CPU is not counted. It needs
Mosquitto. Set CUTWATCH_KAFKA for a real broker.
"""

import asyncio
import json
import logging
import multiprocessing
import resource
import socket
import sys
import tempfile
import threading
import time
from collections import Counter
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from common import servers

from controls import linked
from cutwatch import sim
from cutwatch.adapters import service
from cutwatch.adapters.folder.connector import FolderConnector
from cutwatch.adapters.mqtt.messages import MachineMessages
from cutwatch.adapters.publishing.link import Link
from cutwatch.adapters.publishing.outbox import Nowhere, Outbox
from cutwatch.adapters.resampling.blocks import SampleBlock
from cutwatch.adapters.resampling.grid import Grid
from cutwatch.adapters.service import configured, run_adapters
from cutwatch.api import Plant
from cutwatch.bus.kafka import Kafka
from cutwatch.lab.controls import lathe
from cutwatch.lab.controls.control import Burst, ControlOptions
from cutwatch.lab.controls.mosquitto import mosquitto
from cutwatch.lab.controls.ports import free_port
from cutwatch.lab.controls.protocols.edge import EdgeRecorder
from cutwatch.lab.controls.protocols.mqtt import plain_message
from cutwatch.lab.controls.serve import control_for, produce
from cutwatch.settings import Settings
from cutwatch.settings.adapters import AdapterLimits, SourceSettings
from cutwatch.traces import write_trace
from parts import parameterisation, part, with_rows

SIZES = (20, 200)
SETTLE_S, MEASURE_S = 10, 10
PERIOD_MS = {"mqtt": 8, "edge": 8, "mtconnect": 8, "opcua": 100}
BROKER = "allow_anonymous true\nmax_queued_messages 100000"
SPAWN = multiprocessing.get_context("spawn")


def megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def apart(function, *arguments):
    with SPAWN.Pool(1) as pool:
        return pool.apply(function, arguments)


def serve(protocol, pipe, stop):
    """One lathe, to which every machine listens."""

    async def main():
        options = ControlOptions(protocol, "lathe", period_ms=PERIOD_MS[protocol])
        control = control_for(options)
        pipe.send(await control.start())
        await produce(control, iter(lambda: "ok", None), stop)

    asyncio.run(main())


def carry(section, count, kafka):
    """Samples a second and machine, cores used, gaps, and peak memory, once all have connected."""
    links, stop, found = [], threading.Event(), []
    make = service._links
    service._links = lambda *arguments: links.extend(make(*arguments)) or links

    def reading():
        totals = (sum(link.samples for link in links), sum(link.gaps for link in links))
        return np.array([time.monotonic(), time.process_time(), *totals])

    def measure():
        time.sleep(SETTLE_S)
        before = reading()
        time.sleep(MEASURE_S)
        found.extend(reading() - before)
        stop.set()

    with tempfile.TemporaryDirectory() as home:
        text = json.dumps({"adapter": section})
        machines = {f"lathe-{n}": json.loads(text.replace("NUMBER", str(n))) for n in range(count)}
        settings = Settings(home=Path(home), machines=machines)
        ready = threading.Thread(target=measure).start
        run_adapters(settings, configured(settings), kafka, stop, ready)
    seconds, cpu, samples, gaps = found
    return samples / seconds / count, cpu / seconds, cpu / max(samples, 1), gaps, megabytes()


def load():
    print("protocol   machines  due/s  sent/s  cores  µs/sample  gaps  MB")
    with servers() as (_, kafka, _), mosquitto(configuration=BROKER) as port:
        for protocol, period_ms in PERIOD_MS.items():
            for count in SIZES:
                (here, there), stop = SPAWN.Pipe(), SPAWN.Event()
                if protocol in ("mqtt", "edge"):
                    arguments = (protocol, port, count, there, stop)
                    server = SPAWN.Process(target=publish, args=arguments, daemon=True)
                else:
                    server = SPAWN.Process(target=serve, args=(protocol, there, stop), daemon=True)
                server.start()
                rate, cores, each, gaps, memory = apart(carry, here.recv(), count, kafka)
                stop.set()
                server.join()
                print(
                    f"{protocol:10} {count:8} {1000 / period_ms:6.0f} {rate:7.1f} {cores:6.2f}"
                    f" {each * 1e6:10.1f} {gaps:5.0f} {memory:4.0f}",
                    flush=True,
                )


def packet(kind, body):
    """An MQTT 3.1.1 packet of under 16 kB."""
    size = len(body)
    return bytes([kind, *([size] if size < 128 else [size & 127 | 128, size >> 7])]) + body


def publish(protocol, port, count, pipe, stop):
    """One lathe's messages on a topic for each machine. A client library could not keep up."""
    wire = socket.create_connection(("127.0.0.1", port))
    wire.sendall(packet(0x10, b"\0\4MQTT\4\2\0\0\0\0"))
    topics = [f"{protocol}/{number}".encode() for number in range(count)]
    recorder = EdgeRecorder(0.008)

    def send(content, retain=False):
        payload = json.dumps(content).encode()
        bodies = (len(topic).to_bytes(2) + topic + payload for topic in topics)
        wire.sendall(b"".join(packet(0x30 | retain, body) for body in bodies))

    async def report(burst):
        send(recorder.payload(burst) if protocol == "edge" else plain_message(burst))

    if protocol == "edge":
        send(recorder.header(), retain=True)
    section = {"protocol": "mqtt", "url": f"mqtt://127.0.0.1:{port}", "topic": f"{protocol}/NUMBER"}
    pipe.send(section | ({"format": "edge"} if protocol == "edge" else {"period_ms": 8}))
    burst_ms = 100 if protocol == "edge" else 40
    control = SimpleNamespace(report=report, period_s=0.008, burst_ms=burst_ms)
    asyncio.run(produce(control, iter(lambda: "ok", None), stop))


def bursts(seconds, size):
    trace = lathe.part("ok", 1, 0.008)
    for first in range(0, round(seconds / 0.008), size):
        rows = np.arange(first, first + size)
        signals = {role: values[rows % len(trace)] for role, values in trace.signals.items()}
        yield Burst(first, time.time() // 1e4 * 1e4 + rows * 0.008, signals)


def message_cost(section, contents):
    link, source, _ = linked(section)
    subscriber = MachineMessages(
        Link(Nowhere(), link.machine, source, Settings(home=Path())), source
    )
    messages = [SimpleNamespace(payload=json.dumps(c).encode(), retain=False) for c in contents]
    began = time.process_time()
    for message in messages:
        subscriber.take([message])
    return (time.process_time() - began) / subscriber.link.samples


def file_cost(seconds):
    with tempfile.TemporaryDirectory() as home:
        [burst] = bursts(seconds, round(seconds / 0.008))
        rows = np.arange(len(burst.time))
        trace = replace(part("A1").trace, time=rows * 0.008, sequence=rows, signals=burst.signals)
        write_trace(trace, Path(home, "traces", "trace.csv"))
        link, source, heard = linked({"protocol": "folder", "path": "traces"}, Path(home))
        heard.replay = lambda stream: True
        watched = FolderConnector(link, source)
        began = time.process_time()
        samples = watched.take(*watched.listing().popitem())
        return (time.process_time() - began) / samples


def decode():
    """One machine for a while and ten times as long, without network or Kafka."""
    plain = {"protocol": "mqtt", "url": "mqtt://127.0.0.1", "topic": "t", "period_ms": 8}
    print("source                            µs/sample: 1 min   10 min")

    def timed(seconds, size):
        for burst in bursts(seconds, size):
            yield {key: v for key, v in plain_message(burst).items() if key != "sequence"}

    recorder, edge = EdgeRecorder(0.008), plain | {"format": "edge", "period_ms": None}
    costs = {
        "JSON, sequence, 1 a message": lambda s: message_cost(
            plain, map(plain_message, bursts(s, 1))
        ),
        "JSON, sequence, 12 a message": lambda s: message_cost(
            plain, map(plain_message, bursts(s, 12))
        ),
        "JSON, time only, 12 a message": lambda s: message_cost(plain, timed(s, 12)),
        "Edge, 12 a message": lambda s: message_cost(
            edge, [recorder.header(), *map(recorder.payload, bursts(s, 12))]
        ),
        "folder, CSV (10 and 100 min)": lambda s: file_cost(10 * s),
    }
    for name, cost in costs.items():
        print(f"{name:42} {cost(60) * 1e6:7.1f} {cost(600) * 1e6:8.1f}", flush=True)


def fill():
    logging.disable()
    bound = AdapterLimits().buffer_samples
    outbox = Outbox(Kafka(f"127.0.0.1:{free_port()}", "away"), bound, threading.Event())
    link, before = (
        Link(outbox, "lathe", SourceSettings(protocol="python"), Settings(home=Path())),
        megabytes(),
    )
    for burst in bursts(1.2 * bound * 0.008, 1000):
        link.send(
            SampleBlock(outbox, 0.008, burst.first + np.arange(1000), burst.time, burst.signals)
        )
    return link.samples, megabytes() - before


def buffer():
    print("With Kafka away, {} samples were kept in {:.0f} MB".format(*apart(fill)))


def resampled(stream, jitter, in_stamps_only, seed):
    """As it comes out of a source whose timestamps are off by up to that share of a period."""
    trace, period_s = stream.trace, stream.trace.period_s
    times = trace.time + np.random.default_rng(seed).uniform(-jitter, jitter, len(trace)) * period_s
    signals = dict(trace.signals)
    if not in_stamps_only:
        signals |= {axis: np.interp(times, trace.time, signals[axis]) for axis in "xyz"}
    # The part is sent twice and kept once, as an adapter has usually been running for a while.
    grid, again = Grid(signals, period_s, 0.5), len(trace) * period_s
    for start in (0.0, again):
        grid.record((start + times).tolist(), {role: v.tolist() for role, v in signals.items()})
        block = grid.take(start)
    new = replace(trace, time=block.time, sequence=block.sequence, signals=block.signals)
    return with_rows(replace(stream, trace=new), slice(3, None))


def rates():
    """Verdicts on a calibrated simulated lathe, facing and turning, after nine references."""
    cases = ("ok", "missing", "breakage", "groove", "worn", "inclusion")
    kinds = {f"{ms} ms": (ms / 1e3, 0, False) for ms in (8, 20, 50, 100)}
    kinds |= {
        "8 ms, sampled ±2 ms": (0.008, 0.25, False),
        "8 ms, stamped ±2 ms": (0.008, 0.25, True),
    }
    print("alarms in 40 parts (unmonitored)", *cases)
    for name, (period_s, jitter, in_stamps_only) in kinds.items():
        verdicts = {case: Counter() for case in cases}
        for job in (sim.facing(4), sim.turning()):

            def made(case, seeds, options=(job, period_s), timing=(jitter, in_stamps_only)):
                streams = {seed: part("A1", case, seed, *options) for seed in seeds}
                return [resampled(stream, *timing, seed) for seed, stream in streams.items()]

            with tempfile.TemporaryDirectory() as home:
                plant = Plant(home)
                plant.calibrate([parameterisation("A1")])
                plant.learn(made("ok", range(9)))
                for case in cases:
                    verdicts[case].update(r.verdict for r in plant.check(made(case, range(20, 40))))
        counts = (f"{each['alarm']} ({each['unmonitored']})" for each in verdicts.values())
        print(f"{name:22}", *(f"{text:>8}" for text in counts), flush=True)


if __name__ == "__main__":
    for step in (load, decode, buffer, rates):
        if step.__name__ in (sys.argv[1:] or [step.__name__]):
            step()
