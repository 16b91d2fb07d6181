"""How much of a recorded load is cutting, and so would go if the tool broke.

The rest is friction and inertia. With no calibration they are not known, so this takes the most
that they could be: the highest `a + b * speed + J * acceleration` that stays under the load, in
the cut and in the air around it. What is left is cutting for certain.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.ndimage import grey_opening, median_filter
from scipy.optimize import linprog

from cutwatch.limits.proof.replayer import Replayed
from cutwatch.model.recording import Recording
from cutwatch.model.signals import Floats

Mask = NDArray[np.bool_]

# Samples are averaged over this long, to take out the ripple of teeth and run-out.
BLOCK_S = 0.064
# A long cut has longer blocks, so that the fit takes the same time.
MOST_BLOCKS = 600
# A load that lasts for fewer blocks may be the drive's overshoot.
FEWEST_BLOCKS = 3
# A load is not modelled for this many blocks around a hard jerk, as the drive rings.
BEFORE_JERK, AFTER_JERK = 1, 3
# As shares of the speed in a second: an acceleration that is none, the least step of it that is a
# jerk, and a step or a slowing that is hard.
STEADY_SHARE = 0.01
JERK_SHARE = 0.03
HARD_SHARE = 0.1
# A smooth ramp, as at a constant cutting speed, grows by less than this share from block to block.
RAMP_SHARE = 0.3
# Around a jerk, the load is taken for at most this many times that on the lighter side.
BRIDGE_FACTOR = 4.0
# Friction far below the cut's speeds says little about it.
SLOWEST_SHARE = 0.5
# Over a cut whose speed rises by less than this factor, inertia cannot be told from cutting.
RISING_SPEED = 1.1
# The spindle has reached its speed limit if this share of its acceleration ends at once.
LIMIT_SHARE = 0.5
# The lowest median of blocks lies about this many standard deviations below the idle load.
DIP_SIGMAS = 1.0
# For white noise: the median size of second differences, in standard deviations.
SECOND_DIFFERENCE = 1.65


@dataclass(frozen=True)
class _Blocks:
    size: int
    seconds: float
    sign: float
    load: Floats
    speed: Floats
    cutting: Mask


def cutting_load(recording: Recording, seen: Replayed, calibrated: bool) -> Floats:
    """For each of the recording's rows, with the sign that its raw load has."""
    rows = np.arange(len(recording.rows))
    if not (blocks := _blocks_of(recording, seen)):
        return np.zeros(len(rows))
    if calibrated:
        isolated = _means(np.interp(rows, seen.rows, seen.ticks["load"]), blocks.size)
        load = median_filter(isolated, FEWEST_BLOCKS, mode="nearest")
    else:
        load, _ = _above_idle(blocks)
    lasting = grey_opening(np.maximum(load, 0.0) * blocks.cutting, FEWEST_BLOCKS, mode="constant")
    centres = (np.arange(len(lasting)) + 0.5) * blocks.size - 0.5
    return np.asarray(blocks.sign * np.interp(rows, centres, lasting))


def inertia_of(recording: Recording, seen: Replayed) -> float:
    """The raw load for 1 rpm/s; 0 unless the spindle speeds up through the cut."""
    if not (blocks := _blocks_of(recording, seen)):
        return 0.0
    speed = blocks.speed[blocks.cutting]
    return _above_idle(blocks)[1] if speed[-1] > RISING_SPEED * speed[0] else 0.0


def _means(values: Floats, size: int) -> Floats:
    whole = values[: len(values) // size * size]
    return np.asarray(whole.reshape(-1, size).mean(axis=1, dtype=float))


def _blocks_of(recording: Recording, seen: Replayed) -> _Blocks | None:
    rows, period_s = recording.rows, recording.cut.context.period_s
    size = max(round(BLOCK_S / period_s), len(rows) // MOST_BLOCKS, 1)
    cutting = np.zeros(len(rows) // size, bool)
    cutting[seen.rows[0] // size : (seen.rows[-1] + 1) // size] = True
    if cutting.sum() < FEWEST_BLOCKS:
        return None
    sign = -1.0 if np.median(recording.load[seen.rows]) < 0 else 1.0
    load, speed = _means(sign * recording.load, size), _means(np.abs(recording.speed), size)
    return _Blocks(size, size * period_s, sign, load, speed, cutting)


def _above_idle(blocks: _Blocks) -> tuple[Floats, float]:
    """Each block's load over the highest idle load that there could be, and its inertia."""
    speed, count = blocks.speed, len(blocks.speed)
    load = median_filter(blocks.load, FEWEST_BLOCKS, mode="nearest")
    acceleration = np.gradient(speed, blocks.seconds)
    acceleration[np.abs(acceleration) < STEADY_SHARE * speed] = 0.0
    step = np.abs(np.diff(acceleration, prepend=acceleration[0]))
    jerk = step - RAMP_SHARE * np.abs(acceleration)
    hard = jerk > HARD_SHARE * speed
    ringing = np.convolve(hard, np.ones(BEFORE_JERK + 1 + AFTER_JERK))[BEFORE_JERK:][:count]
    settled = (ringing == 0) & (jerk <= JERK_SHARE * speed) & (load >= 0.0)
    # The recording's ends cannot show a jerk. Elsewhere, the load falls just before one shows.
    settled[[0, -2, -1]] = False
    settled[:-1] &= jerk[1:] <= JERK_SHARE * speed[1:]
    # While the spindle slows, its inertia hides some friction, and an unsigned load may be braking.
    near = speed >= SLOWEST_SHARE * speed[blocks.cutting].min()
    bounding = near & (acceleration >= 0.0) & (blocks.load >= 0.0)
    # Air is often brief, and close to a jerk. There it bounds friction alone, by its higher block.
    bounding &= settled | np.append(bounding[1:], False)
    ceiling = np.where(settled, load, np.maximum(blocks.load, np.roll(blocks.load, -1)))
    known = np.flatnonzero(settled & blocks.cutting & (acceleration > -HARD_SHARE * speed))
    if not (bounding.any() and len(known)):
        return np.zeros(count), 0.0

    terms = np.column_stack([np.ones(count), speed, np.maximum(acceleration, 0.0) * settled])
    noise = np.median(np.abs(np.diff(blocks.load[blocks.cutting], 2))) / SECOND_DIFFERENCE
    highest = linprog(
        -terms[known].mean(axis=0),
        terms[bounding],
        ceiling[bounding] + DIP_SIGMAS * noise,
        bounds=[(0, None), (0, None), (0, _most_inertia(known, load[known], terms[known, 2]))],
    )
    if not highest.success:
        return np.zeros(count), 0.0
    rest = (load - terms @ highest.x)[known]
    # Across a stretch that is not modelled, the load runs on, unless one side is nearly air.
    after = np.minimum(np.searchsorted(known, np.arange(count)), len(known) - 1)
    before = np.maximum(np.searchsorted(known, np.arange(count), "right") - 1, 0)
    most = BRIDGE_FACTOR * np.minimum(rest[before], rest[after])
    return np.minimum(np.interp(np.arange(count), known, rest), most), float(highest.x[2])


def _most_inertia(known: NDArray[np.intp], load: Floats, acceleration: Floats) -> float | None:
    """Where the spindle reaches its speed limit, the load falls by all of its inertia at once."""
    fall = -np.diff(acceleration, append=acceleration[-1])
    at = int(fall.argmax())
    if fall[at] <= LIMIT_SHARE * acceleration.max():
        return None
    # Near the axis the cutting load falls too, while the drive rings.
    later = min(at + 1 + FEWEST_BLOCKS, len(load) - 1)
    fading = max(load[at + 1] - load[later], 0.0) / max(known[later] - known[at + 1], 1)
    step = load[at] - load[at + 1] - fading * (known[at + 1] - known[at])
    return float(step / fall[at]) if step > 0.0 else None
