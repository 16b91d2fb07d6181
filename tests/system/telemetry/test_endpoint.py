import os
import socket
import subprocess
import sys
import threading

from cutwatch.settings import VARIABLES
from cutwatch.telemetry import endpoint, metrics
from cutwatch.telemetry.health import HEALTH
from sites import eventually

value = metrics.REGISTRY.get_sample_value


def test_a_server_that_hangs_is_down_and_holds_up_no_scrape(monkeypatch):
    monkeypatch.setattr(endpoint, "PROBE_EVERY_S", 0.01)
    monkeypatch.setattr(endpoint, "HUNG_S", 0.2, raising=False)
    monkeypatch.setattr(HEALTH, "servers", {})
    answers = threading.Event()
    answers.set()

    with (
        endpoint.serving("recompute", "127.0.0.1", 0, {"database": answers.wait}),
        metrics.reading({metrics.STALE_OPERATIONS: answers.wait}),
    ):
        eventually(lambda: HEALTH.servers.get("database"))
        answers.clear()
        eventually(lambda: "database does not answer" in HEALTH.problems())
        assert value("cutwatch_server_up", {"server": "database"}) == 0
        answers.set()
        eventually(lambda: value("cutwatch_stale_operations"))


def test_a_command_beside_a_role_leaves_it_the_port_that_both_are_given(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        variables = dict.fromkeys(VARIABLES.values(), "")
        variables["CUTWATCH_METRICS_PORT"] = str(taken.getsockname()[1])
        (tmp_path / "cutwatch.toml").write_text(
            '[machines.a.adapter]\nprotocol = "folder"\npath = "."\npattern = "*.csv"\n'
        )
        for command in (["recompute"], ["adapter", "--test", "0.1"]):
            done = subprocess.run(
                [sys.executable, "-m", "cutwatch", *command, "--home", tmp_path],
                env=os.environ | variables,
                capture_output=True,
                text=True,
            )
            assert done.returncode in (0, 3), done.stderr
