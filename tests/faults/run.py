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

import job_faults
import monitor_faults
import server_faults
from fuzz import fuzz
from rig import open_rig
from servers import local_servers, three_brokers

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
        server_faults.redis_down,
        server_faults.postgresql_down,
        server_faults.broker_killed,
    )
}
ON_THREE_BROKERS = "broker_killed"
SHORT = ("monitor_killed", "faust_killed", "poison_messages")
FUZZ_S, SHORT_FUZZ_S = 45, 6
COUNTS = ("alarms_expected", "alarms_lost", "alarms_invented")
COUNTS += ("cuts_expected", "cuts_lost", "cuts_invented")


class Outcome:
    def __init__(self):
        self.counts = Counter()
        self.failovers_s = []
        self.failed = []

    def run(self, rig, names):
        for name in names:
            began = time.time()
            figures = FAULTS[name](rig) or {}
            cuts, alarms = len(rig.books.cuts), len(rig.books.alarms)
            wrong = rig.settle()
            counts = {kind: len(ids) for kind, ids in wrong.items()}
            counts["cuts_expected"] = len(rig.books.cuts) - cuts
            counts["alarms_expected"] = len(rig.books.alarms) - alarms
            waits = [judged - sent for _, sent, judged in rig.verdicts(began)]
            figures |= {"late": rig.late_alarms(began), "longest_wait_s": max(waits, default=0)}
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
        self.counts["alarms_expected"] += rig.books.link_events.total()

    def note(self, name, problems):
        self.failed += [name] if problems else []
        for problem in problems:
            print(f"  FAILED {name}: {problem}", flush=True)

    def summary(self):
        failover_s = round(max(self.failovers_s), 2) if self.failovers_s else None
        counts = {name: self.counts[name] for name in COUNTS}
        return counts | {"failover_s": failover_s, "failed": self.failed, "simulated": True}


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


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="FAULT", help=f"of {', '.join(FAULTS)}")
    parser.add_argument("--short", action="store_true", help=f"only {', '.join(SHORT)}")
    options = parser.parse_args()
    if unknown := set(options.names) - FAULTS.keys():
        parser.error(f"no such fault: {', '.join(sorted(unknown))}")
    # This process's own clients would tell of every refused connection.
    logging.getLogger("cutwatch").setLevel(logging.CRITICAL)
    # So that the servers are stopped on the way out.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Not under TMPDIR, which the postgres user may be unable to enter.
    folder = Path(tempfile.mkdtemp(prefix="cutwatch-faults-", dir="/tmp"))
    folder.chmod(0o711)
    outcome = Outcome()
    try:
        break_plant(folder, options.names or (SHORT if options.short else list(FAULTS)), outcome)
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
