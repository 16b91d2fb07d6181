"""The kernel's time step, the windows that loads are averaged over, and its log of each tick."""

from typing import Final

import numpy as np
from numpy.typing import NDArray

from cutwatch.model.roles import AXES

Records = NDArray[np.void]

# Faster samples are averaged into ticks of about this length, so that every period costs the same.
TICK_S: Final = 0.008
# From a break's first tick to a slow loss of load, each four times the last.
WINDOWS_S: Final = (0.008, 0.032, 0.128, 0.512)
WINDOWS: Final = len(WINDOWS_S)
# The index that stands for the check of the cut's overall level, after the windows' own.
LEVEL: Final = WINDOWS
# A longer tick shows a spindle's ramp or a rapid move in a sample or two.
COARSE_TICK_S: Final = 0.025
# With a longer one, a short pass may be over before its feed has been measured.
SLOW_TICK_S: Final = 0.15
# Lost samples this long could hide a whole cut, or the end of one and the start of the next.
LONG_GAP_S: Final = 0.25
# A spindle that is slower than this stands: its speed is only the noise of its encoder.
TURNING_RPM: Final = 10.0
# One whose speed is not recorded is taken to turn, at any speed well above that.
ASSUMED_RPM: Final = 1000.0
# Load for this long with no cut open is a cut that the positions or the cut signal do not show.
STRAY_S: Final = 0.6
# With no positions, a load that is lost with no spike may be a feed hold. It warns after this long.
HOLD_PATIENCE_S: Final = 2.5

# A channel's drives: its spindle, then its axes.
DRIVES: Final = 1 + len(AXES)
SPINDLE: Final = 0

# What the kernel saw at a tick, for building reference curves and for charts.
LOG: Final = np.dtype(
    [
        ("cutting", "?"),
        ("sequence", "i8"),
        *((name, "f8") for name in ("path", "load", "chip", "uncertainty", "expected")),
        ("place", "f8", len(AXES)),
        # Each drive's `Reading`.
        ("usable", "u1", DRIVES),
        *((name, "f8", DRIVES) for name in ("drive_load", "drive_friction", "drive_error")),
        # Where the step detector watches a drive: its cutting load, that load's mean over the usual
        # window, what was expected, and the limits.
        *((f"step_{name}", "f4", DRIVES) for name in ("load", "value", "expected", "low", "high")),
        # Where a drive was watched for a collision, and 0 elsewhere.
        *((name, "f8", DRIVES) for name in ("rapid_load", "rapid_limit")),
        ("ticks", "i8", WINDOWS),
        *((name, "f8", WINDOWS + 1) for name in ("value", "low", "high")),
        # Once the load has left its limits, those above follow it. These stay as they were taught.
        ("strayed", "?"),
        *((name, "f8", WINDOWS) for name in ("taught_low", "taught_high")),
    ],
    align=True,
)


def samples_per_tick(period_s: float) -> int:
    return max(1, round(TICK_S / period_s))


def tick_length(period_s: float) -> float:
    return samples_per_tick(period_s) * period_s


def window_ticks(tick_s: float) -> list[int]:
    return [max(1, round(window / tick_s)) for window in WINDOWS_S]
