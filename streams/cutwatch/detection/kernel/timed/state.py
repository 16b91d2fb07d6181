"""What is kept of a channel that has no positions."""

from typing import Final

from cutwatch.detection.kernel.structs import struct

# Why the open cut is about to end: its load is back in the air, or was a ramp's; the machine has
# gone on to something else; its recording is over; or it was broken off in some other way.
LEFT_MATERIAL: Final = 1
MOVED_ON: Final = 2
RECORDING_ENDED: Final = 3
BROKEN_OFF: Final = 4


@struct
class Idle:
    """The search for the idle load, which the spindle's `Tare` holds once it is found."""

    known: bool
    # A long ramp has been seen since it was last found.
    new_speed: bool
    # The latest ticks that were alike: their number, mean and sum of squared deviations.
    steady_ticks: int
    steady_load: float
    steady_squares: float
    # The last tick's load, and the median step from one tick to the next.
    last_load: float
    jitter: float
    # The stretch at this idle load: its first and its latest tick, and whether it held a cut.
    first_tick: int
    last_tick: int
    held_cut: bool


@struct
class Burst:
    """A spell of load above the idle load: a cut, or a ramp of the spindle."""

    on: bool
    start_tick: int
    start_time: float
    start_rpm: float
    # Its highest load, and that of its first moments.
    peak: float
    early_peak: float
    from_standstill: bool
    may_be_ramp: bool
    # For how long it has been back at the idle load.
    quiet_s: float


@struct
class Timed:
    has_signal: bool
    has_speed: bool
    # What stands in for a speed that is not recorded; 0 on any other channel.
    assumed_rpm: float
    # The load with its friction: smoothed a little, and over a longer time.
    load: float
    slow_load: float
    idle: Idle
    burst: Burst
    # The load and the duration of the latest run-up from standstill; 0 until one was seen.
    run_up_load: float
    run_up_s: float
    standing_load: float
    # For how many ticks the cut signal has been on with no cut open.
    awaited_ticks: int
    # Of the open cut: the tool has met the material; a detector finds its load lost; why it ends
    # at the next tick; and whether it has proved to be no cut.
    entered: bool
    lost: bool
    ending: int
    no_cut: bool
    entry_tick: int
    # Sums of its cutting load and of that load's square.
    sum_load: float
    sum_squares: float
    # A replay is told where its cut began and ended, as it lacks what came before.
    replaying: bool
    given_start: int
    given_end: int
