"""Modbus servers of another implementation than the client's: libmodbus, through plcs.c."""

import subprocess
import threading
import time
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from cutwatch.settings.reactions import FLAGS

SOURCE = Path(__file__).with_suffix(".c")
HEADER = Path("/usr/include/modbus/modbus.h")
PRESS_S = 0.25


class Change(NamedTuple):
    plc: int
    name: str
    value: bool
    time: float


class Plcs:
    """`changes` has every change of a coil, in order."""

    def __init__(self, program, count, registers, port):
        command = [program, *map(str, (count, registers, port))]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(command, text=True, bufsize=1, **pipes)
        self.ports = [int(word) for word in self.process.stdout.readline().split()[1:]]
        self.changes = []
        self._set = [set() for _ in self.ports]
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def url(self, plc=0):
        return f"modbus://127.0.0.1:{self.ports[plc]}"

    def is_set(self, name, plc=0):
        return name in self._set[plc]

    def actions(self, plc=0):
        return self._set[plc] - {"heartbeat", "watching"}

    def times(self, name, plc=0, value=None):
        """When the coil changed, or changed to this value."""
        own = (each for each in self.changes.copy() if (each.plc, each.name) == (plc, name))
        return [each.time for each in own if value in (None, each.value)]

    def reset(self, high, plc=0):
        self.process.stdin.write(f"reset {plc} {int(high)}\n")

    def press(self, plc=0):
        """As a person presses a button, and lets go."""
        self.reset(True, plc)
        time.sleep(PRESS_S)
        self.reset(False, plc)

    def close(self):
        self.process.kill()
        self.process.wait()
        self._listener.join()
        self.process.stdin.close()
        self.process.stdout.close()

    def _listen(self):
        for line in self.process.stdout:
            plc, coil, value, when = line.split()
            change = Change(int(plc), FLAGS[int(coil)], value == "1", float(when))
            self.changes.append(change)
            self._set[change.plc] = self._set[change.plc] ^ {change.name}


@contextmanager
def modbus_plcs(folder, count=1, *, registers=0, port=0):
    """It needs a C compiler and libmodbus-dev."""
    program = Path(folder, "plcs")
    if not program.exists():
        subprocess.run(["cc", "-O1", "-o", program, SOURCE, "-lmodbus"], check=True)
    with closing(Plcs(program, count, registers, port)) as plcs:
        yield plcs
