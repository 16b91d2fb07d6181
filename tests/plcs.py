"""PLCs of other implementations than the clients': libmodbus, through plcs.c, and node-opcua."""

import json
import subprocess
import threading
import time
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

from cutwatch.settings.reactions import FLAGS, RESET, SIGNALS

SOURCE = Path(__file__).with_suffix(".c")
HEADER = Path("/usr/include/modbus/modbus.h")
PRESS_S, AGAIN_S, LOOK_S = 0.25, 2.0, 0.05


class Change(NamedTuple):
    plc: int
    name: str
    value: bool
    time: float


class Plcs:
    """`changes` has every change of a flag, in order."""

    def __init__(self, count):
        self.changes = []
        self._set = [set() for _ in range(count)]

    def reset(self, high, plc=0):
        raise NotImplementedError

    def is_set(self, name, plc=0):
        return name in self._set[plc]

    def actions(self, plc=0):
        return self._set[plc] - set(SIGNALS)

    def times(self, name, plc=0, value=None):
        """When the flag changed, or changed to this value."""
        own = (each for each in self.changes.copy() if (each.plc, each.name) == (plc, name))
        return [each.time for each in own if value in (None, each.value)]

    def press(self, plc=0):
        """As a person presses a button, and lets go."""
        self.reset(True, plc)
        time.sleep(PRESS_S)
        self.reset(False, plc)

    def _note(self, change):
        if change.value != self.is_set(change.name, change.plc):
            self.changes.append(change)
            self._set[change.plc] = self._set[change.plc] ^ {change.name}


class ModbusPlcs(Plcs):
    def __init__(self, program, count, registers, port):
        super().__init__(count)
        command = [program, *map(str, (count, registers, port))]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self.process = subprocess.Popen(command, text=True, bufsize=1, **pipes)
        self.ports = [int(word) for word in self.process.stdout.readline().split()[1:]]
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def url(self, plc=0):
        return f"modbus://127.0.0.1:{self.ports[plc]}"

    def section(self, plc=0):
        return {"protocol": "modbus", "url": self.url(plc)}

    def reset(self, high, plc=0):
        self.process.stdin.write(f"reset {plc} {int(high)}\n")

    def close(self):
        self.process.kill()
        self.process.wait()
        self._listener.join()
        self.process.stdin.close()
        self.process.stdout.close()

    def _listen(self):
        for line in self.process.stdout:
            plc, coil, value, when = line.split()
            self._note(Change(int(plc), FLAGS[int(coil)], value == "1", float(when)))


class OpcUaPlcs(Plcs):
    """The flags of several machines in one node-opcua server, which nothing else may ask."""

    def __init__(self, server, count):
        super().__init__(count)
        self._server, self._asking, self._closed = server, threading.Lock(), threading.Event()
        for plc in range(count):
            for name in (*FLAGS, RESET):
                server.add(f"ns=2;s={plc}.{name}", False, writable=True, browse=f"m{plc}/{name}")
        self._listener = threading.Thread(target=self._listen, daemon=True)
        self._listener.start()

    def section(self, plc=0):
        return {"protocol": "opcua", "url": self._server.url, "node": f"ns=2;s={plc}.{{}}"}

    def reset(self, high, plc=0):
        with self._asking:
            self._server.set({f"ns=2;s={plc}.{RESET}": high})

    def close(self):
        self._closed.set()
        self._listener.join()

    def _listen(self):
        seen = 0
        while not self._closed.wait(LOOK_S):
            with self._asking:
                writes = self._server.timed_writes(seen)
            seen += len(writes)
            for node, value, when in writes:
                plc, name = node.removeprefix("ns=2;s=").split(".")
                self._note(Change(int(plc), name, value, when))


@contextmanager
def resetting(sides, after_s):
    """An operator at each of `sides`, a `Plcs` and a number, who answers every action."""
    done, since, pressed = threading.Event(), {}, set()

    def answer():
        while not done.wait(LOOK_S):
            for side in sides:
                plcs, plc = side
                waiting = time.monotonic() - since.setdefault(side, time.monotonic())
                if not plcs.actions(plc):
                    del since[side]
                # A press that was not answered is let go of, and made again.
                press = bool(plcs.actions(plc)) and 0 < (waiting - after_s) % AGAIN_S < AGAIN_S / 2
                if (press and waiting > after_s) != (side in pressed):
                    pressed.symmetric_difference_update([side])
                    plcs.reset(side in pressed, plc)

    operator = threading.Thread(target=answer, daemon=True)
    operator.start()
    try:
        yield
    finally:
        done.set()
        operator.join()


def settings_text(sections):
    """For cutwatch.toml, from each table's name and its values."""
    return "".join(
        f"[{table}]\n" + "".join(f"{key} = {json.dumps(x)}\n" for key, x in values.items())
        for table, values in sections.items()
    )


@contextmanager
def modbus_plcs(folder, count=1, *, registers=0, port=0):
    """It needs a C compiler and libmodbus-dev."""
    program = Path(folder, "plcs")
    if not program.exists():
        subprocess.run(["cc", "-O1", "-o", program, SOURCE, "-lmodbus"], check=True)
    with closing(ModbusPlcs(program, count, registers, port)) as plcs:
        yield plcs
