"""What a machine is doing, and whether that is watched. In doubt, it is not."""

from typing import Literal

import numpy as np

from cutwatch.bus.codec import Checkpoint
from cutwatch.detection.engine import STATE_LAYOUT
from cutwatch.detection.track import OpenCut
from cutwatch.detection.verdict import POSITIONING_S, why_unwatched
from cutwatch.model.cut import Cut
from cutwatch.model.layout import STATE, State
from cutwatch.model.limits import FEWEST_TO_ALARM

Activity = Literal["cutting", "idle", "learning", "unwatched"]

# Three checkpoints in a row have not come.
OVERDUE_S = 16.0


def activity_of(
    checkpoint: Checkpoint | None, age_s: float, last: Cut | None
) -> tuple[Activity, str | None]:
    """With the reason, unless it is watched. `last` is its newest archived cut."""
    if checkpoint is None:
        return "unwatched", "no monitor has had a signal from it"
    if checkpoint.silent:
        return "unwatched", "its signal is lost"
    if (snapshot := checkpoint.snapshot) is None:
        return "unwatched", "its stream has signed off"
    if age_s > OVERDUE_S:
        return "unwatched", "its monitor has stopped reporting"
    if snapshot.layout != STATE_LAYOUT:
        return "unwatched", "its monitor is of another version than this console"
    s = np.frombuffer(snapshot.kernel, STATE)[0]
    if (cut := snapshot.track.cut) and not is_positioning(cut, s):
        return in_cut(cut, s)
    if last is None:
        return "learning", "it has not cut yet"
    if last.verdict == "unmonitored":
        return "learning" if last.learning else "unwatched", f"last cut: {last.reason}"
    return "idle", None


def is_positioning(cut: OpenCut, s: State) -> bool:
    """A feed move that may yet turn out to be no cut."""
    brief = s["time"] - cut.start_s < POSITIONING_S
    return bool(cut.unwatched and (brief or cut.planned_air) and not cut.alarm)


def in_cut(cut: OpenCut, s: State) -> tuple[Activity, str | None]:
    if cut.unwatched:
        return "learning" if cut.learning else "unwatched", cut.unwatched
    if cut.references < FEWEST_TO_ALARM:
        return "learning", f"{cut.references} references are too few to raise an alarm"
    if reason := why_unwatched(cut, s):
        return "unwatched", reason
    return "cutting", None
