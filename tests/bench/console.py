"""Request times at two sizes of archive, and what open consoles cost a monitor. Simulated.

python tests/bench/console.py requests [SMALL LARGE]
python tests/bench/console.py monitor
"""

import math
import sys
import threading
import time
from contextlib import ExitStack, contextmanager
from datetime import timedelta
from itertools import count, cycle, product
from pathlib import Path

import httpx2
import numpy as np
import sqlalchemy as sa
from common import cpu_s, scratch_site
from fastapi.testclient import TestClient
from job_archive import add_jobs

from big_archive import ALARMING, MACHINES, fill
from cutwatch.adapters.replay import replay
from cutwatch.bus.codec import Checkpoint, encode
from cutwatch.detection.engine import Engine
from cutwatch.model.frames import frames_of
from cutwatch.store.sql.archive.catalogue import StoredCatalogue
from cutwatch.store.sql.database import Database
from cutwatch.telemetry import clock
from cutwatch.telemetry.clock import now
from cutwatch.web.app import create_app
from cutwatch.web.reports import MonitorReport
from cutwatch.web.services import Services
from parts import good_parts, parameterisation, part, with_rows
from sites import role_of

ROUNDS = 7
# How much longer a request may take on ten times the archive.
MOST_GROWTH = 1.5
CONSOLES = 20
PHASE_S = 10


@contextmanager
def own_site():
    with scratch_site() as site:
        site.plant.calibrate([parameterisation("A1")])
        site.plant.learn(good_parts("A1"))
        yield site


def mid_cut(database):
    """The checkpoint of a machine with a cut open."""
    engine, stream = Engine(StoredCatalogue(database), now), part("A1")
    engine.apply("A1", stream.context)
    begun = with_rows(stream, slice(len(stream.trace) * 6 // 10)).trace
    frames = frames_of(begun, stream.context.stream, time.time())
    list(engine.feed(frames, np.array([engine.slot("A1")])))
    assert engine.is_cutting("A1")
    return encode(Checkpoint(machine="A1", offset=0, snapshot=engine.snapshot("A1"), silent=False))


def addresses(cut, alarm, size, end):
    """`end` is that of the archive, and of a week."""
    middle, hour = end - timedelta(seconds=size // 2), end - timedelta(hours=1)
    shift = f"since={end - timedelta(hours=8):%FT%TZ}&before={end:%FT%TZ}"
    oldest = f"before={end - timedelta(seconds=size * 9 // 10):%FT%TZ}"
    return {
        "plant page": "/",
        "machine page": "/machine?name=M0500",
        "alarms page": "/alarms",
        "alarms page, a shift": f"/alarms?show=all&{shift}",
        "alarms page, the oldest": f"/alarms?show=all&{oldest}",
        "alarms page, 100 machines": "/alarms?show=all&machine=m05",
        "alarm page": f"/alarm?id={alarm.id}",
        "cuts page": "/cuts",
        "cuts page, a shift": f"/cuts?{shift}",
        "cuts page, 10 machines": "/cuts?machine=m050",
        "cuts page, 100 machines": "/cuts?machine=m05",
        "cuts page, piece of a part": "/cuts?part=n-0500-0",
        "cuts page, piece of all parts": "/cuts?part=sn",
        "cut page": f"/cut?id={cut.id}",
        "part page": "/part?name=SN-0500-0",
        "operations page": "/operations",
        "operation page": f"/operation?id={cut.operation}",
        "job page, a busy machine": f"/job?machine=M0500&program={cut.context.program}",
        "reactions page": "/reactions",
        "a machine's reactions page": "/reaction?machine=M0500",
        "similarity page": "/similarity?machine=A1",
        "upload page": "/uploads",
        "MES page": "/deliveries",
        "API page": "/docs",
        "report page, shift": "/reports?by=shift",
        "report page, day": "/reports?by=day",
        "report page, week": "/reports?by=week",
        "report page, a machine's week": "/reports?by=week&machine=M0500",
        "report, week": "/api/reports?by=week",
        "report, week as CSV": "/api/exports/reports.csv?by=week",
        "alarms, first page": "/api/alarms",
        "alarms, from a cursor": f"/api/alarms?cursor={size // ALARMING // 2}",
        "open alarms": "/api/alarms?state=raised&folded=false&newest_first=true",
        "one machine's alarms": "/api/alarms?machine=M0070&limit=10",
        "the last hour's alarms": f"/api/alarms?since={hour:%FT%TZ}",
        "one alarm": f"/api/alarms/{alarm.id}",
        "cuts, first page": "/api/cuts",
        "cuts, from a cursor": f"/api/cuts?cursor={int(middle.timestamp() * 1e6)}_0",
        "one machine's cuts": "/api/cuts?machine=M0500&limit=50",
        "one machine's alarmed cuts": "/api/cuts?machine=M0501&verdict=alarm&limit=1",
        "one machine's ok cuts": "/api/cuts?machine=M0501&verdict=ok&limit=50",
        "alarmed cuts": "/api/cuts?verdict=alarm",
        "one operation's cuts": f"/api/cuts?operation={cut.operation}",
        "one part's ok cuts": "/api/cuts?part=SN-0500-0&verdict=ok",
        "one cut": f"/api/cuts/{cut.id}",
        "one cut's curve": f"/api/cuts/{cut.id}/curve",
        "one part": "/api/parts/SN-0500-0",
        "operations": "/api/operations",
        "machines": "/api/machines",
    }


def at_time(app, moment):
    async def then(scope, receive, send):
        with clock.set_to(moment):
            await app(scope, receive, send)

    return then


def cpu_clock(databases):
    """Of this process and of PostgreSQL's work for it, which must be done on this host."""
    servers = []

    def note(connection, _):
        servers.append(Path(f"/proc/{connection.info.backend_pid}/schedstat"))

    for engine in (each.engine for each in databases if not each.file):
        engine.dispose()
        sa.event.listen(engine, "connect", note)
    return lambda: time.process_time() + sum(int(x.read_text().split()[0]) for x in servers) / 1e9


def best_times(plants, checkpoint, stopwatch):
    """By request, in ms for each size. All take turns, so that other load falls on them alike."""
    best = {name: [math.inf] * len(plants) for name in plants[0][2]}
    for _, name in product(range(ROUNDS), best):
        for number, (services, client, paths) in enumerate(plants):
            # The worst case: nothing is cached, and every checkpoint is new.
            services.reports.latest = {
                m: MonitorReport(0, time.time(), checkpoint) for m in MACHINES
            }
            services.board.expire()
            start = stopwatch()
            client.get(paths[name]).raise_for_status()
            best[name][number] = min(best[name][number], 1000 * (stopwatch() - start))
    return best


def requests(sizes):
    """False if any request takes too much longer on the larger archive, or than the plant page."""
    with ExitStack() as stack:
        plants = []
        for size in sizes:
            site = stack.enter_context(own_site())
            database = stack.enter_context(Database(site.settings))
            services = Services(site.settings, database)
            # A whole week is the worst case: it holds six times as much of the larger archive.
            end = site.settings.plant.calendar.period_at(now(), "week").start
            app = at_time(create_app(services, sign_in=False), end - timedelta(seconds=1))
            client = stack.enter_context(TestClient(app, "http://localhost"))
            paths = addresses(*fill(database, size, end), size, end)
            paths |= add_jobs(site.plant, database, MACHINES, size, end)
            # PostgreSQL does this by itself in time; SQLite has no statistics in a plant either.
            if not database.file:
                with database.read() as connection:
                    connection.execution_options(isolation_level="AUTOCOMMIT")
                    connection.exec_driver_sql("VACUUM ANALYZE")
            plants.append((services, client, paths))
        stopwatch = cpu_clock([services.database for services, _, _ in plants])
        best = best_times(plants, mid_cut(database), stopwatch)
    print(f"Best of {ROUNDS}, in ms of CPU, on {database.engine.dialect.name}")
    print(f"{'cuts archived':32}{sizes[0]:>10,}{sizes[1]:>11,}  ratio  of the plant page")
    missed = []
    for name, (small, large) in best.items():
        growth, share = large / small, large / best["plant page"][1]
        print(f"{name:32}{small:10.1f}{large:11.1f}{growth:7.2f}{share:7.2f}")
        missed += [name] if growth > MOST_GROWTH or share > 1 else []
    print(f"Missed: {', '.join(missed) or 'none'}")
    return not missed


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
        sys.exit(not requests([int(size) for size in sys.argv[2:]] or [100_000, 1_000_000]))
