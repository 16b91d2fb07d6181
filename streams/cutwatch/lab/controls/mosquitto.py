"""A Mosquitto broker on loopback, for a simulated control that is given none."""

import os
import shutil
import socket
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from cutwatch.errors import InputError
from cutwatch.lab.controls.ports import HOST, free_port

START_S = 10.0


def find_mosquitto() -> str | None:
    # Debian installs it where an ordinary user's PATH does not look.
    return shutil.which("mosquitto", path=os.pathsep.join([*os.get_exec_path(), "/usr/sbin"]))


@contextmanager
def mosquitto(port: int = 0, configuration: str = "allow_anonymous true") -> Iterator[int]:
    """A broker on loopback for the length of the block; gives its port."""
    if not (program := find_mosquitto()):
        raise InputError("install Mosquitto, or name a running broker: --broker mqtt://HOST:PORT")
    port = port or free_port()
    # Fails if the port is taken, where the wait below would find that other server.
    socket.create_server((HOST, port)).close()
    with TemporaryDirectory() as folder:
        settings = Path(folder) / "mosquitto.conf"
        settings.write_text(f"listener {port} {HOST}\nlog_dest none\n{configuration}\n")
        with subprocess.Popen([program, "-c", settings]) as broker:
            try:
                deadline = time.monotonic() + START_S
                while not _listens(port):
                    if broker.poll() is not None or time.monotonic() > deadline:
                        raise InputError(f"Mosquitto could not listen on port {port}")
                    time.sleep(0.02)
                yield port
            finally:
                broker.terminate()


def _listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((HOST, port)) == 0
