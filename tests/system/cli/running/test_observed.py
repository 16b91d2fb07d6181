"""Metrics, health and `cutwatch doctor`, on a plant that runs."""

import json
import socket
import threading
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from prometheus_client.parser import text_string_to_metric_families

from archives import FAULT
from cutwatch.adapters.publishing.publisher import Publisher
from cutwatch.adapters.replay import replay
from cutwatch.bus.addresses import announce, hold_home
from cutwatch.bus.sender import Sender
from cutwatch.cli.running.observed import NEEDS
from cutwatch.host.embedded import embedded_kafka, embedded_redis
from parts import good_parts, part
from sites import eventually, open_site


def free_ports(count):
    """The first of so many in a row, below those that outgoing connections take."""
    for first in range(19_000, 20_000, count):
        try:
            with ExitStack() as stack:
                for port in range(first, first + count):
                    stack.enter_context(socket.create_server(("127.0.0.1", port)))
        except OSError:
            continue
        return first
    raise AssertionError("no ports are free")


def get(port, path):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(f"http://127.0.0.1:{port}{path}", timeout=20) as response:
            return response.status, response.read().decode()
    except urllib.error.HTTPError as error:
        with error:
            return error.code, error.read().decode()
    except urllib.error.URLError:
        return None, ""


def metric(port, name, **labels):
    families = text_string_to_metric_families(get(port, "/metrics")[1])
    values = [
        sample.value
        for family in families
        for sample in family.samples
        if sample.name == f"cutwatch_{name}" and labels.items() <= sample.labels.items()
    ]
    return sum(values) if values else None


@pytest.fixture(scope="module")
def plant(tmp_path_factory, configured_servers):
    with open_site(tmp_path_factory.mktemp("observed"), configured_servers) as site:
        site.plant.learn(good_parts("A1"))
        (site.home / "inbox").mkdir()
        with (site.home / "cutwatch.toml").open("a") as file:
            file.write('[machines.filed.adapter]\nprotocol = "folder"\npath = "inbox"\n')
            file.write("[machines.filed.reaction]\n")
        first = free_ports(len(NEEDS))
        site.ports = {role: first + number for number, role in enumerate(NEEDS)}
        with site.started("up", "--port", 0, "--metrics-port", first):
            yield site


@pytest.mark.parametrize("role", NEEDS)
def test_each_role_of_up_becomes_ready_on_its_own_port(plant, role):
    port = plant.ports[role]

    eventually(lambda: get(port, "/readyz") == (200, "ok\n"), role)

    assert get(port, "/healthz")[0] == 200
    assert get(port, "/")[0] == 404
    assert metric(port, "ready", role=role) == 1
    assert all(metric(port, "server_up", server=server) == 1 for server in NEEDS[role])


def test_the_doctor_finds_a_sound_machine_sound(plant):
    stop = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        playing = pool.submit(replay, plant.kafka, {"A1": good_parts("A1", 30, 40)}, 1.0, stop)
        try:
            findings = plant.lines("doctor", "--listen", 2)
        finally:
            stop.set()
        playing.result()

    levels = {each["subject"]: each["level"] for each in findings}
    assert levels.pop("machine filed") == "warning"
    assert set(levels.values()) == {"ok"}, findings
    assert {"database", "redis", "kafka", "topics", "monitor", "process", "machine A1"} < {*levels}


def test_metrics_and_the_doctor_tell_of_an_alarm_a_dead_letter_and_a_silent_machine(plant):
    monitor, process = plant.ports["monitor"], plant.ports["process"]
    taken_in = metric(monitor, "messages_total") or 0
    replay(plant.kafka, {"A1": [part("A1", FAULT)]}, 0, threading.Event())
    sender = Sender(plant.kafka)
    mute = Publisher(sender, "mute", part("A1").context)
    sender.send("samples", "mute", [b"nonsense"])
    sender.flush()

    eventually(lambda: metric(monitor, "machine_silent", machine="mute"))
    eventually(lambda: metric(process, "messages_total", topic="alarms") >= 2)

    assert metric(monitor, "machines", state="silent") == 1
    assert metric(monitor, "machines", state="signed_off") == 1
    assert metric(monitor, "cuts_total", verdict="alarm") == 1
    alarms = metric(monitor, "alarms_total", category="cut")
    assert metric(monitor, "alarm_latency_seconds_count") == alarms >= 1
    assert 0 < metric(monitor, "alarm_latency_seconds_sum") < 60
    assert metric(monitor, "dead_letters_total") == 1
    # At least two contexts, a frame, the sign-off and the nonsense.
    assert metric(monitor, "messages_total") >= taken_in + 5
    assert metric(monitor, "partitions") == 4
    # A message is counted as it arrives, a moment before its alarm is stored.
    eventually(lambda: metric(process, "unanswered_alarms") == 2, "both alarms")
    assert metric(plant.ports["adapter"], "adapter_samples_total", machine="filed") == 0
    eventually(lambda: metric(process, "deliveries_waiting", subscriber="kafka") == 0)
    eventually(lambda: metric(monitor, "lag_seconds") == metric(process, "lag_seconds") == 0)

    with ThreadPoolExecutor(1) as pool:
        examining = pool.submit(plant.lines, "doctor", "--listen", 2, status=3)
        eventually(lambda: mute.beat() or examining.done())
    findings = {each["subject"]: each for each in examining.result()}
    assert "gets no samples" in findings["machine mute"]["message"]
    assert "'mute'" in findings["dead letters"]["message"]


def test_a_monitor_is_ready_only_with_limits_and_kafka_and_stays_alive_without(tmp_path):
    port = free_ports(1)
    with (
        open_site(tmp_path, dict.fromkeys(("kafka", "redis", "database"))) as site,
        hold_home(site.settings),
        embedded_redis() as redis,
        ExitStack() as broker,
    ):
        announce(site.settings, {"kafka": broker.enter_context(embedded_kafka()), "redis": redis})
        with site.started("monitor", "--metrics-port", port) as monitor:
            eventually(lambda: "no limits" in get(port, "/readyz")[1])
            site.plant.recompute()
            eventually(lambda: get(port, "/readyz")[0] == 200)

            broker.close()

            eventually(lambda: "kafka does not answer" in get(port, "/readyz")[1])
            assert metric(port, "ready") == metric(port, "server_up", server="kafka") == 0
            assert get(port, "/healthz")[0] == 200
            monitor.kill()


def test_the_doctor_says_which_role_does_not_run(site):
    if not site.settings.servers.kafka:
        findings = site.lines("doctor", status=3)
        assert "cutwatch up" in findings[-1]["advice"]
        return
    assert "missing" in site.lines("doctor", status=3)[-1]["message"]
    site.kafka.create_topics()

    findings = site.lines("doctor", "--listen", 1.5, status=3)

    problems = {each["subject"] for each in findings if each["level"] == "problem"}
    assert problems == {"redis", "monitor", "process"}


def test_a_port_that_is_taken_ends_the_role_with_one_json_line(site):
    site.environment["CUTWATCH_LOG_FORMAT"] = "json"
    with socket.create_server(("127.0.0.1", free_ports(1))) as taken:
        done = site.run("monitor", "--metrics-port", taken.getsockname()[1], status=2)

    line = json.loads(done.stderr)
    assert (line["level"], line["role"]) == ("error", "monitor")
    assert "cannot serve metrics" in line["message"]
