import json
import socket
import subprocess
import sys
from contextlib import suppress

import httpx2
import pytest

from cutwatch.lab.controls.ports import HOST, free_port
from sites import eventually

REAL_LATHE = """
[machines.L2.reaction]
protocol = "modbus"
url = "modbus://{}:{}"
armed = true
trial = true
"""


def state_of_l2(port):
    with suppress(httpx2.TransportError):
        address = f"http://{HOST}:{port}/api/reactions/states?machine=L2"
        return httpx2.get(address, trust_env=False).json()[0]
    return {}


def test_the_demo_stops_a_simulated_lathe_and_leaves_the_real_plant_alone(site):
    site.environment["CUTWATCH_DATABASE"] = f"sqlite:///{site.home / 'real.db'}"
    with socket.create_server((HOST, 0)) as real_plc:
        with (site.home / "cutwatch.toml").open("a") as file:
            file.write(REAL_LATHE.format(*real_plc.getsockname()))
        port = free_port()
        with site.started("demo", "--json", "--port", str(port), ready=False) as demo:
            alarm = json.loads(demo.stdout.readline())
            eventually(lambda: state_of_l2(port).get("heartbeat"), "the heartbeat")
            eventually(lambda: "reject_part" in state_of_l2(port).get("actions", ()), "the stop")
        real_plc.setblocking(False)
        with pytest.raises(BlockingIOError):
            real_plc.accept()

    assert alarm["simulated"] is True
    assert (alarm["machine"], alarm["cause"]) == ("L2", "collision")
    assert [path.name for path in site.home.iterdir()] == ["cutwatch.toml"]


def test_the_demo_stops_by_itself(site):
    assert "cutwatch ready" in site.run("demo", "--seconds", "0.2").stdout


def test_help_loads_neither_numba_nor_faust():
    command = [sys.executable, "-X", "importtime", "-m", "cutwatch", "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.split("|")[-1].strip().split(".")[0] for line in done.stderr.splitlines()}
    assert "click" in loaded
    assert loaded.isdisjoint({"numba", "faust", "numpy", "sqlalchemy"})
