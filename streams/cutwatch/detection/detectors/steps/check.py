"""Compare each drive's latest blocks with what its estimate expected before it had seen them."""

import math

from cutwatch.detection.detectors.detector import (
    CRITICAL,
    LOAD_ABSENT,
    LOAD_FELL,
    LOAD_ROSE,
    THRUST_ROSE,
    WARNING,
    report_drive,
)
from cutwatch.detection.detectors.steps.blocks import (
    LEVEL_SIGMAS,
    LOADED_SHARE,
    close_block,
    gather_block,
    past_block,
    window_at,
)
from cutwatch.detection.detectors.steps.chart import log_drive
from cutwatch.detection.detectors.steps.state import DriveSteps, StepCheck
from cutwatch.detection.kernel.stage import apart, stage
from cutwatch.detection.kernel.state import DIFFERS, LOST_SAMPLES, ChannelState, Shared
from cutwatch.limits.drive_curve import STEP_WINDOWS, USUAL_WINDOW
from cutwatch.limits.drive_limits import LAST_SUSPECT_SIGMAS, SUSPECT_SIGMAS
from cutwatch.model.ticks import DRIVES, SPINDLE

# The force has followed the feed once its least and its most are within this share of each other.
# Below this share of its usual load the tool may only rub.
SETTLED_SHARE, LEAST_SCALE = 0.15, 0.3
# An axis that slows to this share of its velocity may stick.
STOPPING_SHARE = 0.2
# A drive that keeps this share of its load still cuts. One that has lost it may undershoot by this.
CUTTING_SHARE, UNDERSHOOT_SHARE = 0.65, 0.4
# Below this share of the peak, a block is too near the tool's exit to clear a suspicion.
STILL_LOADED_SHARE = 0.5
# A level has been lost once it is under this share of what the cut has shown.
FALLEN_SHARE = 0.3
# A brief rise by this share, over this window, may be a drill that jams before it crumbles.
JAM_SHARE, JAM_WINDOW = 0.6, 1
# A rise must fill so many windows in a row, which a caught chip does not.
RISE_WINDOWS = 3
# A chipped edge raises the spindle's load by less than this share of its rise in thrust.
CHIPPED_SHARE = 0.5
# Wear raises thrust far more than torque. If both are high, this share of their limits will do.
CONFIRMED_SHARE = 0.8
# Two drives' falls together must pass one's limit by this, as noise has more ways to reach it.
JOINT_SIGMAS = 0.4
# A fresh edge may draw this little of its references' load. One that broke early draws far less.
LEAST_ENDING_LEVEL = 0.75
# A broken tool still rubs, and its reading may be rounded up. A sound one shows this much more.
ENDING_SIGMAS = 4.0
# Each test of a rise need only be this share as clear as one of a fall, since all must agree.
RISE_SIGMAS_SHARE = 0.6


@stage
def report_step(
    channel: ChannelState,
    drive: int,
    kind: int,
    severity: int,
    value: float,
    limit: float,
    window_s: float,
) -> int:
    """What too few references may not raise an alarm for still keeps the cut from being ok."""
    if channel.cut.advisory:
        channel.cut.blind |= DIFFERS
        return 0
    return report_drive(channel, drive, kind, severity, value, limit, window_s)


@stage
def is_current(own: DriveSteps, channel: ChannelState) -> bool:
    return own.watched and channel.tick.number - own.last_tick < 2 * own.block_ticks


@stage
def sigmas_needed(check: StepCheck, channel: ChannelState, drive: int, window: int) -> float:
    """A fall need not be so plain if another drive shows it too, as their noise is independent."""
    alone, other = check.drives[drive].sigmas[window], 0.0
    for number in range(DRIVES):
        if number != drive and is_current(check.drives[number], channel):
            other = max(other, check.drives[number].falls[window])
    together = math.sqrt(max((alone + JOINT_SIGMAS) ** 2 - other**2, LEVEL_SIGMAS**2))
    return min(alone, together)


@stage
def still_cuts(own: DriveSteps, channel: ChannelState, window: int) -> bool:
    """Whether this drive plainly has most of its load, so that another's fall is no break."""
    length = STEP_WINDOWS[window]
    if not (is_current(own, channel) and length < own.blocks):
        return False
    load, mean, _, _, deviation = window_at(own, window, 0, length)
    return mean > LOADED_SHARE * own.peak and load - LEVEL_SIGMAS * deviation > CUTTING_SHARE * mean


@stage
def find_fall(check: StepCheck, channel: ChannelState, drive: int, block_s: float) -> int:
    own, suspect = check.drives[drive], False
    for window in range(len(STEP_WINDOWS)):
        length = STEP_WINDOWS[window]
        if length >= own.blocks:
            break
        load, mean, least, _, deviation = window_at(own, window, 0, length)
        # Less than no load on a meter is the error of its tare or its inertia.
        fall, own.falls[window] = least - (max(load, -deviation) if own.metered else load), 0.0
        if mean < LOADED_SHARE * own.peak or fall < own.fall_shares[window] * mean:
            continue
        # No break leaves less than no load: that is the spindle braking.
        if load < -UNDERSHOOT_SHARE * mean - LEVEL_SIGMAS * deviation:
            continue
        if drive != SPINDLE and still_cuts(check.drives[SPINDLE], channel, window):
            continue
        own.falls[window] = fall / deviation
        sigmas = sigmas_needed(check, channel, drive, window)
        if fall > sigmas * deviation:
            limit = least - max(own.fall_shares[window] * mean, sigmas * deviation)
            return report_step(channel, drive, LOAD_FELL, CRITICAL, load, limit, length * block_s)
        own.suspect |= window >= USUAL_WINDOW and fall > SUSPECT_SIGMAS * deviation
        suspect |= fall > LAST_SUSPECT_SIGMAS * deviation
    if suspect or own.block.least > STILL_LOADED_SHARE * own.peak:
        own.lately_suspect = suspect
    return 0


@stage
def least_level(own: DriveSteps) -> float:
    """A forging's stock may make a whole cut light, but not one that has shown more load."""
    return max(own.absent_level, FALLEN_SHARE * min(own.highest_level, 1.0))


@stage
def find_absence(check: StepCheck, channel: ChannelState, drive: int) -> int:
    own = check.drives[drive]
    estimate = past_block(own, 0).estimate
    limit = least_level(own) - LEVEL_SIGMAS * math.sqrt(estimate.level_variance)
    if estimate.level >= limit or own.block.least < LOADED_SHARE * own.peak:
        return 0
    highest = 0.0
    for number in range(DRIVES):
        other = check.drives[number]
        if other.watched:
            seen = past_block(other, 0).estimate
            if seen.level - LEVEL_SIGMAS * math.sqrt(seen.level_variance) > least_level(other):
                return 0
            highest = max(highest, other.highest_level)
    kind = LOAD_FELL if highest > LOADED_SHARE else LOAD_ABSENT
    mean = own.block.mean
    return report_step(channel, drive, kind, CRITICAL, estimate.level * mean, limit * mean, 0.0)


@stage
def lasting_rise(own: DriveSteps, window: int, share: float) -> tuple[float, float]:
    """Of the latest windows, the one nearest to its limit: its load, and that limit."""
    length = STEP_WINDOWS[window]
    least_load, least_limit, own.rise = 0.0, math.inf, 0.0
    if RISE_WINDOWS * length >= own.blocks:
        return least_load, least_limit
    for number in range(RISE_WINDOWS):
        load, mean, _, most, error = window_at(own, window, number * length, RISE_WINDOWS * length)
        if mean < LOADED_SHARE * own.peak:
            return 0.0, math.inf
        limit = most + max(share * mean, RISE_SIGMAS_SHARE * own.sigmas[window] * error)
        if own.metered:
            # Its first blocks may have been half in the air, and left the level too low.
            level = past_block(own, RISE_WINDOWS * length).estimate.level
            limit = max(limit, (1.0 + share / 2) * most / level)
        if number == 0 or load - limit < least_load - least_limit:
            least_load, least_limit = load, limit
        own.rise += (load / mean - 1.0) / RISE_WINDOWS
    return least_load, least_limit


@apart
def find_rise(check: StepCheck, channel: ChannelState, drive: int, block_s: float) -> int:
    own, spindle = check.drives[drive], check.drives[SPINDLE]
    for window in range(len(own.rise_shares)):
        load, limit = lasting_rise(own, window, own.rise_shares[window])
        if load > limit:
            torque_rose = drive == SPINDLE
            if not torque_rose and spindle.watched:
                lasting_rise(spindle, window, 0.0)
                torque_rose = spindle.rise > CHIPPED_SHARE * own.rise
            kind = LOAD_ROSE if torque_rose else THRUST_ROSE
            window_s = RISE_WINDOWS * STEP_WINDOWS[window] * block_s
            return report_step(channel, drive, kind, WARNING, load, limit, window_s)
    return 0


@stage
def has_jammed(own: DriveSteps) -> bool:
    length = STEP_WINDOWS[JAM_WINDOW]
    if 2 * length >= own.blocks:
        return False
    load, mean, _, most, deviation = window_at(own, JAM_WINDOW, 0, 2 * length)
    least_rise = max(JAM_SHARE * mean, own.sigmas[JAM_WINDOW] * deviation)
    return mean > STILL_LOADED_SHARE * own.peak and load - most > least_rise


@stage
def level_limit(own: DriveSteps, share: float) -> float:
    error = math.sqrt(past_block(own, 0).estimate.level_variance)
    return share * own.overload_level + LEVEL_SIGMAS * error


@stage
def find_overload(check: StepCheck, channel: ChannelState, drive: int) -> int:
    own, spindle = check.drives[drive], check.drives[SPINDLE]
    confirmed = drive != SPINDLE and is_current(spindle, channel)
    confirmed &= past_block(spindle, 0).estimate.level > level_limit(spindle, CONFIRMED_SHARE)
    level, mean = past_block(own, 0).estimate.level, own.block.mean
    limit = level_limit(own, CONFIRMED_SHARE if confirmed else 1.0)
    if level <= limit or own.block.least < LOADED_SHARE * own.peak:
        return 0
    return report_step(channel, drive, LOAD_ROSE, WARNING, level * mean, limit * mean, 0.0)


@stage
def note_ending(own: DriveSteps, channel: ChannelState, drive: int) -> None:
    """Hold each of a meter's last readings against the highest level that the cut has shown."""
    reading = channel.readings[drive]
    if own.end_load > 0.0 and channel.cut.path >= own.end_path and reading.usable:
        before = past_block(own, min(own.blocks, 2)).estimate
        load = reading.load - reading.error - before.warmth * reading.friction
        least = (
            own.end_load * max(own.full_level, LEAST_ENDING_LEVEL) * min(channel.place.scale, 1.0)
        )
        error = math.sqrt(own.noise[0] ** 2 + before.warmth_variance * reading.friction**2)
        own.ended |= load > max(least, ENDING_SIGMAS * error)


@apart
def check_drive(own: StepCheck, channel: ChannelState, drive: int) -> int:
    steps, block_s = own.drives[drive], own.drives[drive].block_ticks * channel.tick.seconds
    if found := find_fall(own, channel, drive, block_s) or find_absence(own, channel, drive):
        return found
    steps.suspect |= has_jammed(steps)
    return find_rise(own, channel, drive, block_s) or find_overload(own, channel, drive)


@stage
def step(own: StepCheck, channel: ChannelState, shared: Shared) -> int:
    place, found = channel.place, 0
    if not (channel.cut.open and channel.cut.checking):
        return 0
    settled = place.most_scale - place.least_scale < SETTLED_SHARE * place.scale
    for drive in range(DRIVES):
        steps = own.drives[drive]
        if not steps.watched:
            continue
        if drive != SPINDLE:
            velocity, before = channel.axes[drive - 1].velocity, steps.last_velocity
            steps.restarted |= velocity * before < STOPPING_SHARE * before**2
            channel.cut.blind |= LOST_SAMPLES if channel.readings[drive].lost else 0
        note_ending(steps, channel, drive)
        if not place.comparable:
            continue
        in_air = channel.cut.path < steps.air_path
        if steps.ticks and steps.block.most == 0.0 and not in_air:
            # Air may be brief, so its last ticks are kept apart from the entry.
            close_block(steps, channel, drive)
        if (settled or in_air) and place.scale > LEAST_SCALE:
            gather_block(steps, channel, shared, drive)
        if steps.ticks == steps.block_ticks:
            close_block(steps, channel, drive)
            # A meter has no envelope to tell that a cut differs from too few references.
            if not channel.cut.advisory or (steps.metered and not channel.cut.muted):
                found |= check_drive(own, channel, drive)
        if channel.tick.log_row >= 0:
            log_drive(steps, channel, shared, drive)
    return found
