import json
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from sklearn.ensemble import ExtraTreesClassifier

import mills
from cutwatch import sim
from cutwatch.cutter.model import classify, from_text, to_text
from cutwatch.cutter.recording import STATES, Cutting
from cutwatch.cutter.signals import spectra
from cutwatch.cutter.signals.features import features_of
from cutwatch.cutter.training.evaluation import cross_validate, folds_of
from cutwatch.cutter.training.orders import as_forest, train_orders
from cutwatch.errors import InputError
from cutwatch.jobs.cutter import read_examples
from cutwatch.traces.runs.cutter_files import read_cutter_list

GOOD = mills.run("good").recording
CURRENT = GOOD.signals["spindle_current"]
TIME = np.arange(len(CURRENT)) / 6250


def wrong(model, runs):
    return [run.name for run in runs if classify(model, run.recording).state != run.state]


@pytest.mark.parametrize("lacking", [(), ("spindle_speed",), ("spindle_speed", "feed", "depth")])
def test_other_cutters_at_other_cutting_data_are_judged_rightly(model, lacking):
    assert wrong(model, mills.without(mills.unseen(24, seconds=2), *lacking)) == []


def test_it_learns_two_levels_of_wear():
    assert wrong(train_orders(mills.taught(STATES)), mills.unseen(16, STATES, seconds=2)) == []


def test_it_learns_with_no_speed_given():
    model = train_orders(mills.without(mills.taught(), "spindle_speed", "feed", "depth"))
    (run,) = mills.without([mills.run("broken")], "spindle_speed")
    verdict = classify(model, run.recording)
    assert (model.layout.teeth, verdict.state) == (2, "broken")
    assert verdict.spindle_speed == pytest.approx(380, rel=0.02)


def test_features_do_not_depend_on_where_a_window_starts(model):
    current = mills.run("broken", air_s=0).recording.signals["spindle_current"]
    one, other = (
        features_of(
            spectra.measure(current[None, start:], 6250, 380, Cutting(), 0, 1), model.layout
        )
        for start in (0, 250)
    )
    assert one.values == pytest.approx(other.values, abs=0.15)


def test_air_is_left_out_and_air_alone_is_no_verdict(model):
    long_air = mills.run("worn", seconds=2, air_s=6).recording
    verdict = classify(model, long_air)
    assert (verdict.state, verdict.windows <= 3) == ("worn", True)
    air = mills.with_current(long_air, long_air.signals["spindle_current"][: 5 * 6250])
    assert classify(model, air).reason == "the load is that of air"


@pytest.mark.parametrize(
    "values",
    [
        np.random.default_rng(0).permutation(CURRENT),
        CURRENT * 10,
        6 + np.sin(2 * np.pi * 37 * TIME),
        np.full(len(TIME), 6.0),
        np.zeros(len(TIME)),
        np.full(len(TIME), np.nan),
        np.full(len(TIME), 1e300),
        CURRENT[10_000:10_500],
        CURRENT[:0],
    ],
)
@pytest.mark.parametrize("cutting", [GOOD.cutting, Cutting()])
@pytest.mark.filterwarnings("error")
def test_a_foreign_signal_is_unknown_with_a_reason(model, values, cutting):
    verdict = classify(model, replace(mills.with_current(GOOD, values), cutting=cutting))
    assert (verdict.state, verdict.confidence) == ("unknown", 0)
    assert verdict.reason


def test_hum_on_an_order_that_training_never_saw_it_on_is_not_foreign():
    def humming(run):
        current = run.recording.signals["spindle_current"]
        hum = 1.5 * np.sin(2 * np.pi * 60 * np.arange(len(current)) / 6250)
        return replace(run, recording=mills.with_current(run.recording, current + hum))

    model = train_orders([humming(run) for run in mills.taught()])
    runs = [mills.run(state, cut=sim.MillCut(400, 110, 1.2)) for state in mills.THREE]
    assert wrong(model, map(humming, runs)) == []


def test_gaps_the_sign_and_a_slipping_speed_change_nothing(model):
    holed = -CURRENT
    holed[12_000:12_100] = np.nan
    recording = replace(GOOD, cutting=replace(GOOD.cutting, spindle_speed=388))
    assert classify(model, mills.with_current(recording, holed)).state == "good"


def test_a_signal_that_the_model_cannot_use_says_what_it_needs(model):
    assert "6250 Hz" in classify(model, mills.run("good", rate_hz=500).recording).reason
    torque = replace(GOOD, signals={"spindle_torque": CURRENT})
    assert classify(model, torque).reason == "the model needs spindle_current"


def test_a_faster_recording_is_brought_to_the_models_rate(model):
    faster = replace(mills.with_current(GOOD, CURRENT.repeat(2)), rate_hz=12_500)
    assert classify(model, faster).state == "good"


def test_the_stored_forest_answers_as_scikit_learns_does():
    inputs = np.random.default_rng(0).normal(size=(300, 4))
    fitted = ExtraTreesClassifier(5, min_samples_leaf=3, random_state=0)
    fitted.fit(inputs[:200], inputs[:200, :3].argmax(axis=1))
    forest = as_forest([each.tree_ for each in fitted.estimators_])
    expected = fitted.predict_proba(inputs[200:])
    assert forest.probabilities(inputs[200:]) == pytest.approx(expected, abs=1e-3)


def test_a_model_is_plain_json_and_comes_back_the_same(model):
    text = to_text(model)
    assert json.loads(text)["states"] == list(mills.THREE)
    assert classify(from_text(text), GOOD) == classify(model, GOOD)
    with pytest.raises(InputError, match="damaged"):
        from_text(text[:-9])


def test_classifying_needs_no_scikit_learn():
    code = (
        "import sys, cutwatch.cutter.model, cutwatch.processors.agents.cutter; print(*sys.modules)"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert "cutwatch.cutter.classifiers.orders" in done.stdout.split()
    assert "sklearn" not in done.stdout.split()


@pytest.mark.parametrize("hold_out", ["run", "tool", "cutting"])
def test_folds_hold_each_run_out_once_and_keep_groups_whole(hold_out):
    runs = [*mills.taught(), *(replace(run, name="again") for run in mills.taught())]
    folds = folds_of(runs, hold_out, 3)
    assert sorted(index for _, held in folds for index in held) == list(range(len(runs)))
    group = {"run": id, "tool": lambda run: run.tool, "cutting": lambda run: run.recording.cutting}
    for sides in folds:
        kept, held = ({group[hold_out](runs[index]) for index in side} for side in sides)
        assert kept.isdisjoint(held)


def test_labels_that_mean_nothing_give_neither_accuracy_nor_confidence():
    runs = [replace(mills.run("good", f"c{n}", seconds=2), state=STATES[n % 2]) for n in range(24)]
    score = cross_validate(runs, "orders", folds_of(runs, "run", 2))
    assert score.right < 19
    assert np.mean([verdict.confidence for verdict in score.verdicts]) < 0.75


def test_real_runs_held_out(shared_data):
    listed = read_cutter_list(shared_data / "cutter-damage" / "runs.csv", labelled=True)
    runs = read_examples(listed, {}, None)
    assert cross_validate(runs, "orders", folds_of(runs, "run", 3)).right >= 0.95 * len(runs)
