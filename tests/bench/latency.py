"""The monitor on live machines: its delay to an alarm beside a bare relay's, and its memory."""

import threading
import time
from contextlib import contextmanager

import numpy as np
from common import cpu_s, servers
from load import PERIOD_S, Factory, is_marked
from measuring import SPAWN, from_the_start, host_cpu_s, report, resident_kb

from cutwatch.bus.codec import decode
from cutwatch.bus.frame_reader import HEADER, Frame
from cutwatch.bus.sender import Sender
from cutwatch.model.alarm import Alarm
from cutwatch.processors.monitor.service import Monitor
from cutwatch.store.redis.cache import Cache
from cutwatch.store.redis.held_limits import HeldLimits

LIVE_ROUNDS = 3
LIVE_MACHINES, LIVE_S = 500, 20
# Larger plants are tried in turn, for less long, until one is too much.
LARGER_PLANTS, LARGER_S = (1000, 1500, 2000, 2500, 3000, 4000), 10
# Alarms from a live round's first seconds are left out: every machine builds its envelope then.
WARM_UP_S = 4
SOAK_MACHINES, SOAK_S = 200, 1200


def run_monitor(kafka, redis, stop, ready):
    stopping = threading.Event()
    threading.Thread(target=lambda: (stop.wait(), stopping.set()), daemon=True).start()
    Monitor(kafka, HeldLimits(Cache(redis, kafka.prefix))).run(stopping, ready.set)


def run_relay(kafka, redis, stop, ready):
    """Consumes, and passes on the marked frames, with the monitor's client settings."""
    consumer, sender = kafka.consumer("monitor"), Sender(kafka)
    sender.connect("alarms")
    consumer.subscribe([kafka.name("samples")], on_assign=lambda *_: ready.set())
    while not stop.is_set():
        if (first := consumer.poll(0.05)) is not None:
            for message in (first, *consumer.consume(2000, 0)):
                if is_marked(value := message.value()):
                    sender.send("alarms", message.key().decode(), [value])
    consumer.close()


def subscribe(kafka, stop, ready, results):
    """When each alarm's sample was due, and when the alarm arrived."""
    consumer = from_the_start(kafka, "alarms")
    consumer.poll(1)
    ready.set()
    arrivals = []
    while not stop.is_set():
        if (message := consumer.poll(0.1)) is not None:
            arrivals.append((message.value(), time.time()))
    times = []
    for value, arrived in arrivals:
        if value.startswith(HEADER):
            times.append((decode(value, Frame).sent, arrived))
        elif (alarm := decode(value, Alarm)).category == "cut" and not alarm.escalated:
            times.append((alarm.time.timestamp(), arrived))
    results.put(times)


@contextmanager
def running(target, *arguments, results=()):
    stop, ready = SPAWN.Event(), SPAWN.Event()
    process = SPAWN.Process(target=target, args=(*arguments, stop, ready, *results))
    process.start()
    try:
        assert ready.wait(120)
        yield process
    finally:
        stop.set()


def live(worker, machines, seconds):
    """Each alarm's delay in ms. Every second part is faulty, so there are enough for a p99."""
    with servers() as (site, kafka, redis):
        factory = Factory(site, kafka, redis, machines, faulty_every=2)
        results = SPAWN.Queue()
        with running(worker, kafka, redis) as process, running(subscribe, kafka, results=[results]):
            began, used, own = time.time(), cpu_s(process.pid), time.process_time()
            host = host_cpu_s()
            sent = factory.publish(int(seconds / PERIOD_S), live=True)
            elapsed = time.time() - began
            shares = {
                "worker_cores": cpu_s(process.pid) - used,
                "adapter_cores": time.process_time() - own,
                "host_cores": host_cpu_s() - host,
            }
            time.sleep(2)
        due, arrived = np.array(results.get()).T
        process.join()
    delays = (arrived - due)[due > began + WARM_UP_S] * 1000
    report(
        f"{worker.__name__}, {machines} machines",
        alarms=len(delays),
        p50_ms=np.median(delays),
        p99_ms=np.quantile(delays, 0.99),
        adapter_latest_ms=sent.latest_s * 1000,
        **{name: value / elapsed for name, value in shares.items()},
    )
    return delays


def latency():
    """Alarms' delays, and the most machines at which their median is within a sample period."""
    workers = (run_relay, run_monitor)
    rounds = [
        [live(worker, LIVE_MACHINES, LIVE_S) for worker in workers] for _ in range(LIVE_ROUNDS)
    ]
    relay, ours = (np.concatenate(runs) for runs in zip(*rounds, strict=True))
    relay_p99, p99 = np.quantile(relay, 0.99), np.quantile(ours, 0.99)
    report("all rounds", alarms=len(ours), relay_p50_ms=np.median(relay), p50_ms=np.median(ours))
    held = LIVE_MACHINES if np.median(ours) <= PERIOD_S * 1000 else 0
    for machines in LARGER_PLANTS if held else ():
        if np.median(live(run_monitor, machines, LARGER_S)) > PERIOD_S * 1000:
            break
        held = machines
    figures = {"p99_ms": p99, "relay_p99_ms": relay_p99, "p99_over_relay": p99 / relay_p99}
    return figures | {"machines": held}


def soak():
    with servers() as (site, kafka, redis):
        factory = Factory(site, kafka, redis, SOAK_MACHINES, faulty_every=10)
        with running(run_monitor, kafka, redis) as process:
            adapter = threading.Thread(target=factory.publish, args=(int(SOAK_S / PERIOD_S), True))
            adapter.start()
            sizes = []
            for _ in range(SOAK_S // 60):
                time.sleep(60)
                sizes.append(resident_kb(process.pid) // 1024)
            adapter.join()
        process.join()
    print("resident MB each minute:", sizes)
    return {"soak_growth_mb": sizes[-1] - sizes[1]}
