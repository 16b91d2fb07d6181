"""A cutter unlike those of training gets no confident answer, whatever it is called."""

import json
from dataclasses import replace

import numpy as np
import pytest

import mills
from cutwatch.cutter import tracking
from cutwatch.cutter.model import classify, from_text, knows_its_runs, to_text
from cutwatch.cutter.training.evaluation import train
from cutwatch.cutter.training.orders import train_orders
from cutwatch.jobs.cutter import read_examples
from cutwatch.traces.runs.cutter_files import read_cutter_list


@pytest.fixture(scope="module", params=["d12", "d16"])
def one_size(request, shared_data):
    """A model of one real end mill, and the runs of the other. Neither is named."""
    listed = read_cutter_list(shared_data / "cutter-damage" / "runs.csv", labelled=True)
    runs = read_examples(listed, {}, None)
    own = [replace(run, tool=None) for run in runs if run.tool == request.param]
    return train_orders(own), [run for run in runs if run.tool != request.param]


def followed(model, recording):
    """Each belief that the live agent would hold, two seconds at a time."""
    belief, step = tracking.Belief(), int(2 * recording.rate_hz)
    for start in range(0, len(recording), step):
        signals = {role: values[start : start + step] for role, values in recording.signals.items()}
        if classify(model, piece := replace(recording, signals=signals)).windows:
            belief = tracking.with_evidence(belief, model.evidence(piece))
        ending = start + step >= len(recording)
        yield (belief := tracking.review(belief, model.states, ending=ending, cause=None))


def test_another_size_of_cutter_gets_no_wrong_answer_and_no_sure_one(one_size):
    model, others = one_size

    for run in others:
        verdict = classify(model, run.recording)
        assert verdict.state in ("unknown", run.state)
        assert verdict.confidence < tracking.CONFIDENT


def test_live_it_ends_unknown_or_rightly_broken_and_is_never_called_wrongly(one_size):
    model, others = one_size

    for run in others:
        beliefs = list(followed(model, run.recording))
        assert {belief.state for belief in beliefs} <= {None, run.state}, run.name
        assert beliefs[-1].blind or beliefs[-1].state == "broken", run.name


def test_a_simulated_cutter_with_twice_the_teeth_is_unknown(model):
    recording = mills.run("good", seconds=6, air_s=0).recording
    current = recording.signals["spindle_current"]
    quarter_turn = round(15 * recording.rate_hz / mills.CUT.spindle_speed)
    four_teeth = (current + np.roll(current, quarter_turn)) / 2

    assert classify(model, mills.with_current(recording, four_teeth)).state == "unknown"


def test_the_papers_method_does_not_judge_a_load_of_another_size():
    model, recording = train(mills.taught(), "som-4x4"), mills.run("good").recording
    tenfold = mills.with_current(recording, 10 * recording.signals["spindle_current"])

    assert classify(model, recording).state != "unknown"
    assert classify(model, tenfold).state == "unknown"


def test_a_model_that_kept_nothing_of_its_runs_still_judges(model):
    stored = json.loads(to_text(model))
    for judge in stored["judges"]:
        del judge["familiar"]

    released = from_text(json.dumps(stored))

    assert (knows_its_runs(released), knows_its_runs(model)) == (False, True)
    assert classify(released, mills.run("broken").recording).state == "broken"
