"""Judge a slow source: hold each sample against what the references read at the same place.

A sample with no load may be a broken tool, or one that stands in a feed hold or is on its way out
of a hole. So it counts only if the tool has kept its pace since the sample before.
"""

from cutwatch.detection.detectors.detector import (
    CRITICAL,
    LOAD_ABSENT,
    LOAD_FELL,
    LOAD_ROSE,
    WARNING,
    Detector,
    report,
)
from cutwatch.detection.kernel.motion import speed_change
from cutwatch.detection.kernel.stage import apart, stage
from cutwatch.detection.kernel.state import DIFFERS, OFF_PATH, ChannelState, Shared
from cutwatch.detection.kernel.structs import struct
from cutwatch.detection.kernel.tool_work import feeds
from cutwatch.limits.envelope_table import CHIP_EXPONENT, HIGH, LOW, MEAN, PLACE
from cutwatch.limits.places.spots import STEADY_SHARE
from cutwatch.limits.places.table import (
    DIRECTION,
    ENDS,
    LAST_CHANCE,
    MM_S,
    RPM,
    STEADY,
    STRETCH,
    TELLS,
    TIME_S,
)
from cutwatch.model.ticks import SPINDLE

NO_ROW = -1
# Corrected offsets move a pass by less than this, and a lift-off takes the tool further.
ACROSS_MM = 0.25
# The pace that an override may give, as a share of the references'.
SLOWEST_PACE, FASTEST_PACE = 0.15, 2.1
# The tool has kept its pace if it is this little off schedule: on one stretch, and from one to the
# next. A hold that began more lately has not yet taken the load away.
SCHEDULE_S, TRANSFER_SCHEDULE_S = 0.04, 0.08
# The references' own pace is known to this share.
PACE_ERROR = 0.02
# Shares of the cutting load: under the first it is lost, over the second the tool is sound, and the
# third is more than wear and a harder bar together add.
LOST_SHARE, SOUND_SHARE, OVERLOAD_SHARE = 0.35, 0.55, 1.6
# A cold spindle adds less than this many times the idle load, as roughly as that is known.
COLD_IDLES = 1.1
# Off the references' path, this share of their peak load is a cut that they do not make.
UNKNOWN_CUT_SHARE = 0.5


@struct
class PlaceCheck:
    # The references' idle and peak load, and the factor on the margins.
    air: float
    peak: float
    widening: float
    # The last sample on their path: its tick, its stretch, and when they passed there.
    placed: bool
    tick: int
    stretch: float
    time_s: float
    # The latest pace along a stretch, as a share of theirs.
    pace: float
    # Samples in a row with no load and with too much, and the stretch of the first with none.
    lows: int
    highs: int
    low_stretch: float
    # The tool has cut; it was sound as its work ended; its latest load was neither full nor lost.
    has_cut: bool
    finished: bool
    in_doubt: bool
    # The tool was sound up to this tick and time: those of the sample before the last to show that.
    sound_tick: int
    sound_s: float
    # For its level: sums of load times expected load, and of that squared, and their count.
    level_sum: float
    level_weight: float
    level_samples: int


@stage
def reset(own: PlaceCheck) -> None:
    own.placed = own.has_cut = own.finished = own.in_doubt = False
    own.lows = own.highs = own.level_samples = 0
    own.level_sum = own.level_weight = 0.0
    own.pace = 1.0


@stage
def nearest_spot(channel: ChannelState, shared: Shared) -> tuple[int, float]:
    """Its row, and how far past its centre the tool is."""
    place, found, past, least = channel.place, NO_ROW, 0.0, ACROSS_MM**2
    for row in range(place.table_start, place.table_start + place.table_rows):
        along = squares = 0.0
        for axis in range(3):
            offset = channel.tick.position[axis] - shared.tables[row, PLACE + axis]
            along += offset * shared.tables[row, DIRECTION + axis]
            squares += offset * offset
        if abs(along) <= place.step / 2 and squares - along * along < least:
            found, past, least = row, along, squares - along * along
    return found, past


@stage
def holds_speed(channel: ChannelState) -> bool:
    return abs(speed_change(channel, 0.0)) < STEADY_SHARE


@stage
def follow_pace(own: PlaceCheck, channel: ChannelState, stretch: float, time_s: float) -> bool:
    """Whether the tool has been feeding ever since the last sample that was on the path."""
    seconds = (channel.tick.number - own.tick) * channel.tick.seconds
    same = own.placed and stretch == own.stretch
    pace = (time_s - own.time_s) / seconds if own.placed else 0.0
    slack = (SCHEDULE_S if same else TRANSFER_SCHEDULE_S) / max(seconds, 1e-9) + PACE_ERROR
    kept = min(abs(pace - 1.0), abs(pace / own.pace - 1.0)) < slack
    if same and SLOWEST_PACE < pace < FASTEST_PACE:
        own.pace = pace
    own.placed, own.tick, own.stretch, own.time_s = True, channel.tick.number, stretch, time_s
    return kept


@stage
def find_loss(own: PlaceCheck, shared: Shared, row: int, feeding: bool) -> bool:
    """Two samples must agree, unless there may be no second."""
    stretch = shared.tables[row, STRETCH]
    if own.lows == 0:
        own.low_stretch = stretch
    own.lows += 1
    own.in_doubt |= feeding or not own.finished
    confirmed = own.lows > 1 and (feeding or stretch != own.low_stretch)
    return confirmed or (feeding and shared.tables[row, LAST_CHANCE] > 0.0)


@stage
def note_sound(
    own: PlaceCheck, channel: ChannelState, shared: Shared, row: int, load: float, expected: float
) -> None:
    own.sound_tick, own.sound_s = channel.tick.number - 1, channel.tick.time - channel.tick.seconds
    own.finished, own.in_doubt = shared.tables[row, ENDS] > 0.0, False
    own.level_sum += load * expected
    own.level_weight += expected * expected
    own.level_samples += 1


@stage
def may_alarm(channel: ChannelState) -> bool:
    """What too few references may not raise an alarm for still keeps the work from being ok."""
    channel.cut.blind |= DIFFERS if channel.cut.advisory else 0
    return not channel.cut.advisory


@stage
def step(own: PlaceCheck, channel: ChannelState, shared: Shared) -> int:
    cut = channel.cut
    if not (channel.input.by_place and cut.open and cut.checking) or channel.spindle.shared:
        return 0
    return check_place(own, channel, shared)


@apart
def check_place(own: PlaceCheck, channel: ChannelState, shared: Shared) -> int:
    cut, tick = channel.cut, channel.tick
    load = abs(tick.raw_load) - own.air
    row, past = nearest_spot(channel, shared)
    if row == NO_ROW:
        cuts = feeds(channel) and load > UNKNOWN_CUT_SHARE * own.peak and holds_speed(channel)
        if cuts and not (own.has_cut or cut.advisory):
            cut.blind |= OFF_PATH
        own.finished &= not feeds(channel)
        return 0
    time_s = shared.tables[row, TIME_S] + past / shared.tables[row, MM_S]
    feeding = follow_pace(own, channel, shared.tables[row, STRETCH], time_s)

    # A meter may show a share of the rated power, which a spindle override then changes too.
    turning = abs(tick.speed) / shared.tables[row, RPM]
    scale = (own.pace / turning) ** CHIP_EXPONENT
    least, most = min(scale, 1.0) * min(turning, 1.0), max(scale, 1.0) * max(turning, 1.0)
    low, expected = shared.tables[row, LOW], shared.tables[row, MEAN] * scale
    lost = (own.air + LOST_SHARE * low / own.widening) * least - own.air if low else -own.air
    high = max(shared.tables[row, HIGH], UNKNOWN_CUT_SHARE * own.peak, own.air)
    high = (OVERLOAD_SHARE * high * own.widening + own.air) * most - own.air
    tells = shared.tables[row, TELLS] > 0.0
    if tick.log_row >= 0:
        logged = shared.log[tick.log_row]
        logged["step_load"][SPINDLE] = logged["step_value"][SPINDLE] = load
        logged["step_low"][SPINDLE], logged["step_high"][SPINDLE] = lost, high
        logged["step_expected"][SPINDLE] = expected
        logged["usable"][SPINDLE] = shared.tables[row, STEADY] > 0.0

    own.highs = own.highs + 1 if load > high else 0
    if load < lost:
        if find_loss(own, shared, row, feeding) and may_alarm(channel):
            kind = LOAD_FELL if own.has_cut else LOAD_ABSENT
            return report(channel, kind, CRITICAL, load, lost, tick.seconds)
    elif low:
        own.lows = 0
        if tells and load > max(SOUND_SHARE * low * least, COLD_IDLES * own.air):
            own.has_cut = True
            if feeding:
                note_sound(own, channel, shared, row, load, expected)
        else:
            own.in_doubt |= tells and feeding
    if own.highs > 1 and feeding and may_alarm(channel):
        return report(channel, LOAD_ROSE, WARNING, load, high, 2 * tick.seconds)
    return 0


DETECTOR = Detector("places", PlaceCheck, reset, step)
