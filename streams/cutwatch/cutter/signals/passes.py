"""Tell cutting from air, and lay windows of whole revolutions over the cutting."""

from dataclasses import dataclass

import numpy as np

from cutwatch.model.signals import Floats

# Short enough to place a pass's entry and exit.
BLOCK_S = 0.1
# With no speed, a revolution is taken to last this long, which spans one at 240 rpm.
ASSUMED_TURN_S = 0.25
# Averaging into so many parts of a revolution keeps the teeth and drops the switching noise.
PARTS_OF_TURN = 16
# A window lasts so long and so many revolutions, which sets its orders well apart.
WINDOW_S = 1.0
WINDOW_TURNS = 4
# In a short pass it may shrink to this share of that, and to so many revolutions.
SHORTEST_WINDOW_SHARE = 0.25
FEWEST_TURNS = 2
# Fewer blocks cannot show both air and cutting.
FEWEST_BLOCKS = 4
# Quantiles stand for the lowest and highest load, so that a single spike or dip does not.
LOW_QUANTILE, HIGH_QUANTILE = 0.02, 0.9
# Blocks within this share of that range above the lowest load are candidates for air.
AIR_BAND = 0.05
# The lowest load is air if it is below SURELY_AIR of the highest. Up to PERHAPS_AIR it is air if
# the teeth's ripple also falls there, to QUIET_RIPPLE of that at the highest load.
SURELY_AIR = 0.4
PERHAPS_AIR = 0.93
QUIET_RIPPLE = 0.55
# Cutting begins this far from the idle load towards the highest.
CUTTING_SHARE = 0.1
# In a steady window the load spans less than this share of its height above air.
STEADY_SPAN = 0.25
# In a rough process, windows up to this factor above the steadiest are taken, up to this span.
ROUGH_FACTOR, ROUGHEST_SPAN = 1.5, 2 * STEADY_SPAN


@dataclass(frozen=True)
class LoadBlocks:
    """The spindle's load in blocks of whole revolutions; NaN where a value is missing."""

    # Samples a revolution, and revolutions a block.
    turn: float
    turns: int
    level: Floats
    # The load in air, if the recording shows any.
    idle: float | None

    def samples(self, first: int, count: int) -> slice:
        start = int(first * self.turns * self.turn)
        return slice(start, start + int(count * self.turns * self.turn))


def find_blocks(signals: Floats, rate_hz: float, rpm: float | None) -> LoadBlocks:
    """`signals` has a row a channel, the spindle's first."""
    turn = rate_hz * (60 / rpm if rpm else ASSUMED_TURN_S)
    turns = int(np.ceil(BLOCK_S * rate_hz / turn))
    count = int(signals.shape[1] / (turn * turns) + 1e-6)
    if not count:
        return LoadBlocks(turn, turns, np.empty(0), None)
    parts = turns * int(np.clip(turn, 1, PARTS_OF_TURN))
    edges = (np.arange(count * parts + 1) * (turn * turns / parts)).astype(int)
    edges = edges.clip(max=signals.shape[1])
    load = np.where(np.isnan(signals).any(axis=0), np.nan, signals[0])[: edges[-1]]
    smooth = (np.add.reduceat(load, edges[:-1]) / np.diff(edges)).reshape(count, parts)
    level = np.sqrt(np.mean(smooth**2, axis=1))
    return LoadBlocks(turn, turns, level, _idle(level, smooth.std(axis=1)))


def _idle(level: Floats, ripple: Floats) -> float | None:
    known = ~np.isnan(level)
    level, ripple = level[known], ripple[known]
    if len(level) < FEWEST_BLOCKS:
        return None
    low, high = np.quantile(level, LOW_QUANTILE, method="lower"), np.quantile(level, HIGH_QUANTILE)
    air = level <= low + AIR_BAND * (high - low)
    quiet = np.median(ripple[air]) < QUIET_RIPPLE * np.median(ripple[level >= high])
    found = low < (PERHAPS_AIR if quiet else SURELY_AIR) * high
    return float(np.median(level[air])) if found else None


def stretches(blocks: LoadBlocks, least_load: float = 0.0) -> list[tuple[int, int]]:
    """The first block and the length of each pass, without its entry and exit."""
    level = blocks.level
    if blocks.idle is not None:
        high = float(np.nanquantile(level, HIGH_QUANTILE))
        least_load = max(least_load, blocks.idle + CUTTING_SHARE * (high - blocks.idle))
    edges = np.flatnonzero(np.diff(np.concatenate(([0], level > least_load, [0]))))
    found = []
    for first, end in edges.reshape(-1, 2).tolist():
        first, end = first + (first > 0), end - (end < len(level))
        if end > first:
            found.append((first, end - first))
    return found


def find_windows(blocks: LoadBlocks, rate_hz: float, least_load: float, most: int) -> list[slice]:
    """Up to `most` half-overlapping windows of steady cutting, spread over the recording."""
    passes = stretches(blocks, least_load)
    wanted = max(WINDOW_S * rate_hz / blocks.turn, WINDOW_TURNS)
    size = min(round(wanted / blocks.turns), max((count for _, count in passes), default=0))
    if size * blocks.turns < max(FEWEST_TURNS, SHORTEST_WINDOW_SHARE * wanted):
        return []
    starts = np.concatenate(
        [
            first + np.linspace(0, count - size, round(2 * (count - size) / size) + 1).astype(int)
            for first, count in passes
            if count >= size
        ]
    )
    levels = blocks.level[starts[:, None] + np.arange(size)]
    span = np.ptp(levels, axis=1) / (levels.max(axis=1) - (blocks.idle or 0.0))
    steady = starts[span <= max(STEADY_SPAN, min(ROUGH_FACTOR * span.min(), ROUGHEST_SPAN))]
    return [blocks.samples(int(first), size) for first in steady[spread(len(steady), most)]]


def spread(count: int, most: int) -> list[int]:
    """At most `most` of `count` indices, evenly apart."""
    return [round(place) for place in np.linspace(0, count - 1, min(count, most))]
