"""Under a memory cap, a command that cannot go on ends with one message.

Polars, OpenBLAS and LLVM abort or hang when an allocation fails, and a cgroup's limit kills. The
process that meets this can say nothing, so under a cap a child does the work and its parent waits.
"""

import atexit
import ctypes
import math
import os
import shutil
import signal
import sys
import tempfile
import warnings
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from cutwatch.cli.running.lifeline import PR_SET_PDEATHSIG
from cutwatch.errors import CutwatchError

MIB = 2**20
# A library that cannot be mapped fails in any manner, with up to its size still free.
LARGEST_LIBRARY = 300 * MIB
# OpenBLAS asks for 32 MiB again and again. A child that stays within this for so long is stuck.
RESERVE, STUCK_S, LOOK_S = 40 * MIB, 5.0, 0.25
# Each thread reserves address space that it never fills: a stack, a heap and buffers.
ONE_THREAD = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "POLARS_MAX_THREADS")
M_ARENA_MAX, SI_KERNEL = -8, 0x80
CGROUPS, OWN_CGROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
_STOPS = {signal.SIGINT, signal.SIGTERM}


def out_of_memory() -> CutwatchError:
    caps = [(cap, "ulimit") for cap in _ulimits().values()]
    caps += [(cap, "its cgroup") for cap in _cgroup_limits()]
    within = f" within the {min(caps)[0] // MIB:,} MiB that {min(caps)[1]} allows" if caps else ""
    return CutwatchError(f"there is not enough memory to go on{within}; give the command more")


def lacked_memory(error: BaseException) -> bool:
    """Whether an unforeseen error is best explained so."""
    return isinstance(error, MemoryError) or _room("self") < LARGEST_LIBRARY


def go_on_in_a_child() -> None:
    """Returns at once if there is no cap, and otherwise only in the child.

    The parent exits as that does, or raises `out_of_memory`.
    """
    if sys.platform != "linux" or not (_ulimits() or any(_cgroup_limits())):
        return
    # What the libraries print, and the child's word that Python itself has ended it.
    printed, farewell = os.memfd_create("printed"), os.memfd_create("farewell")
    signal.pthread_sigmask(signal.SIG_BLOCK, {*_STOPS, signal.SIGCHLD})
    scratch = None
    with suppress(OSError):
        scratch = tempfile.mkdtemp(prefix="cutwatch-")
    if not (child := os.fork()):
        _begin_as_child(printed, farewell, scratch)
        return
    status = _wait_for(child)
    if scratch:
        shutil.rmtree(scratch, ignore_errors=True)
    cut_short = not os.fstat(farewell).st_size and -status not in _STOPS
    if cut_short and (_ulimits() or status == -signal.SIGKILL):
        raise out_of_memory()
    sys.stderr.buffer.write(os.pread(printed, MIB, 0))
    sys.exit(status if status >= 0 else 128 - status)


def _begin_as_child(printed: int, farewell: int, scratch: str | None) -> None:
    libc = ctypes.CDLL(None)
    libc.prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    signal.pthread_sigmask(signal.SIG_UNBLOCK, {*_STOPS, signal.SIGCHLD})
    tempfile.tempdir = scratch
    sys.stderr = os.fdopen(os.dup(2), "w", 1, sys.stderr.encoding, sys.stderr.errors)
    os.dup2(printed, 2)
    atexit.register(os.write, farewell, b".")
    if _ulimits():
        # Polars only warns if its library cannot be mapped.
        warnings.filterwarnings("error", "Polars binary is missing")
        os.environ.update(dict.fromkeys(ONE_THREAD, "1"))
        with suppress(AttributeError):
            libc.mallopt(M_ARENA_MAX, 1)


def _wait_for(child: int) -> int:
    stuck_s = 0.0
    while not (ended := os.waitpid(child, os.WNOHANG))[0]:
        received = signal.sigtimedwait({*_STOPS, signal.SIGCHLD}, LOOK_S)
        # What the kernel sends for a terminal has reached the child too.
        if received and received.si_signo in _STOPS and received.si_code != SI_KERNEL:
            os.kill(child, received.si_signo)
        stuck_s = stuck_s + LOOK_S if _room(str(child)) < RESERVE else 0.0
        if stuck_s > STUCK_S:
            os.kill(child, signal.SIGKILL)
    return os.waitstatus_to_exitcode(ended[1])


def _ulimits() -> dict[str, int]:
    """Those that are set, by the line of /proc/PID/status that each limits."""
    if sys.platform != "linux":
        return {}
    import resource

    kinds = {"VmSize": resource.RLIMIT_AS, "VmData": resource.RLIMIT_DATA}
    limits = {name: resource.getrlimit(kind)[0] for name, kind in kinds.items()}
    return {name: limit for name, limit in limits.items() if limit != resource.RLIM_INFINITY}


def _room(process: str) -> float:
    """The bytes that the ulimits leave to a process."""
    if not (limits := _ulimits()):
        return math.inf
    lines = (line.split() for line in Path("/proc", process, "status").read_text().splitlines())
    used = {words[0][:-1]: 1024 * int(words[1]) for words in lines if words[-1] == "kB"}
    return min(limit - used.get(name, 0) for name, limit in limits.items())


def _cgroup_limits() -> Iterator[int]:
    """Of this process's group and those above it, in either version of cgroups."""
    with suppress(OSError):
        for line in OWN_CGROUPS.read_text().splitlines():
            _, controller, group = line.split(":", 2)
            if controller not in ("", "memory"):
                continue
            name, own = "memory.limit_in_bytes" if controller else "memory.max", Path(group[1:])
            for folder in (own, *own.parents):
                # No limit is spelled as a word, or as a number beyond any memory.
                with suppress(OSError, ValueError):
                    if (limit := int((CGROUPS / controller / folder / name).read_text())) < 2**60:
                        yield limit
