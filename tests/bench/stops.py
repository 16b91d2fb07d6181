"""From the sample that shows a break to the write at the PLC. The last line printed is JSON.

    python stops.py [--machines N] [--seconds S] [--rounds R] [CASE...]

It starts servers of its own, as it kills two of them.
"""

import argparse
import asyncio
import json
import signal
import sys
import tempfile
import threading
import time
from contextlib import AsyncExitStack, ExitStack, closing
from pathlib import Path

import numpy as np
from common import cpu_s
from latency import run_relay, running
from load import PERIOD_S, Factory, is_marked
from measuring import from_the_start, host_cpu_s, report

sys.path.append(str(Path(__file__).parents[1] / "faults"))

from roles import Roles
from servers import local_servers, suspended

from cutwatch.bus.cloud_events import decode_with_headers
from cutwatch.model.alarm import Alarm
from cutwatch.reactions.plc import Caller, connector_of
from cutwatch.settings import load_settings
from node_servers import node_server
from plcs import OpcUaPlcs, modbus_plcs, resetting, settings_text
from sites import eventually, open_site

MACHINES, SECONDS, ROUNDS = 200, 22, 3
# One part in so many breaks, which at 200 machines is about eight stops a second.
FAULTY_EVERY = 3
# Stops in a round's first seconds are left out: every machine builds its envelope then.
WARM_UP_S = 5
OPERATOR_S = 0.2
# One node-opcua process stands in for so many PLCs. The other machines are told over Modbus.
OPC_UA_SHARE = 0.2
# By name: who writes, over what, and what is broken meanwhile.
CASES = {
    "relay": ("relay", "modbus", None),
    "modbus": ("react", "modbus", None),
    "short_relay": ("short_relay", "modbus", None),
    "stores_down": ("react", "modbus", "stores"),
    "dead_plcs": ("react", "modbus", "plcs"),
    "opcua_relay": ("relay", "opcua", None),
    "opcua": ("react", "opcua", None),
}
# Each case of `react`, and the relay that it is compared with.
RELAYS = {"modbus": "relay", "stores_down": "relay", "dead_plcs": "relay", "opcua": "opcua_relay"}


def run_writer(kafka, home, topic, stop, ready):
    """Makes `react`'s first write for each marked frame, with its clients, and nothing else."""
    consumer = from_the_start(kafka, topic)

    async def write(plc):
        await plc.write({"stop_now": True})
        await asyncio.sleep(OPERATOR_S)
        await plc.write({"stop_now": False})

    def read(plcs, loop):
        while not stop.is_set():
            if (first := consumer.poll(0.05)) is not None:
                for message in (first, *consumer.consume(2000, 0)):
                    if is_marked(message.value()):
                        asyncio.run_coroutine_threadsafe(write(plcs[message.key()]), loop)

    async def relay():
        async with AsyncExitStack() as stack:
            plcs = {}
            for name, section in load_settings(home).reactions.items():
                connecting = connector_of(section)(section, Caller(name, home))
                plcs[name.encode()] = await stack.enter_async_context(connecting)
            ready.set()
            await asyncio.to_thread(read, plcs, asyncio.get_running_loop())

    sys.setswitchinterval(0.0003)
    asyncio.run(relay())
    consumer.close()


def start_react(stack, site, machines):
    """The shipped roles, as a plant runs them. Returns them by name."""
    roles = Roles(site)
    stack.callback(roles.close)
    started = {name: roles.start(name) for name in ("monitor", "react")}
    roles.ready(*started.values())
    connected = "connected to"
    eventually(lambda: roles.output(started["react"]).count(connected) >= machines, "the PLCs")
    return started


def alarm_times(site, names):
    """By machine: when the sample of each critical alarm was due."""
    found = {name: [] for name in names}
    for message in site.messages("alarms"):
        alarm = decode_with_headers(message.value(), message.headers(), Alarm)
        if (alarm.category, alarm.severity) == ("cut", "critical"):
            found[alarm.machine].append(alarm.sent.timestamp())
    return found


def one_round(name, folder, local, server, machines, seconds):
    """Each stop's delay in ms. A break with no stop counts as endless."""
    writer, protocol, broken = CASES[name]
    with ExitStack() as stack:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        site = stack.enter_context(open_site(home, local.addresses))
        kafka, redis = site.kafka, local.addresses["redis"]
        kafka.create_topics()
        factory = Factory(site, kafka, redis, machines, FAULTY_EVERY, "breakage")
        modbus = stack.enter_context(modbus_plcs(folder, machines))
        sides = {each: (modbus, number) for number, each in enumerate(factory.names)}
        timed = factory.names
        if protocol == "opcua":
            server.clear()
            timed = factory.names[: round(OPC_UA_SHARE * machines)]
            opcua = stack.enter_context(closing(OpcUaPlcs(server, len(timed))))
            sides |= {each: (opcua, number) for number, each in enumerate(timed)}
        if broken == "plcs":
            hung, gone = (stack.enter_context(modbus_plcs(folder)) for _ in range(2))
            sides |= {timed[0]: (hung, 0), timed[1]: (gone, 0)}
            timed = timed[2:]
        sections = {
            f"machines.{each}.reaction": plcs.section(plc) | {"armed": True, "trial": True}
            for each, (plcs, plc) in sides.items()
        }
        (home / "cutwatch.toml").write_text(settings_text(sections))

        if writer == "react":
            workers = start_react(stack, site, machines)
            answered = [side for each, side in sides.items() if each in timed or not broken]
            stack.enter_context(resetting(answered, OPERATOR_S))
        else:
            topic = "alarms" if writer == "relay" else "samples"
            workers = {"writer": stack.enter_context(running(run_writer, kafka, home, topic))}
            if writer == "relay":
                workers["relay"] = stack.enter_context(running(run_relay, kafka, redis))
        with ExitStack() as outage:
            if broken == "plcs":
                gone.process.kill()
                outage.enter_context(suspended(hung.process.pid))
            if broken == "stores":
                end_stores(outage, local)
            ticks, began, host = int(seconds / PERIOD_S), time.time(), host_cpu_s()
            used = {role: cpu_s(process.pid) for role, process in workers.items()}
            factory.publish(ticks, live=True)
            used = {role: cpu_s(workers[role].pid) - before for role, before in used.items()}
            used["host"], elapsed = host_cpu_s() - host, time.time() - began
            time.sleep(1)
        due = {x: factory.alarming_times(n, ticks) for n, x in enumerate(factory.names)}
        expected = sum(np.count_nonzero(due[each] > began + WARM_UP_S) for each in timed)
        due = alarm_times(site, factory.names) if writer == "react" else due
        delays = []
        for each in timed:
            plcs, plc = sides[each]
            writes = np.array([*plcs.times("stop_now", plc, True), np.inf])
            shown = np.array([when for when in due[each] if when > began + WARM_UP_S])
            delays += list((writes[np.searchsorted(writes, shown)] - shown) * 1000)
    assert len(delays) >= 0.98 * expected, f"{name}: {len(delays)} alarms for {expected} breaks"
    cores = {f"{role}_cores": seconds / elapsed for role, seconds in used.items()}
    report(name, breaks=int(expected), stops=len(delays), **quantiles(delays), **cores)
    return delays


def end_stores(outage, local):
    """PostgreSQL at once. Redis goes within the warm-up, once each machine has had its limits."""
    local.postgres.end(signal.SIGQUIT)
    ending = threading.Timer(WARM_UP_S / 2, local.redis.end)
    ending.start()
    outage.callback(time.sleep, 3)
    outage.callback(local.postgres.start)
    outage.callback(local.redis.start)
    outage.callback(ending.join)


def quantiles(delays):
    p50, p99 = np.quantile(delays or [np.nan], (0.5, 0.99), method="higher")
    return {"p50_ms": float(p50), "p99_ms": float(p99)}


def measure(cases=tuple(CASES), machines=MACHINES, seconds=SECONDS, rounds=ROUNDS):
    """The cases take turns, and each one's stops of all rounds are pooled."""
    delays = {name: [] for name in cases}
    with ExitStack() as stack:
        # Not under TMPDIR, which the postgres user may be unable to enter.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory("", "cutwatch-", "/tmp")))
        folder.chmod(0o711)
        local = stack.enter_context(local_servers(folder / "servers"))
        needs_server = any(CASES[name][1] == "opcua" for name in cases)
        server = stack.enter_context(node_server(folder)) if needs_server else None
        # The broker's code is compiled as it runs, which would count against the first case.
        one_round("relay", folder, local, server, machines, seconds / 2)
        for _ in range(rounds):
            for name in cases:
                delays[name] += one_round(name, folder, local, server, machines, seconds)
    pooled = {name: quantiles(each) | {"stops": len(each)} for name, each in delays.items()}
    for name, relay in RELAYS.items():
        if name in pooled and relay in pooled:
            pooled[name]["p99_over_relay"] = pooled[name]["p99_ms"] / pooled[relay]["p99_ms"]
    return {f"stop_{name}_{key}": x for name, each in pooled.items() for key, x in each.items()}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"of {', '.join(CASES)}")
    for option, default in (("machines", MACHINES), ("seconds", SECONDS), ("rounds", ROUNDS)):
        parser.add_argument(f"--{option}", type=int, default=default)
    options = vars(parser.parse_args())
    # So that the servers are stopped on the way out.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    figures = measure(**options | {"cases": options["cases"] or tuple(CASES)})
    print(json.dumps({name: round(value, 2) for name, value in figures.items()}))
