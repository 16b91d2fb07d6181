"""A plant under `up`, on the embedded servers, with an MES that listens."""

import json
import shutil
import subprocess
import sys
from collections import Counter
from contextlib import ExitStack, contextmanager
from datetime import UTC

from base_rig import BaseRig
from lathes import Lathes
from ledger_audit import LedgerAudit, outside_holes
from machines import teach
from servers import suspended

from cutwatch.settings import Servers
from cutwatch.store.sql import tables
from disks import small_disk
from receivers import SECRET, Endpoint
from sites import PATIENCE_S, Site, eventually, role_of

# So that the broker and the disk overflow in a third of the time.
SPEED = 3
# The events by which people hear of a hole.
HOLE_EVENTS = ("not_watched", "signal_lost")


class EmbeddedRig(BaseRig):
    def __init__(self, site, log, mes, disk):
        super().__init__(site)
        self.mes, self.disk = mes, disk
        self._log = log
        self.start()
        self.lathes = Lathes(site.kafka, SPEED)

    def start(self):
        before = self._log.read_text().count("cutwatch ready\n")
        with self._log.open("a") as output:
            self.up = subprocess.Popen(
                [sys.executable, "-m", "cutwatch", "up", "--port", "0"],
                env=self.site.environment,
                stdout=output,
                stderr=output,
            )

        def ready():
            assert self.up.poll() is None, f"`up` did not start: {self._log.read_text()[-500:]}"
            return self._log.read_text().count("cutwatch ready\n") > before

        eventually(ready, "`up`")

    def stop(self):
        """Returns its exit status."""
        self.up.terminate()
        return self.up.wait(PATIENCE_S)

    def close(self):
        self.up.kill()
        self.up.wait()

    def suspended(self, role=None):
        """A role, or else `up` itself, which holds the embedded servers."""
        return suspended(role_of(self.up, role) if role else self.up.pid)

    def delivered(self):
        """The MES's events. Signatures are not checked, as they expire in a long run."""
        return [json.loads(request.body) for request in self.mes.requests]

    def told(self, kind):
        """The machines of which the MES has had such an event."""
        return {each["machine"] for each in self.delivered() if each["kind"] == kind}

    def audit(self):
        """Once `up` has stopped: every cut and alarm is archived, or lies in a hole."""
        audit = LedgerAudit(self.site)
        audit.expect(self.lathes.made, self.lathes.sent)
        unwatched = audit.unwatched()
        cuts, alarms = audit.missing_cuts(), audit.missing_alarms()
        outside = {
            "cuts": outside_holes(cuts, unwatched),
            "alarms": outside_holes(alarms, unwatched),
        }
        for what, found in outside.items():
            self.require(not found, f"{len(found)} missing {what} lie in no hole: {found[:3]}")

        archived = audit.archived_alarms()
        invented = archived.keys() - audit.alarms.keys()
        # A cut that was joined midway has another id, and so has its alarm.
        faulty = [each for each in cuts if each.outcome == "alarm"]
        for row in (self.site.rows(tables.alarms, id=name)[0] for name in invented):
            when = row.time.replace(tzinfo=UTC).timestamp()
            self.require(
                any(c.machine == row.machine and c.start <= when <= c.end + 1 for c in faulty),
                f"an alarm was invented: {row.record}",
            )
        undelivered = archived.keys() - {each["subject"] for each in self.delivered()}
        self.require(not undelivered, f"{len(undelivered)} alarms never reached the MES")
        untold = {each.machine for each in cuts}.difference(*map(self.told, HOLE_EVENTS))
        self.require(not untold, f"no event told of the holes of {sorted(untold)}")
        stale = self.site.rows(tables.alarms, kind="monitor_lost", state="raised")
        self.require(not stale, "a monitor that was there to the end is reported as lost")

        # A ledger that was all holes would pass the checks above, so the last cuts must be in none.
        latest = {each.machine: each for each in sorted(audit.cuts.values(), key=lambda c: c.end)}
        kept = [each for each in latest.values() if each not in cuts]
        self.require(len(kept) == len(latest), "the plant was not watching again at the end")
        self.require(outside_holes(kept, unwatched) == kept, "the last cuts' loss would not show")

        reasons = Counter(u.reason for own in unwatched.values() for u in own if u.hole)
        return {
            "cuts": len(audit.cuts),
            "cuts_in_holes": len(cuts) - len(outside["cuts"]),
            "cuts_outside": len(outside["cuts"]),
            "alarms": len(audit.alarms),
            "alarms_in_holes": len(alarms) - len(outside["alarms"]),
            "alarms_outside": len(outside["alarms"]),
            "holes": dict(reasons),
        }


@contextmanager
def open_embedded_rig(folder, taught, disk_mb=None):
    """On a copy of the `taught` home. With `disk_mb`, that lies on a disk of its own."""
    folder.mkdir()
    (log := folder / "up.log").touch()
    with ExitStack() as stack:
        disk = disk_mb and stack.enter_context(small_disk(folder / "disk", disk_mb))
        home = shutil.copytree(taught, (disk.folder if disk else folder) / "home")
        mes = stack.enter_context(Endpoint().listen())
        site = Site(home, Servers())
        site.environment |= {"CUTWATCH_WEBHOOK_URL": mes.url, "CUTWATCH_WEBHOOK_SECRET": SECRET}
        rig = EmbeddedRig(site, log, mes, disk)
        stack.callback(rig.close)
        yield rig


def taught_home(home):
    teach(Site(home, Servers()).plant)
    return home
