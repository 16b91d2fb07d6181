"""Count a machine's parts from its cuts, and raise an event at a run of unwatched ones. Pure."""

import math
from collections import deque
from datetime import datetime, timedelta

from cutwatch.limits.naming.operations import PARALLEL, START_MM
from cutwatch.limits.naming.vectors import dot
from cutwatch.model.alarm import Alarm, alarm_context
from cutwatch.model.cut import Cut
from cutwatch.model.names import derive_id

PARTS_UNWATCHED = "parts_unwatched"
# Enough to tell the part in hand, and the one before it, from those that are long gone.
KEPT_PARTS = 2
# The cuts by which the next part is known. A part that goes on past them is known by its latest.
MOST_OPENINGS = 100
# A part may make a cut twice, as in a spring pass. An id under which cuts come round this often
# again is a batch's.
BATCH_REPEATS = 2
# No cut is longer, whatever its source's clock says.
DAY_S = 86_400


class PartCounter:
    """Of one machine. A part ends with its id or, with none of its own, when a cut comes again.

    It is unwatched if most of its cuts were: one cut that is too light to judge stops nothing.
    """

    def __init__(self, most_unwatched: int | None = None) -> None:
        """With `most_unwatched`, each run of so many unwatched parts raises an event."""
        self._most_unwatched = most_unwatched
        self.began: deque[datetime] = deque(maxlen=KEPT_PARTS)
        self._openings: deque[Cut] = deque(maxlen=MOST_OPENINGS)
        self._last: Cut | None = None
        self._cuts = self._unwatched_cuts = self._run = 0
        self._changes_tools = False
        # How often cuts have come round under this id, and whether the last id was a batch's.
        self._repeats, self._after_batch = 0, False

    def take(self, cut: Cut, ended: datetime) -> Alarm | None:
        """Call with each cut, in order, and the time at which its last sample was sent."""
        event = None
        if self._last and _is_real(cut) != _is_real(self._last):
            # Replayed and simulated parts must not add up to a stop of the real machine.
            self._cuts = self._unwatched_cuts = self._run = 0
        if self._begins_part(cut):
            self._run = self._run + 1 if 2 * self._unwatched_cuts > self._cuts else 0
            if self._run == self._most_unwatched:
                event, self._run = self._event(cut, ended), 0
            self._cuts = self._unwatched_cuts = 0
            self._openings.clear()
            lasted_s = cut.end_s - cut.start_s
            self.began.append(ended - timedelta(seconds=lasted_s if 0 < lasted_s < DAY_S else 0))
        if self._may_open(cut):
            self._openings.append(cut)
        self._last = cut
        self._cuts += 1
        self._unwatched_cuts += cut.verdict == "unmonitored"
        return event

    def _begins_part(self, cut: Cut) -> bool:
        if self._last is None:
            return True
        context, before = cut.context, self._last.context
        if context.part and context.part != before.part:
            self._repeats, self._after_batch = 0, self._repeats >= BATCH_REPEATS
            return True
        # A live stream may start again in mid-part, where a recording is of whole ones.
        if context.recorded and context.stream != before.stream:
            return True
        self._changes_tools |= context.channel == before.channel and context.tool != before.tool
        if not (self._may_open(cut) and any(_is_same(cut, each) for each in self._openings)):
            return False
        self._openings.clear()
        self._repeats += bool(context.part)
        return not context.part or self._after_batch or self._repeats >= BATCH_REPEATS

    def _may_open(self, cut: Cut) -> bool:
        """A later pass may lie where the first did, and a further channel has parts of its own."""
        if cut.signature is None or cut.context.channel != 1:
            return False
        if order := cut.signature.order:
            return order.number == 0
        return not cut.context.by_path and (cut.number == 1 or not self._changes_tools)

    def _event(self, cut: Cut, now: datetime) -> Alarm:
        where = alarm_context(cut.machine, cut.context)
        where.update(channel=None, tool=None)
        return Alarm(
            **where,
            id=derive_id(cut.id, PARTS_UNWATCHED),
            category="link",
            kind=PARTS_UNWATCHED,
            severity="critical",
            message=f"not watched: most cuts of the last {self._run} part(s) could not be judged",
            time=cut.time,
            detected=now,
        )


def _is_real(cut: Cut) -> bool:
    return not (cut.context.recorded or cut.context.simulated)


def _is_same(cut: Cut, other: Cut) -> bool:
    if cut.context.tool != other.context.tool or not (cut.signature and other.signature):
        return False
    if not cut.context.by_path:
        return True
    parallel = dot(cut.signature.direction, other.signature.direction) > PARALLEL
    return parallel and math.dist(cut.signature.start, other.signature.start) <= START_MM
