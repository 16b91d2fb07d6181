"""Peak memory and CPU time of each command on a shift's file, as Markdown.

python tests/bench/shifts.py [--folder KEPT] [--format parquet] [--files short,shift] [COMMAND...]

The files repeat a few simulated parts at 8 ms, with their tools, blocks and three loads.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import common  # noqa: F401

from cutwatch.api import Plant
from long_files import three_long_cuts, whole_parts, write_repeated

MINUTES = {"short": 48, "shift": 480, "long-cuts": 480}
COMMANDS = ("inspect", "check", "learn", "backtest")
# A child inherits its parent's peak, so the command is started by a process that holds nothing.
_MEASURE = """
import os, subprocess, sys
_, status, used = os.wait4(subprocess.Popen(sys.argv[1:], stdout=subprocess.DEVNULL).pid, 0)
print(os.waitstatus_to_exitcode(status), used.ru_maxrss / 1024, used.ru_utime + used.ru_stime)
"""


def prepared(folder, name, format):
    """The file, and a plant that has learned its parts."""
    path, home = folder / f"{name}.{format}", folder / "taught"
    if not home.exists():
        Plant(home).learn(whole_parts())
    if not path.exists() and name == "long-cuts":
        write_repeated(path, [three_long_cuts(MINUTES[name])], 0)
    elif not path.exists():
        write_repeated(path, [each.trace for each in whole_parts()], MINUTES[name])
    return path, home


def measure(command, path, home):
    with tempfile.TemporaryDirectory() as scratch:
        shutil.copytree(home, scratch, dirs_exist_ok=True)
        line = [sys.executable, "-m", "cutwatch", command, "--json", path]
        line += [] if command == "inspect" else ["--machine", "lathe"]
        environment = os.environ | {"CUTWATCH_HOME": scratch}
        said = subprocess.check_output([sys.executable, "-c", _MEASURE, *line], env=environment)
    status, peak_mib, cpu_s = map(float, said.split())
    assert status in (0, 1, 3), f"{command} ended with {status:.0f}"
    return peak_mib, cpu_s


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commands", nargs="*", default=COMMANDS)
    parser.add_argument("--folder", type=Path)
    parser.add_argument("--format", choices=("csv", "parquet"), default="csv")
    parser.add_argument("--files", default=",".join(MINUTES))
    options = parser.parse_args()
    print("| Command | File | Peak, MiB | CPU, s |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as scratch:
        for command in options.commands:
            for name in options.files.split(","):
                path, home = prepared(options.folder or Path(scratch), name, options.format)
                peak_mib, cpu_s = measure(command, path, home)
                print(f"| `{command}` | {name} | {peak_mib:.0f} | {cpu_s:.1f} |", flush=True)


if __name__ == "__main__":
    main()
