"""The arrays that the kernel shares with the code around it. Importing this loads no numba."""

from typing import Any, Final

import numpy as np
from numpy.typing import NDArray

from cutwatch.model.roles import AXES, LOADS

Records = NDArray[np.void]
Table = NDArray[np.float32]
# One element of a structured array, which numba reads by attribute.
State = Any
Sample = Any

# The kernel averages faster samples into ticks of about this length.
TICK_S: Final = 0.008
WINDOWS_S: Final = (0.008, 0.032, 0.128, 0.512)
WINDOWS: Final = len(WINDOWS_S)
# The index that stands for the check of the cut's overall level, after the windows' own.
LEVEL: Final = WINDOWS

# However little is known of the level, less than this share of it is no cut at all.
LEAST_LEVEL: Final = 0.15

# Cutting force goes with the feed per revolution to this power (Kienzle).
CHIP_EXPONENT: Final = 0.8

# What is left, after one tick, of the doubt that a jerk of the spindle casts.
JERK_FADE: Final = 0.5

# Lost samples this long could hide a whole cut, or the end of one and the start of the next.
LONG_GAP_S: Final = 0.25

# Ring lengths are powers of two, so that a mask wraps them.
MOTION_RING: Final = 32
WINDOW_RING: Final = 128
RAW_RING: Final = 512
FRICTION_KNOTS: Final = 16
LOAD_TAPS: Final = 4
INERTIA_TAPS: Final = 3
# The end of a cut to the axis is summed in this many stretches: see `fade`.
FADE_STRETCHES: Final = 4

# In place of a state's number: the kernel passes over this row.
NO_SLOT: Final = -1

# Bits of a sample's `flags`.
INVALID: Final = 1

# Events, as bits: the kernel stops at the sample that raises any.
STARTED: Final = 1
ALARMED: Final = 2
ENDED: Final = 4
COLLIDED: Final = 8
GAP: Final = 16
RING_FULL: Final = 32
# The feed of a cut that has no limits settled anew, so it may be a known one after all.
RESETTLED: Final = 64

# Why some of a cut went unchecked, as bits of `blind`.
LOST_SAMPLES: Final = 1
OFF_PATH: Final = 2
PAST_END: Final = 4
FEED_TOO_LOW: Final = 8
DIFFERS: Final = 16
SPEED_CHANGED: Final = 32
CLIPPED: Final = 64

WARNING: Final = 1
CRITICAL: Final = 2

# Columns of a limit table, which has a row for each step along the path.
MEAN: Final = 0
LOW: Final = 1
HIGH: Final = 2
CHIP: Final = 3
PLACE: Final = 4
MARGIN: Final = PLACE + len(AXES)
TABLE_COLUMNS: Final = MARGIN + WINDOWS

SAMPLE: Final = np.dtype(
    [
        ("stream", "u8"),
        *((name, "f8") for name in ("sequence", "time", "sent", *AXES)),
        *((name, "f4") for name in ("spindle_speed", *LOADS, "cut_signal")),
        ("flags", "u4"),
    ]
)

# A cut's samples as the archive keeps them. This is stored data: never change it in place.
RAW: Final = np.dtype(
    [("sequence", "<i8"), *((name, "<f4") for name in (*AXES, "speed", "load", "cut_signal"))]
)

# What the kernel saw at a tick, for building limits and for plots.
LOG: Final = np.dtype(
    [
        ("cutting", "?"),
        *((name, "f8") for name in ("path", "load", "chip", "uncertainty", "expected")),
        ("place", "f8", len(AXES)),
        ("ticks", "i8", WINDOWS),
        *((name, "f8", WINDOWS + 1) for name in ("value", "low", "high")),
        # Once the load has left its limits, those above follow it. These stay as they were taught.
        ("strayed", "?"),
        *((name, "f8", WINDOWS) for name in ("taught_low", "taught_high")),
    ],
    align=True,
)


def _fields(kind: str, names: str, shape: int | tuple[int, ...] = ()) -> list[Any]:
    return [(name, kind, shape) for name in names.split()]


STATE: Final = np.dtype(
    [
        # The stream.
        ("stream", "u8"),
        *_fields("i8", "load_index samples_per_tick lag sequence tick strays"),
        *_fields("?", "open by_path has_signal starts_at_cut"),
        *_fields("u1", "has_axis", 3),
        *_fields("f8", "tick_s time sent"),
        # Planned cuts as fast as a rapid move, along +X, -X, +Y and so on: their highest feed,
        # and their lowest and highest spindle speed.
        *_fields("f4", "fast_feed fast_low_rpm fast_high_rpm", 6),
        # The tick being gathered. `age` counts the ticks since the last discontinuity.
        *_fields("i8", "gathering gathered missed age"),
        *_fields("f8", "sum_speed sum_load speed raw_load"),
        *_fields("f8", "sum_position position", 3),
        *_fields("?", "signalled"),
        # Clipping: the highest load since the last cut, and how often a reading repeats there.
        *_fields("f8", "last_reading top_reading top_readings top_repeats"),
        *_fields("f8", "other_readings repeat_share"),
        # The calibration.
        *_fields("?", "calibrated"),
        *_fields(
            "f8", "polarity knot_rpm total_inertia idle_noise jerk_share jerk_noise sensitivity"
        ),
        *_fields("f8", "load_taps load_history", LOAD_TAPS),
        *_fields("f8", "inertia_taps acceleration_history", INERTIA_TAPS),
        # Without one: the inertia that the open cut's references have shown.
        *_fields("f8", "cut_inertia ramp_inertia"),
        # Isolation and tare.
        *_fields(
            "f8", "net_load friction inertia jerk transient load uncertainty tare tare_uncertainty"
        ),
        *_fields("f8", "air_ticks air_load air_friction air_speed air_variance"),
        *_fields("i8", "air_refused air_holdoff"),
        # No cut has ended since a long gap.
        *_fields("?", "after_gap"),
        # The move in progress.
        *_fields("f8", "feed top_feed first_feed move_mm move_time wander_mm"),
        *_fields("f8", "direction move_direction move_origin", 3),
        *_fields("i8", "calm steady move_tick wander_ticks rapid_ticks"),
        *_fields("?", "joined"),
        # The open cut.
        *_fields("?", "cutting paused held retraces swift"),
        *_fields("i8", "start_tick end_tick standing blind"),
        *_fields("f8", "path anchor_path end_path cut_feed opening_feed named_feed"),
        *_fields("f8", "alignment end_time crawl_mm"),
        *_fields("f8", "origin anchor heading", 3),
        *_fields("f8", "smooth_load peak_load least_load feeding_load feeding_ticks"),
        # The limits pinned for it, and the checks.
        *_fields("?", "checking untared cautious muted pending_jerk"),
        *_fields("i8", "table_start table_rows checked severity window"),
        *_fields("f8", "step tolerance air_path entry_path ramp fade_path fade_noise usual_air"),
        *_fields("f8", "peak level_share local_share floor ok_level_share ok_squares"),
        *_fields("f8", "chip_low chip_high fit_load fit_weight fit_uncertainty fit_ticks"),
        *_fields("f8", "value limit pending_speed pending_load"),
        *_fields("i8", "pending pending_severity"),
        *_fields("i8", "window_ticks", WINDOWS),
        # Breakage without limits, and collisions.
        *_fields("f8", "plateau plateau_slope plateau_variance recent_load"),
        *_fields("i8", "plateau_ticks spike_ticks"),
        *_fields("f8", "fading_load workpiece"),
        *_fields("i8", "struck rapid_tick ramp_ticks calm_speed_ticks"),
        *_fields("?", "collided"),
        # Rings, last so that the fields above share few cache lines.
        *_fields("i8", "raw_count raw_pending"),
        # For each stretch: its ticks, and their summed load, expected load and doubt.
        *_fields("f8", "fade_sums", (FADE_STRETCHES, 4)),
        *_fields("f8", "friction_table", (2, FRICTION_KNOTS)),
        *_fields("f8", "motion_ring", (MOTION_RING, 5)),
        *_fields("f8", "window_ring", (WINDOW_RING, 5)),
        # `RAW` rows as 32-bit words, since numba reads no records within a record.
        *_fields("u4", "raw_ring", (RAW_RING, RAW.itemsize // 4)),
    ],
    align=True,
)


def samples_per_tick(period_s: float) -> int:
    return max(1, round(TICK_S / period_s))


def tick_length(period_s: float) -> float:
    return samples_per_tick(period_s) * period_s


def window_ticks(tick_s: float) -> list[int]:
    return [min(max(1, round(window / tick_s)), WINDOW_RING // 2) for window in WINDOWS_S]
