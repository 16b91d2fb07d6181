from dataclasses import replace
from itertools import islice
from types import SimpleNamespace

import numpy as np
import pytest

import mills
from cutwatch.adapters.waveforms.publisher import WaveformPublisher
from cutwatch.bus.codec import decode
from cutwatch.cutter import tracking
from cutwatch.cutter.waveform import Waveform
from cutwatch.errors import InputError, ServerError
from cutwatch.jobs.cutter import store_model
from cutwatch.lab.demo import mill as demo_mill
from cutwatch.processors.agents.cutter import SILENCE_S, CutterAgent
from cutwatch.settings import Settings
from cutwatch.store.sql.database import Database
from cutwatch.store.sql.tools import cutter_models
from cutwatch.store.sql.tools.tool_changes import record_tool_change
from cutwatch.store.sql.tools.tool_health import tool_health
from cutwatch.telemetry import clock

CUTTING = mills.run("good").recording.cutting


def current(state, seconds=8):
    if state == "noise":
        return np.random.default_rng(0).normal(6, 1, seconds * 6250)
    return mills.run(state, seconds=seconds).recording.signals["spindle_current"]


def stream(*currents, tool="T", piece=10**9):
    sent = []
    sender = SimpleNamespace(send=lambda topic, machine, values: sent.extend(values))
    publisher = WaveformPublisher(
        sender, "M", 6250, ("spindle_current",), tool=tool, cutting=CUTTING
    )
    values = np.concatenate(currents)
    for start in range(0, len(values), piece):
        publisher.send({"spindle_current": values[start : start + piece]})
    publisher.close()
    return [decode(message, Waveform) for message in sent]


class Mill:
    def __init__(self, database):
        self.database, self.raised = database, []
        self.agent = CutterAgent(database, self.raised.append)

    def hear(self, waveforms):
        before = len(self.raised)
        for waveform in waveforms:
            self.agent(waveform)
        return [alarm.kind for alarm in self.raised[before:]]

    def use(self, name):
        with self.database.write() as connection:
            cutter_models.choose(connection, "M", name)

    def cutter(self):
        with self.database.read() as connection:
            return tool_health(connection, clock.now())[0].cutter


@pytest.fixture
def bare(tmp_path):
    with Database(Settings(home=tmp_path)) as database:
        yield Mill(database)


@pytest.fixture
def model():
    return mills.model()


@pytest.fixture
def mill(bare, model):
    store_model(bare.database, "m", model, mills.taught())
    bare.use("m")
    return bare


def test_the_publisher_makes_the_same_windows_from_pieces_of_any_size():
    whole, pieces = stream(current("good")), stream(current("good"), piece=777)
    assert [(w.sequence, w.signals, w.last) for w in whole] == [
        (w.sequence, w.signals, w.last) for w in pieces
    ]
    assert [w.last for w in whole] == [False] * 4 + [True]


def test_each_change_of_state_raises_one_alarm(mill):
    life = stream(current("good"), current("worn", 20), current("broken", 40))
    assert mill.hear(life) == ["cutter_worn", "cutter_broken"]
    assert (mill.raised[-1].category, mill.raised[-1].severity) == ("cutter", "critical")
    assert mill.hear(stream(current("broken"))) == []
    assert mill.hear(stream(current("good"))) == ["cutter_good"]


def test_a_breakage_in_mid_cut_is_told_within_seconds_and_not_as_wear(mill):
    assert mill.hear(stream(current("good", 40)[:-12_000], current("broken")[8000:])) == [
        "cutter_broken"
    ]
    assert 39 < mill.raised[0].time_s + 2 < 46


def test_a_short_recording_is_judged_at_its_end(mill):
    assert mill.hear(stream(current("broken", 2))) == ["cutter_broken"]


def test_waveforms_that_stop_are_told_once_and_the_cutter_is_no_longer_good(mill):
    def wait(*moments):
        for moment in moments:
            mill.agent.notice_silence(moment * SILENCE_S)
        return [alarm.kind for alarm in mill.raised]

    waveforms = stream(current("good", 40))
    mill.hear(waveforms[:-3])
    assert wait(0, 0.9) == []
    mill.hear(waveforms[-3:-2])
    assert (wait(1.1), mill.cutter().state) == ([], "good")

    mill.agent = CutterAgent(mill.database, mill.raised.append)
    assert wait(5) == []
    assert wait(6, 7, 8) == ["cutter_unknown"]
    assert (mill.cutter().state, mill.cutter().last_state) == ("unknown", "good")

    assert mill.hear(waveforms[-2:]) == ["cutter_recognised"]
    assert (wait(9, 99)[2:], mill.cutter().state) == ([], "good")


def test_repeats_and_restarts_change_nothing(mill):
    waveforms = stream(current("good")) + stream(current("broken"))
    for count in range(1, len(waveforms) + 1):
        mill.agent = CutterAgent(mill.database, mill.raised.append)
        mill.hear(waveforms[:count])
    assert [alarm.kind for alarm in mill.raised] == ["cutter_broken"]


def test_an_alarm_that_kafka_refused_is_raised_again_under_its_id(mill):
    refused = []

    def refuse(alarm):
        refused.append(alarm)
        raise ServerError("down")

    waveforms = stream(current("broken"))
    with pytest.raises(ServerError):
        list(map(CutterAgent(mill.database, refuse), waveforms))
    mill.hear(waveforms)
    assert [alarm.id for alarm in mill.raised] == [refused[0].id]


def test_tools_are_kept_apart_and_a_tool_change_starts_again(mill):
    assert mill.hear(stream(current("broken")) + stream(current("good"), tool="U")) == [
        "cutter_broken"
    ]
    with mill.database.write() as connection:
        record_tool_change(connection, "M", "T", clock.now())
    assert mill.cutter().last_state is None
    assert mill.hear(stream(current("broken"))) == ["cutter_broken"]
    assert len({alarm.id for alarm in mill.raised}) == 2


def test_going_blind_is_told_once_and_the_state_is_kept(mill):
    mill.hear(stream(current("broken")))
    assert mill.hear(stream(current("noise")) + stream(current("noise"))) == ["cutter_unknown"]
    assert (mill.cutter().state, mill.cutter().last_state) == ("unknown", "broken")
    assert mill.hear(stream(current("broken"))) == ["cutter_recognised"]


def test_no_model_is_assumed_for_a_machine_and_it_is_told_so_once(bare, model):
    store_model(bare.database, "m", model, mills.taught())

    assert bare.hear(stream(current("broken")) + stream(current("good"))) == ["cutter_unknown"]
    assert "cutwatch cutter use" in bare.raised[0].message
    assert (bare.cutter().state, bare.cutter().last_state) == ("unknown", None)

    bare.use("m")
    assert bare.hear(stream(current("broken"))) == ["cutter_recognised", "cutter_broken"]
    bare.use(None)
    assert bare.hear(stream(current("good"))) == ["cutter_unknown"]


def test_a_foreign_signal_is_news_from_the_start(mill):
    assert mill.hear(stream(current("noise"))) == ["cutter_unknown"]
    assert "unlike" in mill.cutter().reason


def test_a_new_model_is_picked_up(bare, model):
    assert bare.hear(stream(current("broken"))) == []
    assert "no model" in bare.cutter().reason
    for version in (1, 2):
        store_model(bare.database, "m", model, mills.taught())
        bare.use("m")
        bare.hear(stream(current("broken")))
        assert bare.cutter().model == f"m version {version}"
    assert [alarm.kind for alarm in bare.raised] == ["cutter_broken"]


@pytest.mark.parametrize(
    "change",
    [
        {"rate_hz": float("nan")},
        {"signals": {"spindle_current": b"123"}},
        {"signals": {}},
        {"feed": -1.0},
        {"tool": "a\0"},
    ],
)
def test_a_waveform_that_makes_no_sense_is_refused(mill, change):
    with pytest.raises(InputError):
        mill.agent(replace(stream(current("good"))[0], **change))


def test_a_state_that_the_windows_no_longer_support_loses_its_confidence():
    doubted = tracking.Belief(state="good", confidence=0.99, windows=((0.4, 0.6),) * tracking.MANY)
    after = tracking.review(doubted, ("good", "broken"), ending=False, cause=None)
    assert (after.state, after.confidence) == ("good", pytest.approx(0.4, abs=0.01))


def test_the_demos_cutter_wears_chips_and_is_replaced_with_no_doubt_between(bare):
    demo_mill.train(bare.database)
    sent = []
    sender = SimpleNamespace(send=lambda topic, machine, values: sent.extend(values))
    for take in islice(demo_mill.passes(quiet=0), 2 * len(demo_mill.STORY)):
        run = take.recording
        publisher = WaveformPublisher(
            sender, demo_mill.MACHINE, run.rate_hz, tuple(run.signals), cutting=run.cutting
        )
        publisher.send(run.signals)
        publisher.close()

    heard = bare.hear(decode(message, Waveform) for message in sent)

    assert heard == ["cutter_worn", "cutter_broken", "cutter_good"] * 2
