"""Break a running plant in every way listed, and compare what it gives with an undisturbed run."""

import argparse
import json
import logging
import shutil
import signal
import sys
import tempfile
import time
import traceback
from collections import Counter
from pathlib import Path

sys.path.insert(1, str(Path(__file__).parents[1]))

import embedded_faults
import job_faults
import monitor_faults
import reaction_faults
import server_faults
from embedded_rig import open_embedded_rig, taught_home
from fuzz import fuzz
from reaction_rig import open_reaction_rig
from rig import open_rig
from servers import local_servers, three_brokers

from disks import NoSmallDiskError

FAULTS = {
    fault.__name__: fault
    for fault in (
        monitor_faults.undisturbed,
        monitor_faults.monitor_killed,
        job_faults.faust_killed,
        server_faults.redis_flushed,
        server_faults.poison_messages,
        server_faults.kafka_restarted,
        server_faults.adapter_cut_off,
        job_faults.recompute_killed,
        job_faults.two_recomputes,
        monitor_faults.monitors_added_and_removed,
        monitor_faults.rolling_restart,
        monitor_faults.monitor_frozen,
        monitor_faults.parked_for_an_hour,
        server_faults.redis_evicts,
        server_faults.redis_hung,
        server_faults.redis_down,
        server_faults.postgresql_down,
        server_faults.broker_killed,
    )
}
EMBEDDED = {
    fault.__name__: fault
    for fault in (
        embedded_faults.disk_full,
        embedded_faults.monitor_stalled,
        embedded_faults.process_stalled,
        embedded_faults.up_killed,
        embedded_faults.up_restarted,
        embedded_faults.servers_hung,
    )
}
REACTING = {
    fault.__name__: fault
    for fault in (
        reaction_faults.stops_undisturbed,
        reaction_faults.stops_react_killed,
        reaction_faults.stops_react_frozen,
        reaction_faults.stops_react_restarted,
        reaction_faults.stops_monitor_killed,
        reaction_faults.stops_monitor_frozen,
        reaction_faults.stops_adapter_killed,
        reaction_faults.stops_adapter_frozen,
        reaction_faults.stops_broker_frozen,
        reaction_faults.stops_broker_killed,
        reaction_faults.stops_stores_down,
        reaction_faults.stops_backlog,
    )
}
EVERY = FAULTS | REACTING | EMBEDDED
# Each of these must cost cuts, or it has not tested the ledger.
LOSING_CUTS = ("disk_full", "monitor_stalled", "process_stalled", "up_killed")
ON_THREE_BROKERS = "broker_killed"
SHORT = ("monitor_killed", "faust_killed", "poison_messages")
SHORT += ("disk_full", "monitor_stalled", "up_killed")
FUZZ_S, SHORT_FUZZ_S = 45, 6
COUNTS = ("alarms_expected", "alarms_lost", "alarms_invented")
COUNTS += ("cuts_expected", "cuts_lost", "cuts_invented")
EMBEDDED_COUNTS = (
    "cuts",
    "cuts_in_holes",
    "cuts_outside",
    "alarms",
    "alarms_in_holes",
    "alarms_outside",
)


class Outcome:
    def __init__(self):
        self.counts = Counter()
        self.failovers_s = []
        self.embedded = Counter()
        self.stops = Counter()
        self.failed = []
        self.skipped = []

    def run(self, rig, names):
        for name in names:
            began = time.time()
            figures = FAULTS[name](rig) or {}
            cuts, alarms = len(rig.baseline.cuts), len(rig.baseline.alarms)
            wrong = rig.settle()
            counts = {kind: len(ids) for kind, ids in wrong.items()}
            counts["cuts_expected"] = len(rig.baseline.cuts) - cuts
            counts["alarms_expected"] = len(rig.baseline.alarms) - alarms
            waits = [judged - sent for _, sent, judged in rig.verdicts(began)]
            figures |= {"late": rig.late_alarms(began), "longest_wait_s": max(waits, default=0)}
            rig.check_absences(began, figures["longest_wait_s"])
            self.counts.update(counts)
            self.failovers_s += [figures["failover_s"]] if "failover_s" in figures else []
            print(
                f"{name:27} {time.time() - began:3.0f} s {counts['alarms_expected']:4} alarms "
                f"{counts['cuts_expected']:4} cuts ",
                *(f"{key}={round(value, 2)}" for key, value in figures.items()),
                flush=True,
            )
            lists = [f"{len(ids)} {kind}: {sorted(ids)[:4]}" for kind, ids in wrong.items() if ids]
            self.note(name, [*lists, *dict.fromkeys(rig.problems)])
            rig.problems.clear()
        self.counts["alarms_expected"] += rig.baseline.link_events.total()

    def run_embedded(self, rig, name):
        began = time.time()
        figures = {key: round(value, 2) for key, value in (EMBEDDED[name](rig) or {}).items()}
        audit = rig.audit()
        rig.require(audit["cuts_in_holes"] or name not in LOSING_CUTS, "no cut lies in a hole")
        self.embedded.update({key: audit[key] for key in EMBEDDED_COUNTS})
        said = (f"{key}={value}" for key, value in (audit | figures).items())
        print(f"{name:27} {time.time() - began:3.0f} s", *said, flush=True)
        self.note(name, rig.problems)

    def run_reacting(self, rig, name):
        began = time.time()
        figures = {key: round(value, 2) for key, value in (REACTING[name](rig) or {}).items()}
        audit = rig.audit()
        self.stops.update(audit)
        said = (f"{key}={value}" for key, value in (audit | figures).items())
        print(f"{name:27} {time.time() - began:3.0f} s", *said, flush=True)
        self.note(name, list(dict.fromkeys(rig.problems)))
        rig.problems.clear()

    def note(self, name, problems):
        self.failed += [name] if problems else []
        for problem in problems:
            print(f"  FAILED {name}: {problem}", flush=True)

    def summary(self):
        failover_s = round(max(self.failovers_s), 2) if self.failovers_s else None
        counts = {name: self.counts[name] for name in COUNTS}
        embedded = {name: self.embedded[name] for name in EMBEDDED_COUNTS}
        ended = {"failed": self.failed, "skipped": self.skipped, "simulated": True}
        return (
            counts | {"failover_s": failover_s, "embedded": embedded, "stops": self.stops} | ended
        )


def break_embedded_plants(folder, names, outcome):
    taught = taught_home(folder / "taught")
    for name in names:
        disk_mb = embedded_faults.DISK_MB if name == "disk_full" else None
        try:
            with open_embedded_rig(folder / name, taught, disk_mb) as rig:
                outcome.run_embedded(rig, name)
        except NoSmallDiskError as error:
            print(f"{name:27} NOT RUN: {error}", flush=True)
            outcome.skipped.append(name)


def break_plant(folder, names, outcome):
    with local_servers(folder / "servers") as local:
        if on_one := [name for name in names if name != ON_THREE_BROKERS]:
            with open_rig(folder / "plant", local) as rig:
                outcome.run(rig, on_one)
        if ON_THREE_BROKERS in names:
            local.kafka.end()
            with (
                three_brokers(local) as cluster,
                open_rig(folder / "plant-on-three", local, *cluster) as rig,
            ):
                outcome.run(rig, [ON_THREE_BROKERS])


def break_reactions(folder, names, outcome):
    with (
        local_servers(folder / "reacting-servers") as local,
        open_reaction_rig(folder / "reacting", local) as rig,
    ):
        for name in names:
            outcome.run_reacting(rig, name)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="FAULT", help=f"of {', '.join(EVERY)}")
    parser.add_argument("--short", action="store_true", help=f"only {', '.join(SHORT)}")
    options = parser.parse_args()
    if unknown := set(options.names) - EVERY.keys():
        parser.error(f"no such fault: {', '.join(sorted(unknown))}")
    # This process's own clients would log every refused connection.
    logging.getLogger("cutwatch").setLevel(logging.CRITICAL)
    # So that the servers are stopped on the way out.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Not under TMPDIR, which the postgres user may be unable to enter.
    folder = Path(tempfile.mkdtemp(prefix="cutwatch-faults-", dir="/tmp"))
    folder.chmod(0o711)
    outcome = Outcome()
    names = options.names or (SHORT if options.short else list(EVERY))
    try:
        for known, breaking in (
            (FAULTS, break_plant),
            (REACTING, break_reactions),
            (EMBEDDED, break_embedded_plants),
        ):
            if chosen := [name for name in names if name in known]:
                breaking(folder, chosen, outcome)
    except Exception:
        traceback.print_exc()
        outcome.note(
            "run", ["it broke off, and the faults that are not listed above were not tried"]
        )
    if not options.names:
        outcome.note("fuzz", fuzz(SHORT_FUZZ_S if options.short else FUZZ_S, folder / "fuzz"))
    if outcome.failed:
        print(f"The logs are in {folder}")
    else:
        shutil.rmtree(folder)
    print(json.dumps(outcome.summary()))
    return bool(outcome.failed)


if __name__ == "__main__":
    sys.exit(main())
