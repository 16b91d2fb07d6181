"""Request times at two sizes of archive, and what open consoles cost a monitor. Simulated.

python tests/bench/console.py requests [SMALL LARGE]
python tests/bench/console.py monitor
"""

import json
import statistics
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import timedelta
from itertools import count, cycle

import httpx2
import numpy as np
import sqlalchemy as sa
from common import cpu_s, scratch_site
from fastapi.testclient import TestClient

from archives import store
from cutwatch.adapters.replay import replay
from cutwatch.bus.codec import Checkpoint, encode
from cutwatch.detection.engine import Engine
from cutwatch.model.frames import frames_of
from cutwatch.store.sql import tables
from cutwatch.store.sql.archive.catalogue import StoredCatalogue
from cutwatch.store.sql.database import Database, to_json
from cutwatch.telemetry.clock import now
from cutwatch.web.app import create_app
from cutwatch.web.reports import MonitorReport
from cutwatch.web.services import Services
from parts import good_parts, parameterisation, part, with_rows
from sites import role_of

MACHINES = [f"M{number:04}" for number in range(1000)]
# One cut in this many alarms. All but the newest alarms are cleared.
ALARMING = 100
OPEN_ALARMS = 60
ROUNDS = 15
CONSOLES = 20
PHASE_S = 10


@contextmanager
def own_site():
    with scratch_site() as site:
        site.plant.calibrate([parameterisation("A1")])
        site.plant.learn(good_parts("A1"))
        yield site


def fill(database, size):
    """One real alarmed cut, and copies of its record from every machine, a second apart."""
    events = Engine(StoredCatalogue(database), now).watch(part("A1", "groove"))
    for event in events:
        store(database, event)
    cut, alarm = events[-1], next(event for event in events if hasattr(event, "severity"))
    blank = {"id": "ID", "machine": "MACHINE"}
    texts = [json.dumps(to_json(replace(each, **blank))) for each in (cut, alarm)]

    def row(number, text):
        name, machine = f"{number * 2654435761 % 2**40:020x}", MACHINES[number * 7 // 10 % 1000]
        record = text.replace('"ID"', f'"{name}"').replace("MACHINE", machine)
        place = {"time": cut.time - timedelta(seconds=size - number), "part": f"P{number // 5}"}
        return {"id": name, "machine": machine, "record": record, **place}

    def cut_row(number):
        verdict = "ok" if number % ALARMING else "alarm"
        return row(number, texts[0]) | {"verdict": verdict, "operation": cut.operation}

    def alarm_row(number):
        state = "raised" if number >= size - OPEN_ALARMS * ALARMING else "cleared"
        kind = {name: getattr(alarm, name) for name in ("category", "kind", "severity")}
        return row(number, texts[1]) | kind | {"state": state}

    engine = sa.create_engine(database.engine.url, json_serializer=str)
    with engine.begin() as connection:
        connection.execute(sa.insert(tables.machines), [{"name": name} for name in MACHINES])
        for start in range(0, size, 20_000):
            numbers = range(start, min(start + 20_000, size))
            connection.execute(sa.insert(tables.cuts), list(map(cut_row, numbers)))
            connection.execute(sa.insert(tables.alarms), list(map(alarm_row, numbers[::ALARMING])))
        # PostgreSQL gathers statistics by itself in time; SQLite has none in a plant either.
        if connection.dialect.name == "postgresql":
            connection.exec_driver_sql("ANALYZE")
    engine.dispose()
    return cut, alarm


def mid_cut(database):
    """The checkpoint of a machine with a cut open."""
    engine, stream = Engine(StoredCatalogue(database), now), part("A1")
    engine.apply("A1", stream.context)
    begun = with_rows(stream, slice(len(stream.trace) * 6 // 10)).trace
    frames = frames_of(begun, stream.context.stream, time.time())
    list(engine.feed(frames, np.array([engine.slot("A1")])))
    assert engine.is_cutting("A1")
    return encode(Checkpoint(machine="A1", offset=0, snapshot=engine.snapshot("A1"), silent=False))


def addresses(cut, alarm, size):
    middle = cut.time - timedelta(seconds=size // 2)
    return {
        "alarms, first page": "/api/alarms",
        "alarms, from a cursor": f"/api/alarms?cursor={size // ALARMING // 2}",
        "open alarms": "/api/alarms?state=raised&folded=false&newest_first=true",
        "one machine's alarms": "/api/alarms?machine=M0070&limit=10",
        "the last hour's alarms": f"/api/alarms?since={cut.time - timedelta(hours=1):%FT%T}",
        "one alarm": f"/api/alarms/{alarm.id}",
        "cuts, first page": "/api/cuts",
        "cuts, from a cursor": f"/api/cuts?cursor={int(middle.timestamp() * 1e6)}_0",
        "one machine's cuts": "/api/cuts?machine=M0500&limit=50",
        "one machine's alarmed cuts": "/api/cuts?machine=M0501&verdict=alarm",
        "one machine's ok cuts": "/api/cuts?machine=M0501&verdict=ok&limit=50",
        "alarmed cuts": "/api/cuts?verdict=alarm",
        "one operation's cuts": f"/api/cuts?operation={cut.operation}",
        "one part's ok cuts": f"/api/cuts?part=P{size // 10}&verdict=ok",
        "one cut": f"/api/cuts/{cut.id}",
        "one cut's curve": f"/api/cuts/{cut.id}/curve",
        "one part": f"/api/parts/P{size // 10}",
        "operations": "/api/operations",
        "machines": "/api/machines",
        "plant page": "/",
        "machine page": "/machine?name=M0500",
        "alarm page": f"/alarm?id={alarm.id}",
        "operation page": f"/operation?id={cut.operation}",
    }


def requests(sizes):
    """The sizes take turns, so that other load on the host falls on both alike."""
    with ExitStack() as stack:
        plants = []
        for size in sizes:
            site = stack.enter_context(own_site())
            database = stack.enter_context(Database(site.settings))
            services = Services(site.settings, database)
            client = TestClient(create_app(services, sign_in=False), "http://localhost")
            stack.enter_context(client)
            plants.append((services, client, addresses(*fill(database, size), size)))
        checkpoint = mid_cut(database)
        print(f"Median ms on {database.engine.dialect.name}, {len(MACHINES)} machines")
        print(f"{'cuts archived':28}{sizes[0]:>10,}{sizes[1]:>11,}  ratio")
        for name in plants[0][2]:
            times = [[], []]
            for _ in range(ROUNDS):
                for taken, (services, client, paths) in zip(times, plants, strict=True):
                    # The worst case: nothing is cached, and every checkpoint is new.
                    services.reports.latest = {
                        m: MonitorReport(0, time.time(), checkpoint) for m in MACHINES
                    }
                    services.board.expire()
                    start = time.perf_counter()
                    client.get(paths[name]).raise_for_status()
                    taken.append(1000 * (time.perf_counter() - start))
            small, large = map(statistics.median, times)
            print(f"{name:28}{small:10.1f}{large:11.1f}{large / small:7.2f}", flush=True)


def console(address, machine, stop, drawn):
    """What a browser asks while it shows a machine's page."""
    with httpx2.Client(base_url=address, timeout=60, trust_env=False) as client:
        for turn in count():
            if turn % 8 == 0:
                client.get("machine", params={"name": machine})
            if client.get("api/live", params={"machine": machine}).json().get("cut"):
                drawn.add(machine)
            if stop.wait(0.25):
                return


def monitor():
    names, done, drawn = MACHINES[:CONSOLES], threading.Event(), set()
    with own_site() as site:
        site.plant.calibrate(parameterisation("A1", name) for name in names)
        with site.started("up", "--port", 0) as up:
            address = up.stdout.readline().split()[-1]
            shifts = {name: cycle(good_parts("A1", 20, 100, machine=name)) for name in names}
            playing = threading.Thread(target=replay, args=(site.kafka, shifts, 1.0, done))
            playing.start()
            httpx2.get(address, timeout=60, trust_env=False)
            pids = role_of(up, "monitor"), role_of(up, "serve")
            used = {0: [], CONSOLES: []}
            for looking in (0, CONSOLES) * 3:
                stop = threading.Event()
                for name in names[:looking]:
                    threading.Thread(target=console, args=(address, name, stop, drawn)).start()
                time.sleep(3 if looking else 16)
                before = np.array(list(map(cpu_s, pids)))
                time.sleep(PHASE_S)
                used[looking].append((list(map(cpu_s, pids)) - before) / PHASE_S)
                stop.set()
            done.set()
            playing.join()
    print(f"{len(names)} machines at 125 Hz, {len(drawn)} drawn live; % of a core in each phase")
    for looking, shares in used.items():
        watching, serving = (100 * np.array(shares)).round(1).T
        print(f"{looking:3} consoles: monitor {watching}, serve {serving}")


if __name__ == "__main__":
    if sys.argv[1:2] == ["monitor"]:
        monitor()
    else:
        requests([int(size) for size in sys.argv[2:]] or [100_000, 1_000_000])
