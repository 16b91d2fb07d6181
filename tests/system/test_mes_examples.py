"""The example subscribers of the docs, given the broker's address and one schema file."""

import json
import shutil
import subprocess
import sys
import threading
from dataclasses import replace
from pathlib import Path

import pytest

from cutwatch.bus.sender import Sender
from receivers import alarm, escalation
from sites import PATIENCE_S, eventually

ROOT = Path(__file__).parents[2]


def python_example(site, folder):
    return [sys.executable, ROOT / "docs/examples/subscriber.py"]


def java_example(site, folder):
    if site.kafka.embedded:
        pytest.skip("the Java example is for Apache Kafka; set CUTWATCH_KAFKA")
    if not (shutil.which("mvn") and shutil.which("javac")):
        pytest.skip("the Java example needs Maven and a JDK")
    shutil.copytree(ROOT / "docs/examples/java", folder, dirs_exist_ok=True)
    build = ["mvn", "--batch-mode", "--quiet", "compile", "dependency:copy-dependencies"]
    subprocess.run(build, cwd=folder, check=True, timeout=600)
    return ["java", "-cp", "target/classes:target/dependency/*", "AlarmSubscriber"]


@pytest.mark.parametrize("example", [python_example, java_example])
def test_an_example_reads_its_machines_alarms_once_each(running, tmp_path, example):
    command, kafka, name = example(running, tmp_path), running.kafka, example.__name__
    first = alarm(name, name, message="Ø 40", value=12.5, block=7, source_machines=("A1",))
    first = replace(first, channel=2, cause="overload")
    sender = Sender(kafka)
    for record in (alarm(f"not-{name}", "another"), first, first, escalation(first)):
        sender.publish(record)
    sender.flush()

    command += [kafka.bootstrap, kafka.name("alarms"), kafka.name(name)]
    command += [ROOT / "schemas/alarm.avsc", name]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as subscriber:
        watchdog = threading.Timer(PATIENCE_S, subscriber.kill)
        watchdog.start()
        lines = [subscriber.stdout.readline() for _ in range(2)]
        watchdog.cancel()
        subscriber.kill()
    raised, escalated = map(json.loads, lines)
    expected = {"id": name, "message": "Ø 40", "value": 12.5, "block": 7, "tool": None}
    assert raised.items() >= (expected | {"source_machines": ["A1"], "severity": "warning"}).items()
    assert escalated.items() >= (expected | {"severity": "critical"}).items()
    if example is python_example:
        assert (raised["channel"], raised["cause"]) == (2, "overload")
    [stored] = eventually(lambda: running.answers("alarms", "--machine", name))
    assert (stored["channel"], stored["cause"]) == (2, "overload")
