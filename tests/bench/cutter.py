"""The cutter classifier and the wear trend: how right, and how fast.

python tests/bench/cutter.py [real] [simulated] [live] [speed] [wear]
"""

import os

os.environ["OPENBLAS_NUM_THREADS"] = os.environ["OMP_NUM_THREADS"] = "1"

import re
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import polars as pl
from common import DATA

import mills
from cutwatch.adapters.waveforms.publisher import WaveformPublisher
from cutwatch.bus.codec import decode
from cutwatch.cutter.methods import NETWORKS
from cutwatch.cutter.model import classify
from cutwatch.cutter.recording import STATES
from cutwatch.cutter.training.evaluation import Score, cross_validate, folds_of, train
from cutwatch.cutter.training.folds import split
from cutwatch.cutter.waveform import Waveform
from cutwatch.jobs.cutter import read_examples, store_model
from cutwatch.processors.agents.cutter import CutterAgent
from cutwatch.settings import Settings
from cutwatch.store.sql.database import Database
from cutwatch.store.sql.tools import cutter_models
from cutwatch.tools import wear
from cutwatch.traces.runs.cutter_files import read_cutter_list

BOTH = ("orders", NETWORKS[0])


def report(label, score):
    unknown = sum(verdict.state == "unknown" for verdict in score.verdicts)
    given = [verdict.confidence for verdict in score.verdicts if verdict.state != "unknown"] or [0]
    print(
        f"{label:34} {score.method:20} {score.right:3} of {len(score.verdicts)}, "
        f"{unknown} unknown, confidence of the rest {np.mean(given):.1%}, at most {max(given):.1%}",
        flush=True,
    )


def real_runs():
    listed = read_cutter_list(DATA / "cutter-damage" / "runs.csv", labelled=True)
    return read_examples(listed, {}, None)


def real_folds(runs):
    # Each damaged cutter was recorded twice. The good runs go in pairs too, in recording order.
    pairs = [re.sub(r"\d(?=\.csv)", lambda n: str((int(n[0]) - 1) // 2), run.name) for run in runs]
    return {
        "runs held out": folds_of(runs, "run", 6),
        "pairs held out": list(split([run.state for run in runs], pairs, 12)),
        "a cutter held out": folds_of(runs, "tool", 2),
    }


def real():
    runs = real_runs()
    folds = real_folds(runs)
    for label in folds:
        for method in ("orders", *NETWORKS) if label == "runs held out" else BOTH:
            report(f"real, {label}", cross_validate(runs, method, folds[label]))
    for method in BOTH:
        score = cross_validate(mills.without(runs, "spindle_speed"), method, folds["runs held out"])
        report("real, no speed given", score)


def simulated():
    for label, states, unknown, methods in (
        ("all stated", mills.THREE, (), ("orders", *NETWORKS)),
        ("no cutting data", mills.THREE, ("spindle_speed", "feed", "depth"), BOTH),
        ("two levels of wear", STATES, (), BOTH),
    ):
        taught = mills.without(mills.taught(states, 16, 4.0), *unknown)
        tried = mills.without(mills.unseen(600, states), *unknown)
        for method in methods:
            model = train(taught, method)
            verdicts = [classify(model, each.recording) for each in tried]
            report(f"simulated, {label}", Score(method, tried, verdicts))


def messages(machine, recording):
    sent = []
    sender = SimpleNamespace(send=lambda topic, key, values: sent.extend(values))
    publisher = WaveformPublisher(
        sender, machine, recording.rate_hz, tuple(recording.signals), cutting=recording.cutting
    )
    publisher.send(recording.signals)
    publisher.close()
    return sent


def choose(database, machine, name):
    with database.write() as connection:
        cutter_models.choose(connection, machine, name)


def live():
    """The real runs through the agent, each judged by a model that never saw it."""
    runs = real_runs()
    for label, folds in real_folds(runs).items():
        raised = []
        with tempfile.TemporaryDirectory() as home, Database(Settings(home=Path(home))) as database:
            agent = CutterAgent(database, raised.append)
            for kept, held in folds:
                taught = [runs[index] for index in kept]
                store_model(database, "real", train(taught, "orders"), taught)
                for run in (runs[index] for index in held):
                    choose(database, run.name, "real")
                    for message in messages(run.name, run.recording):
                        agent(decode(message, Waveform))
        for run in runs:
            own = [f"{a.kind} at {a.time_s + 2:.0f} s" for a in raised if a.machine == run.name]
            print(f"live, {label}, {run.name:18} {run.state:7} {', '.join(own)}")


def speed(count=50, seconds=20.0):
    taught = mills.taught()
    with tempfile.TemporaryDirectory() as home, Database(Settings(home=Path(home))) as database:
        store_model(database, "mill", train(taught, "orders"), taught)
        for label, unknown in (("speed given", ()), ("speed estimated", ("spindle_speed",))):
            runs = mills.without(mills.unseen(count, seconds=seconds, air_s=0), *unknown)
            streams = [messages(f"{label} {run.name}", run.recording) for run in runs]
            for run in runs:
                choose(database, f"{label} {run.name}", "mill")
            raised = []
            agent = CutterAgent(database, raised.append)
            start = time.process_time()
            for batch in zip(*streams, strict=True):
                for message in batch:
                    agent(decode(message, Waveform))
            share = (time.process_time() - start) / seconds
            bad = sum(run.state != "good" for run in runs)
            print(
                f"{count} mills at 6,250 Hz, {label}: {share:.0%} of a core to decode, classify "
                f"and store; {len(raised)} alarms for {bad} worn or broken cutters"
            )
    for cutters in (8, 16, 32, 64, 128):
        runs = mills.taught.__wrapped__(mills.THREE, cutters, 4.0)
        start = time.process_time()
        train(runs, "orders")
        spent = time.process_time() - start
        print(
            f"training on {len(runs):3} runs: {spent:.1f} s, {spent / len(runs) * 1e3:.0f} ms a run"
        )


def life(loads):
    """The first warning's index and trend, and how often the trend started again."""
    trend, warning, restarts = wear.Trend(), None, 0
    for index, load in enumerate(loads):
        before, trend = trend, wear.follow(trend, load)
        restarts += trend.cuts <= before.cuts
        if trend.warned_at and not warning:
            warning = (index, trend)
    return warning, restarts


def wear_trend():
    path = DATA / "turning-wear" / "Dataset_Machine_tool_wear.csv"
    table = pl.read_csv(path, columns=["tool", "Vb", "TV2.S_MEAN"], infer_schema_length=None)
    for (tool,), rows in table.sort("tool", maintain_order=True).group_by(
        "tool", maintain_order=True
    ):
        warning, restarts = life(rows["TV2.S_MEAN"])
        said = f"warns at {rows['Vb'][warning[0]] / 1e3:.2f} mm" if warning else "no warning"
        print(
            f"tool {tool:2}: worn to {rows['Vb'].max() / 1e3:.2f} mm, {said}, {restarts} restarts"
        )

    random = np.random.default_rng(0)
    for scatter in (0.02, 0.04):
        steady = [life(1 + scatter * random.standard_normal(300)) for _ in range(100)]
        print(
            f"simulated, no wear, scatter {scatter:.0%}: {sum(bool(w) for w, _ in steady)} "
            f"warnings and {sum(r for _, r in steady)} restarts in 100 lives of 300 cuts"
        )
    for power in (1, 2, 3):
        early = covered = 0
        for cuts in random.integers(40, 300, 200):
            rise = wear.LIMIT_RISE * (np.arange(1.3 * cuts) / cuts) ** power
            warning, _ = life((1 + rise) * (1 + 0.02 * random.standard_normal(len(rise))))
            if warning and warning[0] < cuts:
                early += 1
                end = np.searchsorted(1 + rise, (1 + rise[4]) * (1 + wear.LIMIT_RISE))
                left = wear.remaining(warning[1])
                covered += bool(left and left.fewest <= end - warning[0] <= (left.most or np.inf))
        print(
            f"simulated, load rising with cuts^{power}: {early} of 200 warned before the limits, "
            f"and {covered} intervals held the truth"
        )


PARTS = {"real": real, "simulated": simulated, "live": live, "speed": speed, "wear": wear_trend}

if __name__ == "__main__":
    for name in sys.argv[1:] or PARTS:
        PARTS[name]()
