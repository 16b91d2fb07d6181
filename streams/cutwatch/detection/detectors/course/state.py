"""What the course detector keeps of the open cut. Levels are multiples of its references' load."""

from cutwatch.detection.kernel.stage import stage
from cutwatch.detection.kernel.structs import struct
from cutwatch.model.ticks import WINDOWS_S

# The windows whose noise stands for that of a tick, and of the two smoothed loads.
TICK, FAST, SLOW = 0, 1, 2
FAST_S, SLOW_S = WINDOWS_S[FAST], WINDOWS_S[SLOW]


@struct
class Margins:
    peak: float
    floor: float
    idle_load: float
    local_share: float
    # The levels of a cut that is ok, and those beyond which it alarms.
    least_ok: float
    most_ok: float
    least_level: float
    most_level: float


@struct
class Loss:
    """The latest loss of load."""

    seconds: float
    value: float
    limit: float
    # At another feed, the references' load would have fallen here too.
    excusable: bool
    # How much of their time the load that was left would have cut, as a feed's.
    work_s: float
    # For how long the load has seemed to be back, and has been under the idle load.
    back_s: float
    under_s: float


@struct
class Excursion:
    """The load's latest swing away from the cut's own level, and that level before it."""

    on: bool
    seconds: float
    level: float
    value: float
    limit: float


@struct
class CourseCheck:
    margins: Margins
    # The load, smoothed a little and more, and its references' bounds, smoothed as the latter.
    fast: float
    slow: float
    slow_low: float
    slow_high: float
    highest: float
    # The running fit of the load to the references', and the same sums over the whole cut.
    fit_load: float
    fit_weight: float
    fit_s: float
    whole_load: float
    whole_weight: float
    # It has left its references' course, and its level as it did.
    departed: bool
    departed_level: float
    # Load is due at this tick; it has outlasted its references; it has been lost and come back.
    due: bool
    overdue: bool
    resumed: bool
    loss: Loss
    excursion: Excursion
    # The time that a lower load should have added to the cut, and that load at its lowest.
    owed_s: float
    sag: float
    sag_limit: float
    # For how long the load has been far too high; and, after a spike, far too low.
    overload_s: float
    collapse_s: float
    # Countdowns from a spike, and from the end of a loss.
    spike_s: float
    settling_s: float


@stage
def reset(own: CourseCheck) -> None:
    own.fast = own.slow = own.slow_low = own.slow_high = own.highest = 0.0
    own.fit_load = own.fit_weight = own.fit_s = own.whole_load = own.whole_weight = 0.0
    own.departed = own.due = own.overdue = own.resumed = own.excursion.on = False
    own.loss.seconds = own.owed_s = own.sag = own.sag_limit = 0.0
    own.overload_s = own.collapse_s = own.spike_s = own.settling_s = 0.0
