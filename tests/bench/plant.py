"""The whole plant's CPU and bytes for a sample, beside those of release 0.1.0 on the same messages.

    python plant.py [--released PYTHON] [--machines N] [--settle S] [--seconds S]

It needs Mosquitto, and the servers of `deploy/local/servers.sh`, which nothing else may be using.
"""

import argparse
import json
import multiprocessing
import os
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
from common import scratch_site
from plant_load import JOBS, Job, adapter_settings, report_parts, teach
from plant_usage import KafkaLogs, cpu_seconds, own_child, server_pids, stored

from cutwatch.lab.controls.mosquitto import mosquitto

MACHINES = 200
# A part takes up to 80 s, and a lathe's first whole one builds the envelopes of all its cuts.
SETTLE_S, MEASURE_S = 120, 60
# After the adapter has signed off, the roles have so long to finish, and are then idle.
FINISH_S, IDLE_S = 10, 20
# As the files under deploy/ start them.
ROLES = {"recompute": ("--every", "2"), "process": (), "monitor": ()}
BROKER = "allow_anonymous true\nmax_queued_messages 100000"
SPAWN = multiprocessing.get_context("spawn")


def show(name, figures, per=1.0):
    figures = {key: value / per for key, value in figures.items()}
    rounded = {key: round(value, 2) for key, value in sorted(figures.items()) if value >= 0.005}
    print(name, json.dumps(rounded), f"all {sum(figures.values()):.2f}", flush=True)
    return sum(figures.values())


@contextmanager
def reporting(jobs, machines, port):
    stop, sent = SPAWN.Event(), SPAWN.Array("q", 3)
    gateway = SPAWN.Process(target=report_parts, args=(jobs, machines, port, stop, sent))
    gateway.start()
    try:
        yield sent
    finally:
        stop.set()
        gateway.join()


def run(label, python, jobs, machines, settle_s, seconds):
    if not (servers := os.environ.get("CUTWATCH_LOCAL_SERVERS")):
        sys.exit("The servers' CPU is measured too, so start them with deploy/local/servers.sh.")
    servers = Path(servers)
    with scratch_site() as site, ExitStack() as stack:
        site.python = python
        if python != sys.executable:
            site.environment.pop("PYTHONPATH", None)
        teach(site, jobs, machines)
        port = stack.enter_context(mosquitto(configuration=BROKER))
        # All else is each release's default.
        (site.home / "cutwatch.toml").write_text(adapter_settings(machines, port))
        site.run("recompute")
        pids = server_pids(servers) | {"mosquitto": own_child("mosquitto")}
        for role, options in ROLES.items():
            pids[role] = stack.enter_context(site.started(role, *options)).pid
        logs = KafkaLogs(servers, site.settings.servers.prefix)
        # It logs a line for each machine.
        adapting = site.started("adapter", stderr=subprocess.DEVNULL)
        with adapting as adapter, reporting(jobs, machines, port) as sent:
            live = pids | {"adapter": adapter.pid}
            print(label, "processes", json.dumps(live), flush=True)
            time.sleep(settle_s)
            before = (*stored(site), logs.written(), cpu_seconds(live), np.array(sent))
            for _ in range(seconds):
                time.sleep(1)
                logs.written()
            cpu, (samples, cuts, faults) = cpu_seconds(live) - before[3], sent - before[4]
            written, (sizes, counts) = logs.written() - before[2], stored(site)
        print(f"{label}: {samples} samples, in which {cuts} cuts end and {faults} faults begin")
        counts -= before[1]
        print(label, "stored meanwhile", json.dumps(dict(sorted(counts.items()))))
        figures = {
            "us": show(f"{label} CPU us a sample", cpu, samples / 1e6),
            "kafka_bytes": show(f"{label} bytes a sample in Kafka", written, samples),
            "database_bytes": show(f"{label} bytes a sample in SQL", sizes - before[0], samples),
            "cuts": sum(count for name, count in counts.items() if name.startswith("cuts")),
        }
        # A plant that fell behind would seem cheap.
        assert figures["cuts"] > 0.9 * cuts, f"{label} stored {figures['cuts']} of {cuts} cuts"
        time.sleep(FINISH_S)
        used = cpu_seconds(pids)
        time.sleep(IDLE_S)
        show(f"{label} idle, % of a core", cpu_seconds(pids) - used, IDLE_S / 100)
        return figures


def measure(released_python, machines=MACHINES, settle_s=SETTLE_S, seconds=MEASURE_S):
    load = ([Job(number) for number in range(JOBS)], machines, settle_s, seconds)
    # It goes first, and its far more messages also warm the broker's JVM up.
    released = released_python and run("released", released_python, *load)
    ours = run("cutwatch", sys.executable, *load)
    figures = {f"plant_{name}": value for name, value in ours.items()}
    return figures | ({"times_released": released["us"] / ours["us"]} if released else {})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("--released", help="the Python that release 0.1.0 is installed for")
    parser.add_argument("--machines", type=int, default=MACHINES, help=f"a multiple of {JOBS}")
    parser.add_argument("--settle", type=int, default=SETTLE_S)
    parser.add_argument("--seconds", type=int, default=MEASURE_S)
    print(json.dumps(measure(*vars(parser.parse_args()).values())))
