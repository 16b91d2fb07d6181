"""The docs' examples for waveforms and wear, against a running plant."""

import threading
from datetime import timedelta

import numpy as np
import pytest

from cutwatch.adapters.replay import replay
from cutwatch.api import InputError, LiveWaveform
from cutwatch.bus.codec import decode
from cutwatch.cutter.waveform import VALUE, Waveform
from cutwatch.telemetry import clock
from manual import run_example
from parts import good_parts, part
from sites import eventually


@pytest.fixture
def at_home(running, monkeypatch):
    for name, value in running.environment.items():
        if name.startswith("CUTWATCH_"):
            monkeypatch.setenv(name, value)
    return running


def waveforms(site, machine):
    own = (each for each in site.messages("waveforms") if each.key() == machine.encode())
    return [decode(each.value(), Waveform) for each in own]


def test_the_waveform_example_sends_every_sample_and_signs_off(at_home):
    samples = np.arange(20_000.0)
    run_example("cutter.md", "LiveWaveform", samples=samples)

    sent = [each for each in waveforms(at_home, "mill-9") if each.tool == "T7"]
    values = np.frombuffer(b"".join(each.signals["spindle_current"] for each in sent), VALUE)
    assert np.array_equal(values, samples)
    assert [(each.feed, each.last) for each in sent] == [(110, False), (110, True)]


def test_bad_samples_send_nothing_and_a_failure_does_not_sign_off(running):
    mill = LiveWaveform("failing mill", 500, home=running.settings)
    for signals in ({"x_current": [1]}, {"spindle_current": "a"}, {"spindle_current": [[1, 2]]}):
        with pytest.raises(InputError, match="signal"):
            mill.send(**signals)
    mill.send(spindle_current=np.ones(1000))
    with pytest.raises(KeyError), mill:
        raise KeyError
    with pytest.raises(InputError, match="closed"):
        mill.send(spindle_current=[1])
    assert [(each.sequence, each.last) for each in waveforms(running, "failing mill")] == [
        (0, False)
    ]


def test_the_wear_example_reads_a_trend_and_starts_it_again(at_home, capsys):
    plant, names = at_home.plant, {"machine": "lathe-9", "tool": "T9"}
    plant.learn(good_parts("A1", **names))
    parts = [part("A1", seed=100 + n, **names) for n in range(3)]
    replay(at_home.kafka, {"lathe-9": parts}, 0, threading.Event())

    def cuts():
        return sum(each.cuts for tool in plant.tools("lathe-9") for each in tool.wear)

    eventually(lambda: cuts() == 3)
    with pytest.raises(InputError, match="its tools are T9"):
        plant.record_tool_change("lathe-9", "T90")
    with pytest.raises(InputError, match="future"):
        plant.record_tool_change("lathe-9", time=clock.now() + timedelta(hours=1))

    shown = run_example("wear.md", "record_tool_change")
    assert len(shown["loads"]) == 3
    assert capsys.readouterr().out.startswith("T9 3 ")
    assert cuts() == 0
