"""How often the default method is right, in percent, as Markdown tables.

python tests/bench/accuracy.py [transfer] [features] [steps] [periods] [mill] [lathe]
"""

import re
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack
from dataclasses import replace
from unittest.mock import patch

import numpy as np
from common import DATA
from five_lathes import five_lathes
from scipy.ndimage import uniform_filter1d

from cutwatch.api import Plant, Run
from cutwatch.detection import envelope_cache, setup
from cutwatch.detection.cut_limits import CutLimits
from cutwatch.limits.envelope_table import CHIP, HIGH, LOW, MARGIN, MARGINS, MEAN
from fleets import HEADER, Score, simulated
from parts import MILL_MAP, mill_files, planned, with_signals

# None of these was looked at while the method's constants were chosen.
SEEDS = range(101, 109)


def over_simulated_fleets(seeds=SEEDS, period_s=0.008, **options):
    score = Score()
    for seed in seeds:
        score.transfer(simulated(seed, period_s), **options)
    return score


def transfer():
    fleet = five_lathes()
    print(HEADER)
    print(Score().transfer(fleet).row("five-lathes, borrowed"))
    print(over_simulated_fleets().row("8 own fleets, borrowed"))
    print(Score().transfer(fleet, own=True).row("five-lathes, own references, uncalibrated"))


def rewritten(stream):
    """The same cut in a program with other block numbers and more moves."""
    text = (DATA / "five-lathes" / "programs" / stream.context.program).read_text()
    text = re.sub(r"N(\d+)", r"N5\1", text).replace("M3\n", "M3\nG0 X80 Z60\nG0 X40\n")
    return planned(stream, text)


def features():
    fleet = five_lathes()
    unseen = {"learned": (1, 2, 3, 4), "checked": (5,)}
    print(HEADER)
    print(
        Score()
        .transfer(fleet, sources=["A1"], change=rewritten)
        .row("five-lathes, A1's cuts in another program")
    )
    print(Score().transfer(fleet, **unseen).row("five-lathes, condition 5 from 1-4"))
    print(over_simulated_fleets(**unseen).row("8 own fleets, condition 5 from 1-4"))
    score = Score().transfer(fleet, sources=["none"], learned=())
    print(score.row("five-lathes, no references (never ok)"))


def periods():
    print(HEADER)
    for period_s in (0.001, 0.008, 0.02, 0.05, 0.1):
        print(over_simulated_fleets(SEEDS[:1], period_s).row(f"{period_s * 1000:g} ms"))


def after_pin(change):
    """Alter the state and the limits that the kernel is given for each cut."""
    pin = CutLimits._pin

    def altered(limits, *arguments):
        pin(limits, *arguments)
        change(limits._memory.slots[limits._slot], limits._memory.table(limits._slot))

    return patch.object(CutLimits, "_pin", altered)


def plain_inertia():
    calibrate = setup.calibrate

    def altered(channel, fit):
        plain = fit and replace(fit, load_taps=(1.0,), inertia_taps=(fit.inertia,), jerk_share=0.0)
        calibrate(channel, plain)

    return patch.object(setup, "calibrate", altered)


def sources_noise():
    build = envelope_cache.build_envelope
    return patch.object(
        envelope_cache,
        "build_envelope",
        lambda sources, _, *rest: build(sources, sources[0].curve.noise, *rest),
    )


def one_window(slot, table):
    windows = slot.channel.tick.window_ticks
    windows[:] = [1] * len(windows)
    table[:, MARGINS] = table[:, MARGIN, None]


def no_tare(slot, table):
    slot.channel.cut.untared = True


def no_shares(slot, table):
    pinned = slot.envelope.pinned
    pinned.level_share = pinned.local_share = pinned.floor = 0.0


def no_edges(slot, table):
    table[:, LOW] = table[:, HIGH] = table[:, MEAN]


def no_chip_law(slot, table):
    table[:, CHIP] *= slot.channel.motion.feed / abs(slot.channel.tick.speed) / table[0, CHIP]


def by_time(trial):
    """With a cut signal in place of the positions."""
    x = trial.stream.trace.signals["x"]
    feeding = (x < x[0] - 0.2) & (x > x.min() + 0.2)
    stream = with_signals(trial.stream, x=None, y=None, z=None, cut_signal=feeding * 1.0)
    return replace(trial, stream=stream)


def steps():
    fleet = five_lathes()
    timed = replace(
        fleet, references=list(map(by_time, fleet.references)), runs=list(map(by_time, fleet.runs))
    )
    print(HEADER)
    print(Score().transfer(timed).row("Time in place of the path"))
    for name, alteration in {
        "No allowance for the blank's edge": after_pin(no_edges),
        "Plain inertia, no drive dynamics": plain_inertia(),
        "No tare": after_pin(no_tare),
        "The shortest window alone": after_pin(one_window),
        "The source's noise, not the target's": sources_noise(),
        "No share of the load in the margins": after_pin(no_shares),
        "No scaling for override": after_pin(no_chip_law),
    }.items():
        with alteration:
            print(Score().transfer(fleet).row(name))


def mill():
    with tempfile.TemporaryDirectory() as home:
        axes = {"x_current": "ActCurr32 [u1; 1]", "y_current": "ActCurr32 [u1; 2]"}
        plant = Plant(home, mapping=MILL_MAP | axes)
        runs = {
            label: list(plant.streams(Run(f, "mill") for f in files))
            for label, files in mill_files(DATA).items()
        }
        plant.learn(runs.pop("reference"))
        for label, streams in runs.items():
            print(label, dict(Counter(report.verdict for report in plant.check(streams))))
        air = runs["air"][0].trace.signals["spindle_current"]
        rng = np.random.default_rng(0)

        def spliced(stream, seconds, factor):
            current = stream.trace.signals["spindle_current"].copy()
            # Wholly within the stretch where the cutter is in the material.
            start = int(rng.uniform(1.0, 6.6 - seconds) / 0.002) if seconds < 5 else 0
            rows = slice(start, start + int(seconds / 0.002))
            current[rows] = air[rows] + factor * (current[rows] - air[rows])
            return with_signals(stream, spindle_current=current)

        good = [stream for stream in runs["ok"] if "awkward" not in stream.name]
        for name, seconds, factor, repeats in (
            ("30% more load", 20, 1.3, 1),
            ("60 ms loss", 0.06, 0, 25),
            ("200 ms dip of 30%", 0.2, 0.7, 25),
        ):
            reports = plant.check(spliced(stream, seconds, factor) for stream in good * repeats)
            print(name, dict(Counter(report.verdict for report in reports)))


def unloaded(stream):
    """From a third of the way on, with its load at the lowest level that it ever has."""
    current = stream.trace.signals["spindle_current"].copy()
    level, start = uniform_filter1d(current, 100), len(current) // 3
    current[start:] += level.min() - level[start:]
    return with_signals(stream, spindle_current=current)


def lathe():
    files = sorted((DATA / "production-lathe" / "cuts").iterdir())
    for spindle in ("main", "sub"):
        mapping = {
            "time": "sample",
            "spindle_current": f"current_{spindle}",
            "spindle_speed": f"speed_{spindle}",
        }
        for naming, tool in (
            ("tool", lambda f: f.stem.split("_")[1]),
            ("tool and cut", lambda f: f.stem.split("_", 1)[1]),
        ):
            outcomes = Counter()
            for checked in sorted({file.stem.split("_")[0] for file in files}):
                with ExitStack() as stack:
                    plant = Plant(
                        stack.enter_context(tempfile.TemporaryDirectory()),
                        mapping=mapping,
                        time_unit="ms",
                    )
                    streams = list(plant.streams(Run(f, "lathe", tool=tool(f)) for f in files))
                    streams = [
                        s for s in streams if np.abs(s.trace.signals["spindle_speed"]).mean() > 100
                    ]
                    plant.learn(s for s in streams if checked not in s.name)
                    held_out = [s for s in streams if checked in s.name]
                    outcomes.update(r.verdict for r in plant.check(held_out))
                    outcomes.update(
                        f"unloaded: {r.verdict}" for r in plant.check(map(unloaded, held_out))
                    )
            print(f"{spindle} spindle, named by {naming}:", dict(outcomes))


if __name__ == "__main__":
    parts = {each.__name__: each for each in (transfer, features, steps, periods, mill, lathe)}
    for chosen in sys.argv[1:] or parts:
        print(f"\n{chosen}")
        parts[chosen]()
