"""What a machine is doing, and whether that is watched. If that is not known, it is not."""

from typing import Literal

from cutwatch.bus.codec import Checkpoint
from cutwatch.detection.saving import LAYOUT
from cutwatch.detection.track import CutStatus
from cutwatch.model.cut import Coverage, Cut

Activity = Literal["cutting", "idle", "learning", "unwatched"]

# The least watched first.
IN_CUT: dict[Coverage, Activity] = {
    "unmonitored": "unwatched",
    "learning": "learning",
    "watched": "cutting",
}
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
    if snapshot.layout != LAYOUT:
        return "unwatched", "its monitor is of another version than this console"
    if statuses := [channel.status for channel in snapshot.channels if channel.status]:
        return in_cut(min(statuses, key=lambda status: list(IN_CUT).index(status.coverage)))
    if last is None:
        return "learning", "it has not cut yet"
    if last.coverage != "watched":
        return IN_CUT[last.coverage], f"last cut: {last.reason}"
    return "idle", None


def in_cut(status: CutStatus) -> tuple[Activity, str | None]:
    return IN_CUT[status.coverage], str(status.why) if status.why else None
