"""What an operator does to a good part, each time at another place and by another amount."""

from collections.abc import Callable

import numpy as np

from cutwatch.sim.parts.jobs.program import PartJob
from cutwatch.sim.parts.machine.interpolator import Panel
from cutwatch.sim.parts.passes import ToolPass

# The positions of the feed override's knob other than 100%, and those of the rapid override's.
FEED_OVERRIDES = (0.5, 0.6, 0.7, 0.8, 0.9, 1.1, 1.2)
RAPID_OVERRIDES = (0.1, 0.25, 0.5)
KNOB_STEP = 0.1
# Ranges, in s.
KNOB_CLICK_S = (0.04, 0.25)
HOLD_S = (0.4, 4.0)
SINGLE_BLOCK_WAIT_S = (0.3, 1.0)
OPTIONAL_STOP_S = (2.0, 8.0)


def draw_panel(
    case: str,
    job: PartJob,
    cut: ToolPass,
    mid_cut_s: Callable[[], float],
    random: np.random.Generator,
) -> Panel:
    """`mid_cut_s` gives a time at which `cut` is in the material, if nobody interferes."""
    override = float(random.choice(FEED_OVERRIDES))
    match case:
        case "override":
            # On many machines the one knob slows rapids too.
            return Panel(((0.0, override),), min(override, 1.0) if random.random() < 0.5 else 1.0)
        case "override_turned":
            clicks = round(abs(override - 1) / KNOB_STEP)
            times_s = mid_cut_s() + random.uniform(*KNOB_CLICK_S) * np.arange(clicks)
            values = np.linspace(1, override, clicks + 1)[1:]
            return Panel(((0.0, 1.0), *zip(times_s.tolist(), values.tolist(), strict=True)))
        case "hold":
            start_s = mid_cut_s()
            return Panel(((0.0, 1.0), (start_s, 0.0), (start_s + random.uniform(*HOLD_S), 1.0)))
        case "single_block":
            return Panel(single_block=cut.use, wait_s=random.uniform(*SINGLE_BLOCK_WAIT_S))
        case "optional_stop":
            stage = int(random.integers(1, len(job.stages)))
            return Panel(stop_before_stage=stage, wait_s=random.uniform(*OPTIONAL_STOP_S))
        case "collision_slowed":
            return Panel(rapid_override=float(random.choice(RAPID_OVERRIDES)))
    return Panel()
