"""The low-pass filtered feed, by which the paper finds its segments."""

from functools import lru_cache

import numpy as np
from scipy.signal import firwin, freqz, kaiserord

from cutwatch.lab.paper.equations import feed_speed
from cutwatch.model.roles import AXES
from cutwatch.model.signals import Floats, Trace

PASSBAND_HZ = 10.0
TRANSITION_HZ = 8.0
ATTENUATION_DB = 60.0
# Kaiser's estimate can fall short by a decibel or so. More is asked for, in these steps, until the
# response at this many frequencies is low enough.
STEP_DB, FREQUENCIES = 0.25, 8192


@lru_cache(maxsize=64)
def low_pass_taps(period_s: float) -> Floats:
    """The shortest Kaiser-window FIR that reaches the attenuation, from Kaiser's estimate up."""
    nyquist_hz, stopband_hz = 0.5 / period_s, PASSBAND_HZ + TRANSITION_HZ
    if nyquist_hz <= stopband_hz:
        # Samples this far apart hold nothing of the stopband.
        return np.ones(1)
    cutoff = (PASSBAND_HZ + TRANSITION_HZ / 2) / nyquist_hz
    asked_db = ATTENUATION_DB
    while True:
        count, beta = kaiserord(asked_db, TRANSITION_HZ / nyquist_hz)
        # An odd count delays by a whole number of samples.
        taps: Floats = firwin(count | 1, cutoff, window=("kaiser", beta))
        hz, response = freqz(taps, worN=FREQUENCIES, fs=1 / period_s)
        if np.abs(response[hz >= stopband_hz]).max(initial=0.0) <= 10 ** (-ATTENUATION_DB / 20):
            return taps
        asked_db += STEP_DB


def filter_delay(period_s: float) -> int:
    """How many later samples the filtered feed at a sample depends on."""
    return len(low_pass_taps(period_s)) // 2


def filtered_feed(trace: Trace) -> Floats:
    """In mm/min, with the delay taken out. The feed is bridged where positions are missing."""
    positions = np.array([trace.signals[axis] for axis in AXES if axis in trace.signals])
    feed = feed_speed(60.0 * rate_of_change(positions, trace))
    known = np.flatnonzero(np.isfinite(feed))
    if not len(known):
        return np.zeros(len(trace))
    delay = filter_delay(trace.period_s)
    padded = np.interp(np.arange(-delay, len(trace) + delay), known, feed[known])
    return np.convolve(padded, low_pass_taps(trace.period_s), "valid")


def rate_of_change(values: Floats, trace: Trace) -> Floats:
    """Per second, from the sample before, so that no later one is needed. The first is 0."""
    seconds = np.diff(trace.sequence, prepend=trace.sequence[0] - 1) * trace.period_s
    rate: Floats = np.diff(values, prepend=values[..., :1]) / seconds
    return rate
