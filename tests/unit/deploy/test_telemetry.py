import json
import logging
import os
import re
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from cutwatch.detection.engine import Engine
from cutwatch.errors import ServerError
from cutwatch.model.recording import from_trace
from cutwatch.processors.monitor.readings import Readings
from cutwatch.processors.monitor.silence import Silence
from cutwatch.settings import VARIABLES
from cutwatch.telemetry import endpoint, metrics
from cutwatch.telemetry.clock import now
from cutwatch.telemetry.health import HEALTH, STUCK_S, Health
from cutwatch.telemetry.logs import Lines, hide
from parts import part, with_rows
from sites import eventually

ROOT = Path(__file__).parents[3]
value = metrics.REGISTRY.get_sample_value


def named_in(path):
    return set(re.findall(r"\bcutwatch_[a-z_]+", (ROOT / path).read_text()))


def test_the_manual_lists_every_metric_and_the_rules_use_no_other():
    own = [each for each in vars(metrics).values() if hasattr(each, "describe")]
    families = [family for each in own if not isinstance(each, type) for family in each.describe()]
    names = {family.name + ("_total" if family.type == "counter" else "") for family in families}

    assert named_in("docs/operations.md") == names
    assert {n.removesuffix("_bucket") for n in named_in("deploy/prometheus/rules.yml")} <= names


def test_a_role_is_ready_between_its_start_and_a_problem_and_dead_only_when_stuck():
    clock = SimpleNamespace(now=0.0)
    health = Health(lambda: clock.now)
    assert health.problems() == ["it is starting"]

    health.report("start", None)
    health.beat(10)
    assert not health.problems()
    health.report("kafka", "kafka does not answer")
    assert health.problems()
    health.report("kafka", None)
    clock.now = 11
    assert (bool(health.problems()), health.is_alive()) == (True, True)
    clock.now = 11 + STUCK_S
    assert not health.is_alive()
    health.beat()
    assert (health.problems(), health.is_alive()) == ([], True)


def test_a_reading_whose_server_is_down_is_absent_and_not_zero():
    def down():
        raise ServerError("away")

    with metrics.reading({metrics.STALE_OPERATIONS: down, metrics.PARTITIONS: lambda: 3}):
        assert value("cutwatch_stale_operations") is None
        assert value("cutwatch_partitions") == 3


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


def test_a_monitor_counts_as_watched_only_the_machines_whose_last_cut_it_judged(catalogue):
    engine = Engine(catalogue, now)
    readings, silence = Readings(engine, lambda _: None), Silence(engine)
    whole = part("A1", machine="A1")
    half = len(whole.trace) // 2
    streams = {
        "watched": whole,
        "learning": part("A2", tool="never seen"),
        "unmonitored": with_rows(part("A3"), [*range(half), *range(half + 20, len(whole.trace))]),
        "no_cut_yet": with_rows(part("B"), slice(5)),
    }
    for stream in streams.values():
        engine.apply(stream.machine, stream.context)
        samples = from_trace(stream.trace, stream.context)
        slots = np.full(len(samples), engine.slot(stream.machine))
        for event in engine.feed(samples, slots):
            readings.publish(event)

    with readings.offered(silence, [0]):
        assert [value("cutwatch_machines", {"state": state}) for state in streams] == [1] * 4
        assert value("cutwatch_machine_unmonitored", {"machine": "A3"}) == 1
        silence.silent.add("A1")
        assert value("cutwatch_machines", {"state": "watched"}) == 0

        readings.fetched([SimpleNamespace(timestamp=lambda: (1, (time.time() - 600) * 1000))])
        assert value("cutwatch_lag_seconds", {"topic": "samples"}) >= 600
        readings.fetched([])
        assert value("cutwatch_lag_seconds", {"topic": "samples"}) == 0


@pytest.mark.parametrize("as_json", [False, True])
@pytest.mark.parametrize(
    "text",
    [
        "cannot reach redis://:hunter2@cache:6379/0",
        "postgresql://me:x@hunter2@db/plant refused",
        "host=db password=hunter2 user=me",
        "signing with whsec_hunter2hunter2",
        f"a library repeats {hide('registered hunter2')}",
    ],
)
def test_no_secret_reaches_a_line_or_its_traceback(text, as_json):
    lines = Lines()
    lines.as_json = as_json
    try:
        raise ValueError(text)
    except ValueError:
        record = logging.LogRecord("x", logging.WARNING, "", 0, "%s\n!", (text,), sys.exc_info())

    line = lines.format(record)

    assert "hunter2" not in line
    assert line.count("***") == 2
    if as_json:
        assert "\n" not in line
        assert json.loads(line).keys() == {
            "time",
            "level",
            "role",
            "logger",
            "message",
            "exception",
        }
