"""What a user waits for, by the clock.

python waits.py demo [CUTWATCH]   from a cold start to the first alarm, for any installed command
python waits.py replay            from the end of a replay until `alarms` lists every alarm
python waits.py commands          each everyday command on a small plant
"""

import os
import subprocess
import sys
import tempfile
import time

from common import DATA, scratch_site

from parts import MILL_MAP, good_parts, mill_files, parameterisation, part, save
from sites import eventually


def demo(command="cutwatch"):
    with tempfile.TemporaryDirectory() as scratch:
        began = time.monotonic()
        with subprocess.Popen(
            [command, "demo", "--json"],
            cwd=scratch,
            env=os.environ | {"NUMBA_CACHE_DIR": scratch},
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as process:
            assert b'"simulated": true' in process.stdout.readline()
            print(f"first alarm after {time.monotonic() - began:.1f} s")
            process.terminate()


def replay():
    files = mill_files(DATA)
    faulty = files["air"] + files["shallow"]
    naming = ["--machine", "mill", *(f"--map={role}={name}" for role, name in MILL_MAP.items())]
    with scratch_site() as site:
        site.run("learn", *files["reference"], *naming)
        with site.started("up"):
            site.run("replay", *files["ok"], *faulty, *naming, "--speed", "0")
            ended = time.monotonic()
            eventually(lambda: len(site.lines("alarms")) == len(faulty))
            print(f"{len(faulty)} alarms listed after {time.monotonic() - ended:.1f} s")


def commands():
    with scratch_site() as site:
        [run], runs = save(site.home, [part("A1")])
        for arguments in (
            ["--help"],
            ["inspect", run.file],
            ["plan", run.program],
            ["calibrate", "--list", save(site.home, [parameterisation("A1")])[1]],
            ["learn", "--list", save(site.home, good_parts("A1"))[1]],
            ["check", "--list", runs],
            ["recompute"],
            ["alarms"],
            ["operations"],
            ["sources"],
        ):
            began = time.monotonic()
            site.run(*arguments)
            print(f"{arguments[0]}: {time.monotonic() - began:.1f} s")


if __name__ == "__main__":
    {"demo": demo, "replay": replay, "commands": commands}[sys.argv[1]](*sys.argv[2:])
