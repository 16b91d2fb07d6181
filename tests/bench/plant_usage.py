"""What a running plant has used so far: each process's CPU, and the bytes that it has written."""

import os
from collections import Counter
from contextlib import suppress
from pathlib import Path

from plant_load import connected

TICKS_A_SECOND = os.sysconf("SC_CLK_TCK")


def _processes():
    """Each one's parent, name, and CPU seconds with those of its children that have ended."""
    found = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            lead, _, rest = path.read_text().rpartition(")")
            fields = rest.split()
            seconds = sum(map(int, fields[11:15])) / TICKS_A_SECOND
            found[int(path.parent.name)] = int(fields[1]), lead.partition("(")[2], seconds
    return found


def own_child(name):
    [pid] = (pid for pid, each in _processes().items() if each[:2] == (os.getpid(), name))
    return pid


def cpu_seconds(pids):
    """By name, each with its children, as PostgreSQL has one for each connection."""
    processes = _processes()
    return Counter(
        {
            name: sum(s for pid, (parent, _, s) in processes.items() if own in (pid, parent))
            for name, own in pids.items()
        }
    )


def server_pids(folder):
    """Of the servers that `deploy/local/servers.sh` started there."""
    names = {"kafka": "kafka", "postgresql": "postgres", "redis": "redis"}
    return {
        key: int((folder / f"{name}.pid").read_text().split()[0]) for key, name in names.items()
    }


class KafkaLogs:
    """Bytes written to each topic. Look every second, since compaction shrinks a segment."""

    def __init__(self, folder, prefix):
        self._data, self._prefix, self._largest = folder / "kafka" / "data", prefix, {}

    def written(self):
        for path in self._data.glob(f"{self._prefix}.*/*.log"):
            with suppress(OSError):
                self._largest[path] = max(self._largest.get(path, 0), path.stat().st_size)
        totals = Counter()
        for path, size in self._largest.items():
            totals[path.parent.name.partition(".")[2].rpartition("-")[0]] += size
        return totals


def stored(site):
    """The bytes on disk of each table with its indexes, and how many cuts and alarms it holds."""
    queries = (
        "SELECT relname, pg_total_relation_size(relid) FROM pg_stat_user_tables",
        "SELECT 'cuts_' || verdict, count(*) FROM cuts GROUP BY verdict UNION ALL "
        "SELECT 'alarms_' || category, count(*) FROM alarms GROUP BY category",
    )
    with connected(site) as connection:
        return [Counter(dict(connection.exec_driver_sql(query).all())) for query in queries]
