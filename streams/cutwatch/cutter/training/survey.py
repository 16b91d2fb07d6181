"""Find out from the training runs how this machine's signals are to be measured."""

from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

import numpy as np

from cutwatch.cutter.recording import AXIS_CURRENTS, STATES, Example, UnjudgedError
from cutwatch.cutter.signals import passes, spectra
from cutwatch.cutter.signals.features import HIGHEST_OVERTONE, FeatureLayout
from cutwatch.cutter.signals.spectra import Spectra
from cutwatch.errors import InputError
from cutwatch.model.roles import LOADS

# A long run says little more than this many windows of it, and must not outweigh the others.
WINDOWS_A_RUN = 64
# Load is taken for air up to this share of the way from idle to the lightest cut in training.
LIGHTEST_SHARE = 0.3
# A run's lightest cut is this quantile of its windows' load. Air stays below this share of it.
LIGHTEST_QUANTILE, MOST_AIR_SHARE = 0.1, 0.9
# An amplitude below this share of the usual ripple means nothing.
FLOOR_SHARE = 1e-3
# Where no speed is given, it is estimated on so many runs.
SPEED_SAMPLE = 24
# The usual speeds reach this factor beyond those of training, for override and slip.
SPEED_MARGIN = 1.12
# An estimate is more often a multiple of the speed than a part of it, so a low quantile is trusted.
SPEED_QUANTILE = 0.25
# Estimates further apart than this factor are multiples of each other, not different speeds.
SAME_SPEED_FACTOR = 1.6


@contextmanager
def about(example: Example) -> Iterator[None]:
    """A run that cannot be measured cannot be learnt from."""
    try:
        yield
    except UnjudgedError as error:
        raise InputError(f"{example.name}: {error}") from None


def states_of(examples: Sequence[Example]) -> tuple[str, ...]:
    counts = Counter(example.state for example in examples)
    if len(counts) < 2:
        raise InputError(f"training needs runs in two states or more, not only {min(counts)}")
    return tuple(state for state in STATES if state in counts)


def shared_channels(examples: Sequence[Example]) -> tuple[str, ...]:
    """The spindle's load, and the axis currents that every run has."""
    shared = set.intersection(*(set(example.recording.signals) for example in examples))
    if shared.isdisjoint(LOADS):
        raise InputError(f"the runs must all have the same one of {', '.join(LOADS)}")
    load = next(role for role in LOADS if role in shared)
    return (load, *(role for role in AXIS_CURRENTS if role in shared))


def survey(examples: Sequence[Example]) -> tuple[FeatureLayout, list[Spectra]]:
    """The layout, and each run measured by it."""
    channels = shared_channels(examples)
    rate_hz = min(example.recording.rate_hz for example in examples)
    usual = _usual_rpm(examples, channels, rate_hz)
    runs = []
    for example in examples:
        with about(example):
            signals = spectra.channels_of(example.recording, channels, rate_hz)
            cutting = example.recording.cutting
            own_hz = spectra.rate_of(example.recording, rate_hz)
            rpm = spectra.speed_of(signals, own_hz, cutting, usual)
            runs.append(spectra.measure(signals, own_hz, rpm, cutting, 0.0, WINDOWS_A_RUN))

    orders = spectra.orders_within(rate_hz, max(run.rpm for run in runs))
    best = states_of(examples)[0]
    sound = [run for run, example in zip(runs, examples, strict=True) if example.state == best]
    teeth = _teeth(sound, orders)
    ripple = np.median([np.median(run.ripple, axis=0) for run in runs], axis=0)
    layout = FeatureLayout(
        channels=channels,
        rate_hz=rate_hz,
        # Higher orders hold little of the force, and cross the mains' hum as the speed changes.
        orders=min(orders, max(HIGHEST_OVERTONE * teeth, spectra.LOW_ORDERS)),
        teeth=teeth,
        usual_rpm=usual,
        idle=None,
        least_load=0.0,
        floors=FLOOR_SHARE * ripple + 1e-12,
    )
    idles = [run.idle for run in runs if run.idle is not None]
    if 2 * len(idles) >= len(runs):
        idle = float(np.median(idles))
        lightest = min(
            float(np.quantile(np.abs(run.mean[:, 0]), LIGHTEST_QUANTILE)) for run in runs
        )
        floor = min(idle + LIGHTEST_SHARE * (lightest - idle), MOST_AIR_SHARE * lightest)
        layout = replace(layout, idle=idle, least_load=floor)
    return layout, runs


def _usual_rpm(
    examples: Sequence[Example], channels: Sequence[str], rate_hz: float
) -> tuple[float, float]:
    if given := [rpm for each in examples if (rpm := each.recording.cutting.spindle_speed)]:
        return min(given) / SPEED_MARGIN, max(given) * SPEED_MARGIN
    found = []
    for index in passes.spread(len(examples), SPEED_SAMPLE):
        recording = examples[index].recording
        with suppress(UnjudgedError):
            signals = spectra.channels_of(recording, channels, rate_hz)
            found.append(spectra.speed_of(signals, rate_hz, recording.cutting, None))
    if not found:
        raise InputError("no rotation shows in the signals; give a column 'spindle_speed'")
    anchor = float(np.quantile(found, SPEED_QUANTILE, method="lower"))
    slowest = min(rpm for rpm in found if rpm > anchor / SAME_SPEED_FACTOR)
    return slowest / SPEED_MARGIN, max(
        rpm for rpm in found if rpm < SAME_SPEED_FACTOR * slowest
    ) * SPEED_MARGIN


def _teeth(runs: Sequence[Spectra], orders: int) -> int:
    power = np.array([np.mean(np.abs(run.orders[..., :orders]) ** 2, axis=0) for run in runs])
    shares = power / (power.sum(axis=2, keepdims=True) + 1e-300)
    # Hum that falls on a high order must not pass for that many teeth.
    return int((shares.sum(axis=(0, 1)) / np.arange(1, orders + 1)).argmax()) + 1
