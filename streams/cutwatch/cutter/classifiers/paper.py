"""The classifier of Mota-Valtierra et al., "ANN Based Tool Condition Monitoring System for CNC
Milling Machines": a band-pass filter, a wavelet compression, and a perceptron or a map.

docs/cutter.md lists what was chosen where the paper is silent.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

import numpy as np
import pywt
from pydantic import Field

from cutwatch.cutter.classifiers.arrays import Array
from cutwatch.cutter.classifiers.learners import Network, SelfOrganisingMap
from cutwatch.cutter.evidence import Evidence
from cutwatch.cutter.recording import Currents, Cutting, NoCuttingError
from cutwatch.cutter.signals import passes, spectra
from cutwatch.model.signals import Floats

# These are the paper's, but for the Kaiser window's beta, which it does not give.
FILTER_ORDER = 30
KAISER_BETA = 3.4
POINTS = 1024
LEVELS = 5
WAVELET = "db5"
# Periodic extension is the one that halves the length exactly: 1,024 points to 32.
MODE = "periodization"
# As shares of the sample rate: 1 Hz and 98 Hz at 6,250 Hz. The 32 points hold no more.
PASS_BAND = (1 / 6250, 1 / 2 ** (LEVELS + 1))
# Bounds the work for a long recording.
MOST_WINDOWS = 256
# Not in the paper: a window whose points lie so many spreads from those of training is not judged.
FOREIGN_SPREADS = 5.0


def filter_taps() -> Floats:
    """The ideal band-pass response under a Kaiser window, with a gain of 1 in mid-band."""
    places = np.arange(FILTER_ORDER + 1) - FILTER_ORDER / 2
    low, high = (2 * edge * np.sinc(2 * edge * places) for edge in PASS_BAND)
    taps = (high - low) * np.kaiser(FILTER_ORDER + 1, KAISER_BETA)
    scaled: Floats = taps / (taps @ np.cos(np.pi * sum(PASS_BAND) * places))
    return scaled


def transform(windows: Floats) -> list[Floats]:
    """The 32 points of each window, and then its details from the coarsest to the finest."""
    coefficients: list[Floats] = pywt.wavedec(windows, WAVELET, MODE, LEVELS)
    return coefficients


def inverse(coefficients: list[Floats]) -> Floats:
    windows: Floats = pywt.waverec(coefficients, WAVELET, MODE)
    return windows


def compressed(recording: Currents, channel: str, rate_hz: float, most: int) -> Floats:
    """The 32 points of up to `most` windows of cutting."""
    signals = spectra.channels_of(recording, [channel], rate_hz)
    blocks = passes.find_blocks(signals, rate_hz, recording.cutting.spindle_speed)
    cuts = [blocks.samples(*each) for each in passes.stretches(blocks)]
    starts = [
        start
        for cut in cuts or [slice(0, signals.shape[1])]
        for start in range(cut.start, min(cut.stop, signals.shape[1]) - POINTS + 1, POINTS)
    ]
    padded, taps = np.pad(signals[0], FILTER_ORDER // 2, "reflect"), filter_taps()
    windows = [
        np.convolve(padded[starts[index] :][: POINTS + FILTER_ORDER], taps, "valid")
        for index in passes.spread(len(starts), most)
    ]
    if not (whole := [window for window in windows if not np.isnan(window).any()]):
        raise NoCuttingError(f"there are no {POINTS:,} points of cutting in a row")
    return transform(np.array(whole))[0]


def inputs_of(points: Floats, cutting: Cutting) -> Floats:
    """With speed, feed and depth beside each window's points; NaN for one that is not known."""
    data = [value or np.nan for value in (cutting.spindle_speed, cutting.feed, cutting.depth)]
    return np.hstack([points, np.tile(data, (len(points), 1))])


@dataclass(frozen=True, kw_only=True)
class PaperModel:
    method: Literal["paper"] = "paper"
    states: tuple[str, ...]
    network: str
    channel: str
    rate_hz: float
    centre: Array
    scale: Array
    learner: Annotated[Network | SelfOrganisingMap, Field(discriminator="kind")]

    def evidence(self, recording: Currents) -> Evidence:
        """Raises UnjudgedError for a recording that cannot be measured."""
        points = compressed(recording, self.channel, self.rate_hz, MOST_WINDOWS)
        inputs = np.nan_to_num((inputs_of(points, recording.cutting) - self.centre) / self.scale)
        probabilities = self.learner.probabilities(inputs)
        probabilities[np.abs(inputs[:, : points.shape[1]]).mean(axis=1) > FOREIGN_SPREADS] = 0.0
        return Evidence(probabilities, rpm=recording.cutting.spindle_speed)
