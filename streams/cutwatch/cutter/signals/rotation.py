"""Find a spindle's speed from the lines that its rotation leaves in the currents."""

import numpy as np

from cutwatch.cutter.recording import UnjudgedError
from cutwatch.model.signals import Floats

# Resolves a quarter of a hertz, which is 15 rpm.
SEGMENT_S = 4.0
# Bounds the work for a long recording.
MOST_SEGMENTS = 16
# Zero padding, which places a line between the spectrum's own steps.
PADDING = 4
# Below this, the load's slow drift hides any line.
SLOWEST_RPM = 90.0
# The strongest line is taken for the tooth frequency of a cutter with up to so many teeth.
MOST_TEETH = 8
# A line counts for a speed if its power is this far above its surroundings, and against if not.
LINE_RATIO = 8.0
# So many of the strongest lines are tried as the tooth frequency, down to this share of the first.
LINES = 3
WEAKEST_LINE = 0.02
# An order is looked for within so many steps of the spectrum, as the speed is not yet exact.
ORDER_REACH = 2
# In a speed's merit: the weight of the line power that its orders explain, and the most that the
# clarity of one order adds, so that a single strong line cannot stand in for a family.
EXPLAINED_WEIGHT, MOST_CLARITY = 8.0, 3.0
# The noise floor is a low quantile of each stretch of so many line widths. The factor brings that
# quantile up towards the noise's typical power.
FLOOR_WIDTHS, FLOOR_QUANTILE, FLOOR_FACTOR = 16, 0.25, 2.5


def estimate_rpm(signals: Floats, rate_hz: float, usual: tuple[float, float] | None) -> float:
    """The speed whose orders best explain the spectrum of `signals`, a row a channel.

    A cutter without run-out looks like one tooth that turns several times as fast, so a speed
    within `usual` is preferred.
    """
    power, step_hz, resolution = _spectrum(signals, rate_hz)
    above = power / _surroundings(power, resolution)
    clarity = np.log(np.maximum(above.max(axis=0), 1.0) / LINE_RATIO)
    lowest = max(SLOWEST_RPM / 60 / step_hz, 2.0 * resolution)

    # Each channel's lines as shares of its own, so that units do not matter.
    lines = np.where(above > LINE_RATIO, power, 0.0)
    lines[:, : int(lowest)] = 0.0
    shares = lines / np.maximum(lines.sum(axis=1, keepdims=True), 1e-300)
    strength = (shares * np.log(np.maximum(above.max(axis=1, keepdims=True), 1.0))).sum(axis=0)
    candidates: list[float] = []
    left = strength.copy()
    for _ in range(LINES):
        peak = int(left.argmax())
        if left[peak] <= WEAKEST_LINE * strength.max():
            break
        left[max(peak - 2 * resolution, 0) : peak + 2 * resolution + 1] = 0.0
        candidates += [peak / teeth for teeth in range(1, MOST_TEETH + 1) if peak / teeth >= lowest]
    if usual:
        low, high = (rpm / 60 / step_hz for rpm in usual)
        candidates = [each for each in candidates if low <= each <= high] or candidates
    if not candidates:
        raise UnjudgedError("no rotation shows in the signal")

    def merit(spacing: float) -> float:
        orders = np.rint(spacing * np.arange(1, 2 * MOST_TEETH + 1)).astype(int)
        orders = orders[orders < len(clarity) - ORDER_REACH]
        near = orders[:, None] + np.arange(-ORDER_REACH, ORDER_REACH + 1)
        explained = strength[near].max(axis=1).sum() / strength.max()
        # Mains hum and switching are lines too, but they bring no family of low orders.
        family = clarity[near].max(axis=1).clip(max=MOST_CLARITY)[:MOST_TEETH]
        return float(EXPLAINED_WEIGHT * explained + family.sum())

    best = max(candidates, key=merit)
    if not usual:
        best = _fundamental(best, clarity, lowest)
    return 60 * step_hz * best


def _fundamental(spacing: float, clarity: Floats, lowest: float) -> float:
    """A tooth frequency's own fundamental, if run-out has left lines between its orders."""
    for teeth in range(2, MOST_TEETH + 1):
        between = [k for k in range(1, 2 * teeth) if k != teeth]
        places = np.rint(np.array(between) * spacing / teeth).astype(int)
        if places[0] >= lowest and np.all(clarity.take(places, mode="clip") > 0):
            return spacing / teeth
    return spacing


def _spectrum(signals: Floats, rate_hz: float) -> tuple[Floats, float, int]:
    """The typical segment's power, the step in Hz, and the steps that a line is wide."""
    length = min(signals.shape[1], int(SEGMENT_S * rate_hz))
    count = min(2 * signals.shape[1] // length - 1, MOST_SEGMENTS)
    starts = np.linspace(0, signals.shape[1] - length, count).astype(int)
    segments = np.stack([signals[:, start : start + length] for start in starts])
    segments = np.nan_to_num(segments - np.nanmean(signals, axis=1, keepdims=True))
    segments -= segments.mean(axis=2, keepdims=True)
    size = PADDING << (length - 1).bit_length()
    power = np.abs(np.fft.rfft(segments * np.hanning(length), size)) ** 2
    # The median leaves out the segments in which the cutter enters or leaves the work.
    return np.median(power, axis=0) + 1e-300, rate_hz / size, round(size / length)


def _surroundings(power: Floats, resolution: int) -> Floats:
    """The level between the lines: a low quantile of each stretch of the spectrum."""
    width = min(FLOOR_WIDTHS * resolution, power.shape[1])
    count = power.shape[1] // width
    stretches = power[:, : count * width].reshape(len(power), count, width)
    levels = np.log(FLOOR_FACTOR * np.quantile(stretches, FLOOR_QUANTILE, axis=2))
    centres, places = (np.arange(count) + 0.5) * width, np.arange(power.shape[1])
    return np.exp([np.interp(places, centres, level) for level in levels])
