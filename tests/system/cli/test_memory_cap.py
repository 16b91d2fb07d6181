"""Commands under `ulimit -v`, and a child that dies as the libraries or a cgroup make it."""

import os
import signal
import subprocess
import sys

import pytest

from cutwatch.cli import memory_cap
from parts import part, save

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")

AMPLE_MIB = 8192
# `plan`, but with this in place of its work.
INSTEAD = """
import os, signal, sys, tempfile, time
from cutwatch.cli import main
def work(**_):
    {}
main.commands["plan"].callback = work
main()
"""


def capped(mib, *arguments, folder):
    line = ["sh", "-c", f'ulimit -v {1024 * mib}; exec "$@"', "sh", sys.executable, *arguments]
    environment = os.environ | {"TMPDIR": str(folder), "CUTWATCH_HOME": str(folder / "home")}
    pipe = subprocess.PIPE
    return subprocess.Popen(line, env=environment, stdout=pipe, stderr=pipe, text=True)


def planning(work, folder):
    return capped(AMPLE_MIB, "-c", INSTEAD.format(work), "plan", __file__, folder=folder)


def message(mib):
    within = f"within the {mib:,} MiB that ulimit allows"
    return f"cutwatch: there is not enough memory to go on {within}; give the command more\n"


@pytest.mark.parametrize("mib", [80, 180, 350, 500])
def test_too_tight_a_cap_gives_one_message(tmp_path, mib):
    listing = save(tmp_path, [part("A1")])[1]
    process = capped(mib, "-m", "cutwatch", "check", "--list", listing, folder=tmp_path)
    assert (process.communicate(), process.returncode) == (("", message(mib)), 2)


def test_an_ample_cap_changes_nothing(tmp_path):
    listing = save(tmp_path, [part("A1")])[1]
    process = capped(AMPLE_MIB, "-m", "cutwatch", "check", "--list", listing, folder=tmp_path)
    said, complaint = process.communicate()
    assert (said.split()[0], complaint, process.returncode) == ("unmonitored", "", 3)


@pytest.mark.parametrize(
    "end",
    ["os.abort()", "os._exit(1)", "os.kill(os.getpid(), signal.SIGKILL)"],
)
def test_any_end_for_lack_of_memory_gives_the_message_and_leaves_no_files(tmp_path, end):
    process = planning(f"tempfile.mkdtemp(); os.write(2, b'allocation failed'); {end}", tmp_path)
    assert (process.communicate()[1], process.returncode) == (message(AMPLE_MIB), 2)
    assert not list(tmp_path.iterdir())


def test_a_refused_allocation_gives_the_message(tmp_path):
    process = planning("bytearray(2**40)", tmp_path)
    assert (process.communicate()[1], process.returncode) == (message(AMPLE_MIB), 2)


def test_a_bug_is_not_blamed_on_an_ample_cap(tmp_path):
    process = planning("1 / 0", tmp_path)
    assert "ZeroDivisionError" in process.communicate()[1]
    assert process.returncode == 70


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGTERM, 143)])
def test_a_stop_reaches_the_child(tmp_path, stop, status):
    process = planning("print(flush=True); time.sleep(600)", tmp_path)
    process.stdout.readline()
    process.send_signal(stop)
    assert (process.communicate()[1], process.returncode) == ("", status)


@pytest.mark.parametrize(
    ("line", "file"),
    [("0::/shop/job", "shop/memory.max"), ("4:memory:/shop/job", "memory/memory.limit_in_bytes")],
)
def test_the_message_names_the_limit_of_a_cgroup_above(tmp_path, monkeypatch, line, file):
    for name, text in (("own", line), ("shop/job/memory.max", "max"), (file, str(200 * 2**20))):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(memory_cap, "CGROUPS", tmp_path)
    monkeypatch.setattr(memory_cap, "OWN_CGROUPS", tmp_path / "own")
    assert "the 200 MiB that its cgroup allows" in str(memory_cap.out_of_memory())
