"""What the kernel's stages know of one channel. Each detector has a state of its own besides."""

from typing import Annotated, Final, NamedTuple

from cutwatch.detection.kernel.drive_state import AxisDrive, MeterState, Reading, SpindleDrive
from cutwatch.detection.kernel.exclusion import Chosen
from cutwatch.detection.kernel.structs import Axes, struct
from cutwatch.detection.kernel.timed.state import Timed
from cutwatch.limits.envelope_table import Table
from cutwatch.model.roles import SIGNALS
from cutwatch.model.ticks import DRIVES, WINDOWS, Records

# In place of a channel's slot: there is none.
NO_SLOT: Final = -1
# A power of two, so that a mask wraps it.
HISTORY_TICKS: Final = 32

# Events, as bits. The kernel stops at the sample that raises any.
STARTED: Final = 1
FOUND: Final = 2
ENDED: Final = 4
# Samples were lost between cuts, or the spindle carried load there.
GAP: Final = 8
RING_FULL: Final = 16
# The feed of a cut that has no limits settled anew, so it may be a known one after all.
RESETTLED: Final = 32
# The moments after a collision outside any cut have passed.
AFTERMATH: Final = 256

# Why some of a cut went unchecked, as bits of `CutState.blind`.
LOST_SAMPLES: Final = 1
OFF_PATH: Final = 2
PAST_END: Final = 4
FEED_TOO_LOW: Final = 8
DIFFERS: Final = 16
SPEED_CHANGED: Final = 32
CLIPPED: Final = 64
REWORK: Final = 128


class Shared(NamedTuple):
    """The arrays that all channels share: the envelopes of open cuts, and the log of ticks."""

    tables: Table
    log: Records


@struct
class Input:
    """The stream, as one of its channels reads it."""

    open: bool
    by_path: bool
    by_place: bool
    # A recording begins with its cut, so one that is under way at its start was not joined late.
    starts_at_cut: bool
    has_axis_loads: bool
    stream: int
    sequence: int
    # Samples that came with another stream's id, or with no stream open.
    strays: int
    usable_samples: int
    # The channel's place among its machine's, their number, and the slot of the next.
    lane: int
    lanes: int
    next_slot: int
    # Where the ring has each of `Context.watched_roles`, or `NO_COLUMN`.
    columns: Annotated[list[int], 6]
    # The ring of raw samples: its first word, the signals of a row, the rows written so far, and
    # how many of those the open cut has yet to hand over.
    ring_start: int
    ring_signals: int
    ring_rows: int
    ring_pending: int
    # After a collision outside any cut: the sample that showed it, and the ticks still to archive.
    collision_sequence: int
    aftermath_ticks: int


@struct
class Tick:
    """The newest whole tick, and the one that is being gathered."""

    seconds: float
    samples: int
    number: int
    # The ticks that were lost just before this one, and those since the last such loss.
    missed: int
    age: int
    time: float
    sent: float
    position: Axes
    speed: float
    raw_load: float
    signalled: bool
    gathering: int
    gathered: int
    sum_position: Axes
    sum_speed: float
    sum_load: float
    # This tick's row of the log; negative if there is no log.
    log_row: int
    window_ticks: Annotated[list[int], WINDOWS]


@struct
class PastTick:
    position: Axes
    feed: float
    speed: float


@struct
class Motion:
    # In mm/min, and the ticks that it is measured over at least.
    feed: float
    lag: int
    direction: Axes
    # Ticks for which the feed has been too slow for a short look, and for which it has been steady.
    slow_ticks: int
    steady_ticks: int
    # The move in progress. It was `joined` if its start was not seen.
    joined: bool
    start_tick: int
    start_time: float
    origin: Axes
    heading: Axes
    length: float
    first_feed: float
    top_feed: float
    # Feed motion outside a cut that has not settled.
    wander_ticks: int
    wander_mm: float
    # Counts down from the end of a rapid move, and that move's first tick.
    rapid_ticks: int
    rapid_start_tick: int
    # The speed in mm/min that Z has lately reached in rapid moves, which no thread comes near.
    z_rapid: float
    may_thread: bool
    # A collision has been reported, and the tool has yet to slow down.
    collided: bool


@struct
class CutState:
    """The open cut or, between cuts, the last. With no positions, its path is its time."""

    open: bool
    # The feed has stopped for now, and it has done so for long enough to count as a feed hold.
    paused: bool
    held: bool
    # It runs back along the cut before, or is fast enough to be a rapid move at reduced override.
    retraces: bool
    may_be_rapid: bool
    # It turns back from the end of the cut before, and that cut's peak load.
    lifts_off: bool
    load_before: float
    # It may repeat a cut that was made on this part, so a lack of load is no fault.
    may_recut: bool
    # How far its references go, which says whether a corner is its end; 0 if it has none.
    known_length: float
    top_feed: float
    # How long its feed has been steady, in all.
    steady_s: float
    spindle_stands: bool
    # Another channel has cut on its spindle.
    shared_spindle: bool
    # Its limits see enough by the feed axes alone.
    axes_suffice: bool
    start_tick: int
    origin: Axes
    opening_feed: float
    # The feed that its limits were last looked for at.
    named_feed: float
    path: float
    # Where the present chord of the path began.
    anchor: Axes
    anchor_path: float
    # The last tick at which it was plainly still cutting. What follows may be the way out.
    end_tick: int
    end_time: float
    end_path: float
    feed: float
    heading: Axes
    # The cosine between the tool's direction and `heading`.
    alignment: float
    paused_ticks: int
    smooth_load: float
    peak_load: float
    least_load: float
    # The least smoothed load of each axis so far and the latest, as shares of its friction, and
    # the most by which any has risen.
    least_thrust: Axes
    thrust: Axes
    peak_thrust: float
    feeding_load: float
    feeding_ticks: float
    blind: int
    # The gravest finding so far.
    severity: int
    # It has limits; they still apply; they may decide its verdict but raise no alarm.
    has_limits: bool
    checking: bool
    advisory: bool
    has_choices: bool
    # No detector may raise an alarm.
    muted: bool
    # What its references show: how far it runs in the air and, with no calibration, whether they
    # had no tare, their idle load, and the load for 1 rpm/s.
    air_path: float
    untared: bool
    usual_air: float
    inertia: float


@struct
class Place:
    """Where the open cut is on its references' path, and what its feed makes of their load."""

    table_start: int
    table_rows: int
    step: float
    tolerance: float
    # This tick's row of the tables, if its load can be compared with that.
    row: int
    comparable: bool
    # The feed as a share of the references'; the factor on the load and its error; and the least
    # and the most that the factor may be while the force trails a change of feed.
    feed_share: float
    scale: float
    scale_error: float
    least_scale: float
    most_scale: float
    # The path that was covered at too thin a chip.
    crawl_mm: float


@struct
class Seen:
    """The newest finding. `kind` and `detector` are places in their lists."""

    kind: int
    detector: int
    drive: int
    severity: int
    value: float
    limit: float
    # 0 for a cut's overall level.
    window_s: float


@struct
class FastCuts:
    """Planned cuts that are as fast as a rapid move, in one direction: +X, -X, +Y and so on."""

    highest_feed: float
    lowest_rpm: float
    highest_rpm: float


@struct
class ChannelState:
    input: Input
    tick: Tick
    motion: Motion
    cut: CutState
    spindle: SpindleDrive
    axes: Annotated[list[AxisDrive], 3]
    readings: Annotated[list[Reading], DRIVES]
    place: Place
    seen: Seen
    chosen: Chosen
    timed: Timed
    fast_cuts: Annotated[list[FastCuts], 6]
    history: Annotated[list[PastTick], HISTORY_TICKS]
    # For each column of the ring, its role's place in `SIGNALS`.
    roles: Annotated[list[int], len(SIGNALS)]
    meters: Annotated[list[MeterState], DRIVES]
