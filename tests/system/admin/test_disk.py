"""`up` on the embedded servers, with an archive that runs out of room."""

import json
import resource
import subprocess
import sys
import threading
from contextlib import ExitStack
from dataclasses import replace

import pytest

from cutwatch.adapters.publishing.publisher import Publisher
from cutwatch.adapters.replay import replay
from cutwatch.admin.disk import DiskWatch, disk_findings
from cutwatch.bus.sender import Sender
from cutwatch.errors import ServerError
from cutwatch.model.names import derive_id
from cutwatch.processors.agents.disk_guard import DiskGuard
from cutwatch.settings import Servers
from cutwatch.store.sql import tables
from cutwatch.store.sql.database import Database
from cutwatch.store.sql.room import Shortage, measure
from disks import NoSmallDiskError, small_disk
from feeds import send
from parts import good_parts, part
from receivers import SECRET, Endpoint
from sites import PATIENCE_S, Site, eventually, role_of

pytestmark = pytest.mark.embedded


@pytest.fixture
def disk(tmp_path):
    with ExitStack() as stack:
        try:
            yield stack.enter_context(small_disk(tmp_path / "disk", 24))
        except NoSmallDiskError as error:
            pytest.skip(str(error))


def parts(case, numbers):
    streams = ((part("A1", case), derive_id(case, number)[:16]) for number in numbers)
    return [replace(each, context=replace(each.context, stream=name)) for each, name in streams]


def make(site, streams):
    replay(site.kafka, {"A1": streams}, 0, threading.Event())


def disk_events(site):
    return [row.kind for row in sorted(site.rows(tables.alarms, machine="cutwatch"))]


def test_a_full_disk_costs_samples_then_cuts_but_no_alarm_and_up_says_so(disk):
    site = Site(disk.folder / "home", Servers())
    site.plant.learn(good_parts("A1"))
    with Endpoint().listen() as mes, Database(site.settings) as database:
        site.environment |= {"CUTWATCH_WEBHOOK_URL": mes.url, "CUTWATCH_WEBHOOK_SECRET": SECRET}
        with site.started("up", status=2):
            disk.fill()
            eventually(lambda: "disk_full" in {each["kind"] for each in mes.taken()}, "the event")
            found = map(json.loads, site.run("doctor", "--json", status=3).stdout.splitlines())
            assert ("problem", "disk") in {(each["level"], each["subject"]) for each in found}

            before = {row.id for row in site.rows(tables.cuts)}
            make(site, parts("ok", range(5)) + parts("breakage", range(5)))
            new = [row for row in site.rows(tables.cuts) if row.id not in before]
            sampled = {row.cut for row in site.rows(tables.cut_samples)}
            assert sorted((row.verdict, row.id in sampled) for row in new) == (
                [("alarm", True)] * 5 + [("ok", False)] * 5
            )

            broken = 5
            while measure(database).shortage < Shortage.NO_CUTS:
                disk.fill()
                make(site, parts("breakage", range(broken, broken + 10)))
                broken += 10
            make(site, parts("breakage", range(broken, broken + 20)))
            broken += 20

        assert len(site.rows(tables.cuts, verdict="alarm")) <= broken - 20
        assert len(site.lines("alarms")) == broken
        assert len({each["subject"] for each in mes.taken() if each["category"] == "cut"}) == broken


def test_room_that_runs_low_is_told_once_before_anything_is_lost_and_once_when_it_is_back(disk):
    site = Site(disk.folder / "home", Servers())
    with Database(site.settings) as database:
        DiskWatch(database).review()
        while not measure(database).shortage:
            assert [each.level for each in disk_findings(database)] == ["ok"]
            disk.fill(1)
        # Each is a new start of `process`.
        for _ in range(2):
            DiskWatch(database).review()
        assert disk_events(site) == ["disk_low"]
        assert [each.level for each in disk_findings(database)] == ["warning"]

        disk.free()
        for _ in range(2):
            DiskWatch(database).review()

    assert disk_events(site) == ["disk_low", "disk_ok"]
    assert [row.state for row in site.rows(tables.alarms, kind="disk_low")] == ["cleared"]


def test_cuts_wait_for_room_if_the_broker_keeps_them(disk):
    site = Site(disk.folder / "home", Servers())
    [cut] = next(site.plant.check([part("A1")])).cuts
    taken = []
    with Database(site.settings) as database:
        guarded = DiskGuard(database, taken.append, may_wait=True)
        disk.fill()
        with pytest.raises(ServerError, match="full"):
            guarded(cut)
        disk.free()
        guarded(cut)

    assert taken == [cut]


@pytest.mark.skipif(sys.platform != "linux", reason="it changes the limits of running processes")
def test_up_names_the_alarms_that_it_could_not_write_at_all(tmp_path):
    site = Site(tmp_path, Servers())
    site.plant.learn(good_parts("A1"))
    stream = part("A1", "missing")
    with site.started("up", status=2, stderr=subprocess.PIPE) as up:
        for pid in (role_of(up, "process"), up.pid):
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (0, 0))
        sender = Sender(site.kafka)
        publisher = Publisher(sender, "A1", stream.context)
        send(publisher, stream)
        publisher.close()
        sender.flush()
        up.terminate()
        said = up.communicate(timeout=PATIENCE_S)[1]

    assert "lost alarm: " in said
    assert "1 alarm(s) could not be archived" in said.splitlines()[-1]
