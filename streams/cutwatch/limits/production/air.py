"""Find the samples around archived cuts at which no tool is in the material."""

import math
from collections.abc import Sequence

import numpy as np

from cutwatch.limits.series import Mask, robust_sigma
from cutwatch.model.cut import Cut
from cutwatch.model.recording import Recording
from cutwatch.model.roles import AXES, channel_role, channels_in
from cutwatch.model.signals import Floats

# A lead-in may begin as the cut before it ends. That cut's load stays for so long in the spindle,
# where it fades over a revolution, and in an axis that moves off.
SPINDLE_LEAVING_S, AXIS_LEAVING_S = 0.15, 0.06
# A move is no cut's if it is faster than this, and than this many times the cut's feed.
TRAVERSE_MM_S, TRAVERSE_FEEDS = 15.0, 2.0
# Programs end a rapid move at least this far from the material.
CLEARANCE_MM = 0.45
# The air goes on to where the load plainly steps, if it does within this distance. The level before
# is taken once the drive has settled, over the second time. The first departure from it, by the
# first number of deviations of the noise, must grow to the second within the third time.
LONGEST_RUN_IN_MM = 6.0
SETTLING_S, LEVEL_S, STEP_S = 0.15, 0.05, 0.3
DEPARTURE_SIGMAS, STEP_SIGMAS = 2.5, 6.0
# Speeds are measured over this long, and a tool that is slower than this stands.
LOOK_S, STANDING_MM_S = 0.024, 0.3


def spindle_air(recording: Recording, cuts: Sequence[Cut]) -> Mask:
    """`cuts` are the machine's, which tell what its other channels were working on."""
    cut, sequence = recording.cut, recording.rows["sequence"]
    air = _approach(recording, recording.load, SPINDLE_LEAVING_S)
    for channel in set(channels_in(cut.context.signals)) - {cut.context.channel}:
        busy = _may_cut(recording, channel)
        for other in cuts:
            elsewhere = other.context.spindle != cut.context.spindle
            if (other.context.stream, other.context.channel) == (cut.context.stream, channel):
                during = (sequence >= other.start_sequence) & (sequence <= other.end_sequence)
                busy[during] = not elsewhere
        leaving = round(SPINDLE_LEAVING_S / cut.context.period_s)
        air &= np.convolve(busy, np.ones(leaving + 1))[: len(busy)] == 0
    return air


def axis_air(recording: Recording, load_role: str) -> Mask:
    return _approach(recording, recording.rows[load_role], AXIS_LEAVING_S)


def _approach(recording: Recording, load: Floats, leaving_s: float) -> Mask:
    """The lead-in and, after a rapid move, the cut's run-in. One from a corner has none."""
    cut, sequence = recording.cut, recording.rows["sequence"]
    air = sequence < cut.start_sequence
    if (start := int(air.sum())) < len(air) and _traverses(recording)[:start].any():
        position = _position(recording, cut.context.channel)
        fed = np.linalg.norm(position[start:] - position[start], axis=1)
        clear, run_in = np.maximum.accumulate(fed).searchsorted((CLEARANCE_MM, LONGEST_RUN_IN_MM))
        # The step as the cut ends is no contact.
        ending = int(sequence.searchsorted(cut.end_sequence - SETTLING_S / cut.context.period_s))
        contact = _before_contact(load[start : min(start + run_in, ending)], cut.context.period_s)
        air[start : start + max(clear, contact)] = True
    return np.asarray(air & (sequence > sequence[0] + leaving_s / cut.context.period_s))


def _before_contact(load: Floats, period_s: float) -> int:
    """How many of a cut's first samples lie before a plain step of its load; 0 if it has none."""
    settled, level, step = (math.ceil(each / period_s) for each in (SETTLING_S, LEVEL_S, STEP_S))
    if len(load) <= settled + 2 * level:
        return 0
    noise = robust_sigma(np.diff(load[settled:])) / 2**0.5
    means = np.convolve(load[settled:], np.full(level, 1 / level), "valid")
    away = np.abs(means - means[0]) / noise
    departure = int(np.argmax(away > DEPARTURE_SIGMAS))
    steps = departure > level and away[departure : departure + step].max() > STEP_SIGMAS
    return settled + departure - level if steps else 0


def _traverses(recording: Recording) -> Mask:
    cut = recording.cut
    feed_mm_s = cut.length / max(cut.end_s - cut.start_s, cut.context.period_s)
    return _speed(recording, cut.context.channel) > max(TRAVERSE_MM_S, TRAVERSE_FEEDS * feed_mm_s)


def _may_cut(recording: Recording, channel: int) -> Mask:
    """Its cuts may not all be archived, so any feed motion counts, or else its cut signal."""
    rows, signal = recording.rows, channel_role(channel, "cut_signal")
    if signal in (rows.dtype.names or ()):
        return np.asarray(rows[signal] != 0)
    speed = _speed(recording, channel)
    return (speed > STANDING_MM_S) & (speed < TRAVERSE_MM_S)


def _position(recording: Recording, channel: int) -> Floats:
    rows, roles = recording.rows, [channel_role(channel, axis) for axis in AXES]
    recorded = [rows[role] for role in roles if role in (rows.dtype.names or ())]
    return np.column_stack([np.zeros(len(rows)), *recorded])


def _speed(recording: Recording, channel: int) -> Floats:
    """In mm/s."""
    period_s, position = recording.cut.context.period_s, _position(recording, channel)
    look = max(1, round(LOOK_S / period_s))
    before = position[np.maximum(np.arange(len(position)) - look, 0)]
    return np.asarray(np.linalg.norm(position - before, axis=1) / (look * period_s))
