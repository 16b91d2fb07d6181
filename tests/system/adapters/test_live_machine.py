"""`LiveMachine`, and through it what every adapter does when Kafka is away."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from controls import TWIN, samples_in, twin
from cutwatch.api import InputError, LiveMachine
from cutwatch.bus.codec import decode
from cutwatch.model.alarm import Alarm
from cutwatch.model.context import Context
from cutwatch.settings import Servers
from cutwatch.settings.adapters import AdapterLimits
from cutwatch.store.sql import tables
from parts import part
from sites import Site, eventually

PAGE = Path(__file__).parents[3] / "docs" / "controls" / "python.md"
BROKER = """
from cutwatch.host.embedded import embedded_kafka
with embedded_kafka() as address:
    print(address, flush=True)
    input()
"""


def test_the_manuals_example_reaches_an_alarm(running):
    [example] = re.findall(r"```python\n(.*?)```", PAGE.read_text(), re.DOTALL)

    subprocess.run([sys.executable, "-c", example], env=running.environment, check=True)

    [alarm] = eventually(lambda: running.rows(tables.alarms, machine="lathe-7", category="cut"))
    assert (alarm.record["part"], alarm.record["simulated"]) == ("shaft-10", True)


def test_a_bad_call_says_why_and_a_crash_shows_as_a_lost_machine(running):
    def crash():
        with LiveMachine("crashing", 0.008, home=running.settings) as machine:
            with pytest.raises(InputError, match="need an array of `sequence`"):
                machine.send(**part("A1").trace.signals)
            machine.send(x=1.0, spindle_speed=900, spindle_torque=2.0)
            machine.send(x=1.0, spindle_speed=900, torque=2.0)

    with pytest.raises(InputError, match="'torque' is not one of"):
        crash()

    [event] = eventually(lambda: running.rows(tables.alarms, machine="crashing"))
    assert event.kind == "signal_lost"


def test_two_turrets_reach_kafka_with_all_their_signals(running):
    sent = twin(0, 20)

    with LiveMachine("twin", 0.008, home=running.settings) as machine:
        machine.send(c2_tool=21, c2_spindle=2, **{k: np.array(v) for k, v in sent.items()})

    own = [each.value() for each in running.messages("samples") if each.key() == b"twin"]
    assert all(samples_in(own)[role].tolist() == sent[role] for role in TWIN)
    second = decode(own[-1], Context).of_channel(2)
    assert (second.event, second.tool, second.spindle) == ("end", "21", 2)


@pytest.fixture
def outage(tmp_path):
    """A site with a broker of its own, which can be frozen."""
    command = [sys.executable, "-c", BROKER]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as broker:
        try:
            site = Site(tmp_path, Servers(kafka=broker.stdout.readline().decode().strip()))
            yield site, broker
        finally:
            broker.kill()


@pytest.mark.parametrize("blocks", [10, 15])
def test_samples_outlast_an_outage_up_to_the_bound_and_the_rest_is_reported(
    outage, blocks, monkeypatch
):
    site, broker = outage
    # The stand-in broker creates topics only when they are asked for.
    monkeypatch.setattr(type(site.kafka), "create_topics", lambda kafka: None)
    settings = site.settings.model_copy(update={"adapters": AdapterLimits(buffer_samples=10_500)})

    def send(number):
        rows = np.arange(1000 * number, 1000 * (number + 1))
        machine.send(sequence=rows, x=rows, spindle_speed=rows, spindle_load=rows)

    with LiveMachine("lathe", 0.008, home=settings) as machine:
        send(0)
        eventually(lambda: len(samples_in(m.value() for m in site.messages("samples"))) == 1000)
        machine._outbox.flush()
        broker.send_signal(signal.SIGSTOP)
        # The signal takes effect only once each of its threads has been scheduled.
        os.waitpid(broker.pid, os.WUNTRACED)
        for number in range(1, 1 + blocks):
            send(number)
        assert machine._outbox.fullness() == 10_000 / 10_500
        broker.send_signal(signal.SIGCONT)
        eventually(lambda: len(samples_in(m.value() for m in site.messages("samples"))) == 11_000)
        eventually(lambda: machine._outbox.has_room(1000))
        send(1 + blocks)

    sequence = samples_in(m.value() for m in site.messages("samples"))["sequence"]
    after = 1000 * (1 + blocks)
    assert sequence.tolist() == [*range(11_000), *range(after, after + 1000)]
    events = [decode(message.value(), Alarm) for message in site.messages("alarms")]
    assert [(event.kind, event.message[:37]) for event in events] == (
        [("samples_lost", "not watched for 40.0 s: 5000 samples ")] if blocks > 10 else []
    )
