"""Tell a channel's kernel state of its stream, its spindle, its program and its limits."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from cutwatch.detection import timed_cuts
from cutwatch.detection.detectors.envelope.state import EnvelopeCheck
from cutwatch.detection.detectors.places import PlaceCheck
from cutwatch.detection.detectors.steps.state import StepCheck
from cutwatch.detection.fast_cuts import bounds_of
from cutwatch.detection.kernel.meters import MOST_WARMTH_ERROR
from cutwatch.detection.kernel.state import ChannelState
from cutwatch.detection.kernel.structs import clear
from cutwatch.detection.kernel.tare import TARE_SIGMAS
from cutwatch.limits.axis_calibration import axis_at_tick
from cutwatch.limits.calibration import at_tick, friction_at
from cutwatch.limits.drive_curve import block_ticks
from cutwatch.limits.envelope import Envelope
from cutwatch.limits.meters import kept_share, look_back
from cutwatch.limits.production.air import SPINDLE_LEAVING_S
from cutwatch.model.context import Context
from cutwatch.model.cut import Air, Signature
from cutwatch.model.frames import NO_COLUMN, stream_number
from cutwatch.model.machine import Calibration, Machine, Meter
from cutwatch.model.program import Feature
from cutwatch.model.roles import SIGNALS, quantity_of
from cutwatch.model.ticks import (
    COARSE_TICK_S,
    SPINDLE,
    TICK_S,
    samples_per_tick,
    tick_length,
    window_ticks,
)

# The feed is measured over at least this long, as one tick's step is mostly jitter.
FEED_LOOK_S = 2 * TICK_S
# An uncalibrated tare holds only within this share of the speed at which it was taken.
TARE_SPEED_SHARE = 0.1
# A cut with less load than this many times the noise does not show where its air ends.
LIGHT_SIGMAS = 4.0
# Two calibrations do not give the same friction to this share.
SAME_TARE = 1e-4
# How far an idle load that was not measured for this cut may be off.
ASSUMED_AIR_UNCERTAINTY = 0.5
# Cold raises friction more at one speed than at another, by this share of the rise.
COLD_SHAPE_ERROR = 0.15
# Nothing is assumed of a cut's level, so that a missing tool's is not drawn towards 1.
LEVEL_ERROR = 1.5
# Most of what is wrong in a metered axis's warmth repeats, so its references hold it too.
REPEATING_SHARE = 0.5
# Other tools and another workpiece change the mass that an axis moves by up to this share. At
# another tick than its calibration's, a step of the inertia force may be wholly mistimed.
MASS_UNCERTAINTY, OTHER_TICK_UNCERTAINTY = 0.2, 1.0
# With no calibration, a step of inertia and the load's own step may lie this many ticks apart.
RAW_JERK_SHARE = 1.5


def open_stream(channel: ChannelState, context: Context) -> None:
    """The state must be cleared. `attach_spindle` follows."""
    source, tick = channel.input, channel.tick
    source.open, source.stream, source.by_path = (
        True,
        stream_number(context.stream),
        context.by_path,
    )
    source.by_place = context.by_place
    source.starts_at_cut = context.recorded and context.event == "open"
    source.has_axis_loads = any(context.axis_load_roles)
    source.sequence = tick.gathering = -1
    channel.roles[: len(context.signals)] = [SIGNALS.index(role) for role in context.signals]
    tick.samples, tick.seconds = samples_per_tick(context.period_s), tick_length(context.period_s)
    tick.window_ticks[:] = window_ticks(tick.seconds)
    channel.motion.lag = max(1, round(FEED_LOOK_S / tick.seconds))


def attach_spindle(channel: ChannelState, context: Context) -> None:
    """Read the context's spindle from now on, with nothing left of the last. `calibrate` follows.

    One that is not recorded is taken to stand, so that no cut on it is judged.
    """
    signals, roles = context.signals, context.watched_roles
    columns = [signals.index(role) if role in signals else NO_COLUMN for role in roles]
    if not context.spindle_is_recorded:
        columns[-2:] = NO_COLUMN, NO_COLUMN
    channel.input.columns[:] = columns
    clear(channel.spindle)
    spindle, quantity = channel.spindle, quantity_of(context.load_role)
    spindle.number = context.spindle
    spindle.signed, spindle.in_percent = quantity == "torque", quantity == "load"
    if not context.by_path:
        timed_cuts.attach(channel, context)
    # The speeds in its history are another spindle's.
    channel.tick.age = -1


def calibrate(channel: ChannelState, calibration: Calibration | None) -> None:
    """Isolate with this calibration from now on. The tare starts again."""
    spindle = channel.spindle
    spindle.calibrated, spindle.metered, spindle.jerk_share = False, False, RAW_JERK_SHARE
    spindle.tare.ticks = spindle.tare.variance = spindle.idle_noise = 0.0
    channel.timed.idle.known = channel.timed.burst.on = False
    if calibration is None or channel.input.by_place:
        return
    known = at_tick(calibration, channel.tick.seconds)
    least = min(known.knot_rpm, *known.friction_forward, *known.friction_reverse)
    _require_positive(least, "a calibration's least friction or step of speed")
    require_finite(known)
    spindle.friction_forward[:] = known.friction_forward
    spindle.friction_reverse[:] = known.friction_reverse
    for own, taps in (
        (spindle.load_taps, known.load_taps),
        (spindle.inertia_taps, known.inertia_taps),
    ):
        own[:] = [*taps, *[0.0] * (len(own) - len(taps))]
    spindle.polarity, spindle.knot_rpm = known.polarity, known.knot_rpm
    spindle.jerk_share, spindle.jerk_noise = known.jerk_share, known.jerk_noise
    spindle.idle_noise, spindle.total_inertia = known.noise[0], known.inertia
    spindle.calibrated, spindle.metered = True, known.meter is not None
    _attach_meter(channel, SPINDLE, known.meter)


def calibrate_axes(channel: ChannelState, machine: Machine, context: Context) -> None:
    """Isolate the channel's feed axes with the machine's calibrations from now on."""
    for axis, fitted in enumerate(machine.axes_of(context)):
        drive = channel.axes[axis]
        clear(drive)
        clear(channel.readings[1 + axis])
        if fitted is None or channel.input.by_place:
            continue
        known = axis_at_tick(fitted, channel.tick.seconds)
        drive.inertia_uncertainty = MASS_UNCERTAINTY if known is fitted else OTHER_TICK_UNCERTAINTY
        drive.column, drive.polarity = context.signals.index(known.load_role), known.polarity
        drive.weight, drive.dry_friction = known.weight, known.dry_friction
        drive.crawl_friction, drive.viscous_friction = known.crawl_friction, known.viscous_friction
        drive.viscous_bias, drive.mass_taps[:] = known.viscous_bias, known.mass_taps
        drive.noise, drive.rapid_error, drive.calibrated = known.noise, known.rapid_error, True
        drive.metered = known.meter is not None
        _attach_meter(channel, 1 + axis, known.meter)


def _attach_meter(channel: ChannelState, drive: int, meter: Meter | None) -> None:
    if meter is None:
        return
    own, tick_s = channel.meters[drive], channel.tick.seconds
    clear(own)
    own.ticks, own.kept = look_back(meter.lag_s, tick_s), kept_share(meter.lag_s, tick_s)
    own.unsigned, own.base_rpm = meter.unsigned, meter.base_rpm or math.inf
    own.warmth_variance = MOST_WARMTH_ERROR**2


def expect_cuts(channel: ChannelState, cuts: Iterable[Feature | Signature]) -> None:
    """Take no move for a rapid one that is like one of these cuts, such as a coarse thread."""
    for own, bounds in zip(channel.fast_cuts, bounds_of(tuple(cuts)).T.tolist(), strict=True):
        own.highest_feed, own.lowest_rpm, own.highest_rpm = bounds


def pin(channel: ChannelState, slot: Any, envelope: Envelope, recent_level: float | None) -> None:
    """Hold the open cut to this envelope, whose table has been loaded. `slot` holds `channel`."""
    cut, place, tare = channel.cut, channel.place, channel.spindle.tare
    _require_positive(envelope.step * len(envelope.table), "an envelope's length")
    place.step, place.tolerance = envelope.step, envelope.tolerance
    # With a coarse tick, the force has followed the feed by the time that a cut opens.
    place.least_scale = float(channel.tick.seconds > COARSE_TICK_S and channel.spindle.metered)
    place.most_scale, place.crawl_mm = 1.0, 0.0
    _pin_envelope(slot.envelope, envelope, recent_level)
    _pin_steps(slot.steps, channel, envelope)
    axes_alone = envelope.spindle_blind and channel.input.has_axis_loads
    cut.axes_suffice = envelope.axes_suffice or axes_alone
    cut.has_limits = cut.checking = True
    cut.air_path = envelope.air_path
    cut.muted |= envelope.alarms == "none"
    cut.advisory = cut.muted or envelope.alarms != "limits"
    if not channel.input.by_path:
        timed_cuts.pin(slot, envelope, recent_level)
    if channel.input.by_place:
        check: PlaceCheck = slot.places
        check.air, check.peak = envelope.air_load or 0.0, envelope.peak
        check.widening = envelope.level_share
        return
    # A stream that was joined in mid-move may have taken its tare under load.
    if channel.motion.joined and not envelope.air_path:
        tare.ticks = 0.0
    if channel.spindle.calibrated:
        if envelope.peak < LIGHT_SIGMAS * channel.spindle.idle_noise:
            cut.air_path = 0.0
        return
    cut.inertia, cut.usual_air = envelope.inertia, envelope.air_load or 0.0
    cut.untared = envelope.air_load is None
    if envelope.air_load is not None and air_of(channel) is None:
        usual = Air(ticks=1.0, load=envelope.air_load, speed_rpm=channel.tick.speed, noise=0.0)
        assume_air(channel, usual, None)
        tare.uncertainty = ASSUMED_AIR_UNCERTAINTY * envelope.air_load


def _pin_envelope(check: EnvelopeCheck, envelope: Envelope, recent_level: float | None) -> None:
    pinned, allowance = check.pinned, envelope.allowance.sliding(recent_level)
    pinned.entry_path, pinned.ramp = envelope.entry_path, envelope.ramp
    pinned.fade_path, pinned.fade_noise = envelope.fade_path, envelope.fade_noise
    pinned.peak, pinned.floor = envelope.peak, envelope.floor
    pinned.level_share, pinned.local_share = envelope.level_share, envelope.local_share
    pinned.ok_level_share, pinned.ok_squares = envelope.ok_level_share, envelope.ok_squares
    pinned.steps_only = envelope.steps_only
    pinned.rises[:], pinned.falls[:] = allowance.rises, allowance.falls
    pinned.level_rise, pinned.level_fall = allowance.level_rise, allowance.level_fall
    clear(check.fade)


def _pin_steps(check: StepCheck, channel: ChannelState, envelope: Envelope) -> None:
    for limits in envelope.drives:
        own = check.drives[limits.drive]
        clear(own)
        own.watched, own.peak, own.sigmas[:] = True, limits.peak, limits.sigmas
        own.noise[:], own.fall_shares[:] = limits.noise, limits.fall_shares
        own.rise_shares[:], own.absent_level = limits.rise_shares, limits.absent_level
        own.overload_level = limits.overload_level
        own.metered = limits.metered
        own.end_path, own.end_load = limits.end_path, limits.end_load
        own.block_ticks = block_ticks(channel.tick.seconds, metered=limits.metered)
        own.air_path, own.last_feed_share, own.variance = limits.air_path, 1.0, limits.variance
        estimate, warmth, error = own.past[0].estimate, limits.warmth, limits.warmth_error
        spindle = channel.spindle
        if limits.drive == SPINDLE:
            warmth += spindle.tare.factor - 1.0 if spindle.tare.ticks else 0.0
            tare_error = (spindle.uncertainty - spindle.transient) / spindle.friction / TARE_SIGMAS
            error = math.hypot(error, tare_error, COLD_SHAPE_ERROR * warmth)
        elif channel.axes[limits.drive - 1].metered:
            error = REPEATING_SHARE * math.sqrt(channel.meters[limits.drive].warmth_variance)
        estimate.warmth, estimate.warmth_variance = warmth, error**2
        estimate.level, estimate.level_variance = 1.0, LEVEL_ERROR**2
        own.least_level_variance = estimate.level_variance


def air_of(channel: ChannelState) -> Air | None:
    """The tare that holds at the present speed, if any does."""
    spindle, speed = channel.spindle, channel.tick.speed
    tare, calibrated = spindle.tare, spindle.calibrated
    moved = abs(tare.speed - speed) > TARE_SPEED_SHARE * abs(speed)
    if not tare.ticks or (moved and not calibrated):
        return None
    # The air may span many speeds. Its tare can be had again only from a load at one.
    at_this_speed = calibrated and spindle.friction > 0.0
    meters = channel.meters[1:] if any(axis.metered for axis in channel.axes) else []
    return Air(
        ticks=tare.ticks,
        load=tare.factor * spindle.friction if at_this_speed else tare.load,
        speed_rpm=speed if at_this_speed else tare.speed,
        noise=math.sqrt(tare.variance),
        friction_ratio=tare.factor if calibrated else None,
        axis_warmths=tuple(meter.warmth for meter in meters),
        axis_errors=tuple(math.sqrt(meter.warmth_variance) for meter in meters),
    )


def assume_air(channel: ChannelState, air: Air, calibration: Calibration | None) -> None:
    """Use a tare that was measured at another time."""
    tare = channel.spindle.tare
    friction = float(friction_at(calibration, np.array(air.speed_rpm))) if calibration else 1.0
    tare.ticks, tare.load, tare.speed = air.ticks, air.load, air.speed_rpm
    tare.friction, tare.variance, tare.factor = friction, air.noise**2, air.load / friction
    noise = max(air.noise, channel.spindle.idle_noise)
    tare.uncertainty = TARE_SIGMAS * noise / math.sqrt(air.ticks) / friction
    tare.transient = tare.drift = 0.0


def assume_axis_warmths(channel: ChannelState, air: Air) -> None:
    known = zip(channel.meters[1:], air.axis_warmths, air.axis_errors, strict=False)
    for meter, warmth, error in known:
        meter.warmth, meter.warmth_variance = warmth, error**2


def require_finite(record: Calibration | Envelope, *unbounded: str) -> None:
    """No load lies within limits that are NaN, so such a record would raise false alarms."""
    for name, value in vars(record).items():
        numeric = isinstance(value, float | tuple | np.ndarray) and name not in unbounded
        if numeric and not np.isfinite(value).all():
            raise ValueError(f"{type(record).__name__}.{name} is not finite")


def leave_cut(channel: ChannelState) -> None:
    """A lead-in may begin as the cut before it ends, so its first moments are not taken for air."""
    if channel.spindle.calibrated:
        channel.spindle.tare.holdoff = math.ceil(SPINDLE_LEAVING_S / channel.tick.seconds)


def is_tared_with(air: Air, calibration: Calibration) -> bool:
    """Whether the air was measured with this calibration, and not before it."""
    friction = float(friction_at(calibration, np.array(air.speed_rpm)))
    return math.isclose((air.friction_ratio or 0.0) * friction, air.load, rel_tol=SAME_TARE)


def _require_positive(value: float, what: str) -> None:
    """The kernel makes an index of it, and checks no bounds."""
    if not 0.0 < value < math.inf:
        raise ValueError(f"{what} is {value}")
