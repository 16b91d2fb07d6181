"""The monitor against its peers on real Apache Kafka. The last line printed is JSON.

    python factory.py PEERS_PYTHON [cpu] [latency] [scale] [archive] [soak]

The soak takes 20 minutes, and runs only if it is named.
"""

import json
import multiprocessing
import os
import resource
import statistics
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from common import CONFIGURED, servers
from confluent_kafka import OFFSET_BEGINNING, TopicPartition
from cutwatch.bus.sample_codec import WIRE
from load import PERIOD_S, Factory

from cutwatch.bus.codec import decode
from cutwatch.bus.lag import Lag
from cutwatch.bus.sender import Sender
from cutwatch.model.alarm import Alarm
from cutwatch.processors.monitor.service import Monitor
from cutwatch.store.redis.cache import Cache
from cutwatch.store.redis.held_limits import HeldLimits

QUICK_ENGINES = {"consume_only": 1.0, "consume_tuned": 1.0, "plain_loop": 1.0}
# These run in the first round only, on a share of the backlog, or they alone would take minutes.
SLOW_ENGINES = {"bytewax": 0.4, "quix_streams": 0.3, "faust": 0.04}
CPU_ROUNDS = 3
LIVE_ROUNDS = 3
LIVE_MACHINES = 500
LIVE_S = 20
WARM_UP_S = 4
SOAK_S = 1200
SPAWN = multiprocessing.get_context("spawn")


def report(name, **figures):
    print(name, json.dumps({key: round(value, 3) for key, value in figures.items()}), flush=True)
    return figures


def resident_kb(pid="self"):
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * resource.getpagesize() // 1024


def cpu_s(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def host_cpu_s():
    user, nice, system, _, _, *interrupts = Path("/proc/stat").read_text().split()[1:8]
    return sum(map(int, (user, nice, system, *interrupts))) / os.sysconf("SC_CLK_TCK")


def drain(kafka, redis, total, results):
    """The shipped monitor on a backlog: CPU microseconds a message, and its memory at the end."""
    worker = Monitor(kafka, HeldLimits(Cache(redis, kafka.prefix)))
    worker.start()
    while not (done := worker.step()):
        pass
    marks = [(time.process_time(), done)]
    for goal in (total / 2, total):
        while done < goal:
            done += worker.step()
        marks.append((time.process_time(), done))
    kilobytes = resident_kb()
    # Closing writes the last checkpoint of every machine, which the whole cost includes.
    worker.close()
    start, half, end, closed = np.array([*marks, (time.process_time(), done)])
    spans = {"whole": closed - start, "first_half": half - start, "second_half": end - half}
    results.put(
        {name: cpu / count * 1e6 for name, (cpu, count) in spans.items()} | {"kb": kilobytes}
    )


def monitor_cost(kafka, redis, total):
    results = SPAWN.Queue()
    SPAWN.Process(target=drain, args=(kafka, redis, total, results)).start()
    return results.get(timeout=300)


def peer_costs(peers_python, engines, kafka, total):
    costs = {}
    for engine, share in engines.items():
        command = [peers_python, Path(__file__).with_name("peers.py"), engine]
        command += [kafka.bootstrap, kafka.name("samples"), str(int(total * share))]
        done = subprocess.run(command, capture_output=True, text=True, check=False, timeout=200)
        assert done.returncode == 0, done.stderr
        costs[engine] = float(done.stdout.split()[-1])
    return costs


def cpu(peers_python):
    rounds, slow = [], {}
    for _ in range(CPU_ROUNDS):
        with servers() as (site, kafka, redis):
            total, _ = Factory(site, kafka, redis, 100, faulty_every=10).publish(15_000, live=False)
            costs = {"monitor": monitor_cost(kafka, redis, total)["whole"]}
            costs |= peer_costs(peers_python, QUICK_ENGINES, kafka, total)
            slow = slow or report(
                "CPU us a sample", **peer_costs(peers_python, SLOW_ENGINES, kafka, total)
            )
        fastest = min(costs["plain_loop"], *slow.values())
        ratios = {
            "times_fastest_peer": fastest / costs["monitor"],
            "over_consuming": costs["monitor"] / costs["consume_only"],
            "over_tuned_consuming": costs["monitor"] / costs["consume_tuned"],
        }
        rounds.append(report("CPU us a sample", **costs, **ratios))
    return {name: statistics.median(each[name] for each in rounds) for name in ratios}


def run_monitor(kafka, redis, stop, ready):
    stopping = threading.Event()
    threading.Thread(target=lambda: (stop.wait(), stopping.set()), daemon=True).start()
    Monitor(kafka, HeldLimits(Cache(redis, kafka.prefix))).run(stopping, ready.set)


def run_relay(kafka, redis, stop, ready):
    """Consumes, and passes on the marked samples, with the monitor's client settings."""
    consumer, sender = kafka.consumer("monitor"), Sender(kafka)
    sender.connect("alarms")
    consumer.subscribe([kafka.name("samples")], on_assign=lambda *_: ready.set())
    while not stop.is_set():
        if (first := consumer.poll(0.05)) is not None:
            for message in (first, *consumer.consume(2000, 0)):
                if (value := message.value())[-1] == 0x80 and len(value) == WIRE.itemsize:
                    sender.send("alarms", message.key().decode(), [value])
    consumer.close()


def subscribe(kafka, stop, ready, results):
    """When each alarm's sample was due, and when the alarm arrived."""
    consumer, topic = kafka.consumer("subscriber"), kafka.name("alarms")
    consumer.assign([TopicPartition(topic, n, OFFSET_BEGINNING) for n in range(kafka.partitions)])
    consumer.poll(1)
    ready.set()
    arrivals = []
    while not stop.is_set():
        if (message := consumer.poll(0.1)) is not None:
            arrivals.append((message.value(), time.time()))
    times = []
    for value, arrived in arrivals:
        if len(value) == WIRE.itemsize:
            times.append((np.frombuffer(value, WIRE)["sent"][0], arrived))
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


def live(worker, machines, seconds=LIVE_S):
    """Each alarm's delay in ms. Every second part is faulty, so there are enough for a p99."""
    with servers() as (site, kafka, redis):
        factory = Factory(site, kafka, redis, machines, faulty_every=2)
        results = SPAWN.Queue()
        with running(worker, kafka, redis) as process, running(subscribe, kafka, results=[results]):
            began, used, own = time.time(), cpu_s(process.pid), time.process_time()
            host = host_cpu_s()
            _, latest = factory.publish(int(seconds / PERIOD_S), live=True)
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
        adapter_latest_ms=latest * 1000,
        **{name: value / elapsed for name, value in shares.items()},
    )
    return delays


def latency(_):
    """It gives way where the median alarm takes longer than a sample period."""
    workers = (run_relay, run_monitor)
    rounds = [[live(worker, LIVE_MACHINES) for worker in workers] for _ in range(LIVE_ROUNDS)]
    relay, ours = (np.concatenate(runs) for runs in zip(*rounds, strict=True))
    relay_p99, p99 = np.quantile(relay, 0.99), np.quantile(ours, 0.99)
    report("all rounds", alarms=len(ours), relay_p50_ms=np.median(relay), p50_ms=np.median(ours))
    held = LIVE_MACHINES if np.median(ours) <= PERIOD_S * 1000 else 0
    for machines in (1000, 1500, 2000, 2500, 3000, 4000) if held else ():
        if np.median(live(run_monitor, machines, 10)) > PERIOD_S * 1000:
            break
        held = machines
    figures = {"p99_ms": p99, "relay_p99_ms": relay_p99, "p99_over_relay": p99 / relay_p99}
    return figures | {"machines": held}


def scale(_):
    """The cost once each machine has made a part. Its first also builds an envelope."""
    found = {}
    for machines, ticks in ((100, 30_000), (1000, 4400), (10_000, 2200)):
        with servers() as (site, kafka, redis):
            factory = Factory(site, kafka, redis, machines, faulty_every=10)
            total, _ = factory.publish(ticks, live=False)
            found[machines] = report(f"{machines} machines", **monitor_cost(kafka, redis, total))
    few, many = found[100], found[10_000]
    return {
        "cost_at_10000_over_100": many["second_half"] / few["second_half"],
        "kb_a_machine": (many["kb"] - few["kb"]) / 9900,
    }


def archive(_):
    """How many machines' cuts one `cutwatch process` takes in."""
    machines, ticks = 1000, 2500
    with servers() as (site, kafka, redis):
        total, _ = Factory(site, kafka, redis, machines, faulty_every=10).publish(ticks, live=False)
        monitor_cost(kafka, redis, total)
        with site.started("process"), Lag(kafka, "process") as lag:
            began = time.monotonic()
            lag.wait(patience_s=300)
            seconds = time.monotonic() - began
    return report("archive", machines_archived=machines * ticks * PERIOD_S / seconds)


def soak(_):
    with servers() as (site, kafka, redis):
        factory = Factory(site, kafka, redis, 200, faulty_every=10)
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


if __name__ == "__main__":
    if not CONFIGURED["kafka"]:
        sys.exit("This needs Apache Kafka: use `make bench`, or set CUTWATCH_KAFKA.")
    figures = {}
    for name in sys.argv[2:] or ("cpu", "latency", "scale", "archive"):
        figures |= globals()[name](sys.argv[1])
    print(json.dumps({name: round(value, 2) for name, value in figures.items()}))
