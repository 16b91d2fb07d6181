"""Traces of a load and nothing else, and the real lives of milling inserts."""

import csv
import json
from collections import defaultdict
from dataclasses import dataclass
from itertools import takewhile

import numpy as np
from click.testing import CliRunner

from cutwatch.api import Stream, describe
from cutwatch.cli import main
from cutwatch.model.signals import Trace

IDLE, RAMP, PERIOD_S = 3.0, 50.0, 0.008
RUN_UP = [(0.5, 0.0), (0.6, RAMP)]
STOP = [(0.5, 0.85 * RAMP), (0.5, 0.0)]
TAUGHT_MM, WARNED_MM = 0.3, (0.15, 0.5)


def air(seconds):
    return seconds, IDLE


def cut(seconds, load=15.0):
    return seconds, IDLE + load


def load_stream(stretches, seed=0, *, signalled=None, period_s=PERIOD_S):
    """Stretches of (seconds, load), through a drive's lag. `signalled` is from and to, in s."""
    steps = np.concatenate([np.full(round(s / period_s), load) for s, load in stretches])
    lag = max(round(0.016 / period_s), 1)
    load = np.convolve(np.r_[[steps[0]] * (lag - 1), steps], np.ones(lag) / lag, "valid")
    noise = np.random.default_rng(seed).normal(0, 0.1 + 0.01 * load)
    time, signals = np.arange(len(load)) * period_s, {"spindle_current": np.abs(load + noise)}
    if signalled:
        signals["cut_signal"] = 1.0 * ((time >= signalled[0]) & (time < signalled[1]))
    trace = Trace(period_s, time, np.arange(len(load)), signals)
    return Stream("old", trace, describe(trace))


def load_alone(stream):
    """The stream with nothing but its time and its spindle's load."""
    whole = stream.trace
    signals = {whole.load_role: whole.signals[whole.load_role]}
    trace = Trace(whole.period_s, whole.time, whole.sequence, signals)
    return Stream(stream.machine, trace, describe(trace), stream.name)


@dataclass(frozen=True)
class Pair:
    """An insert's passes up to `TAUGHT_MM`, and its twin's with their flank wear."""

    insert: str
    taught: list
    passes: list
    wear_mm: list[float]


def insert_pairs(data):
    folder, lives = data / "wear-lives", defaultdict(list)
    with (folder / "labels.csv").open() as labels:
        for row in csv.DictReader(labels):
            lives[row["insert"]].append(row)
    for insert, life in lives.items():
        taught = takewhile(lambda row: float(row["wear_mm"]) <= TAUGHT_MM, life)
        twin = lives[life[0]["twin"]]
        files = [[folder / row["file"] for row in rows] for rows in (taught, twin)]
        yield Pair(insert, *files, [float(row["wear_mm"]) for row in twin])


def first_warning_and_critical(pair, reports):
    """The flank wear at each, or None. `reports` are the lines of `backtest --json`."""
    worn = list(zip(pair.wear_mm, reports, strict=True))
    warned = (mm for mm, x in worn if any(e["kind"].startswith("wear") for e in x["events"]))
    critical = (mm for mm, x in worn if any(a["severity"] == "critical" for a in x["alarms"]))
    return next(warned, None), next(critical, None)


def backtest_twin(pair, home):
    """By the commands themselves, with default settings."""

    def run(command, files, *options):
        arguments = [command, *map(str, files), "--machine", "mill", "--json", *options]
        done = CliRunner().invoke(main, arguments, env={"CUTWATCH_HOME": str(home)})
        assert done.exit_code != 2, done.stderr
        return [json.loads(line) for line in done.stdout.splitlines()]

    run("learn", pair.taught, "--whole-life")
    return run("backtest", pair.passes)
