"""What a backtest's alarms would have made their machines do, by the policy that `react` uses."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from cutwatch.model.alarm import Alarm
from cutwatch.model.cut import Cut
from cutwatch.model.reactions import Override, Reaction
from cutwatch.reactions.parts import PartCounter
from cutwatch.reactions.policy import Whereabouts, decide
from cutwatch.settings.reactions import ReactionSettings
from cutwatch.store.sql.reactions.overrides import StoredOverride
from cutwatch.telemetry import clock


@dataclass(frozen=True)
class WouldDo:
    reaction: Reaction
    # In its recording. None for what arose from no one sample, such as wear.
    time_s: float | None
    # Whether it is the first to stop its part. A recording goes on where a machine would not have.
    is_stop: bool = False


class Rehearsal:
    """Takes every machine to be armed and on trial, with the rest of its settings as they are."""

    def __init__(
        self, settings: Mapping[str, ReactionSettings], stored: Iterable[StoredOverride]
    ) -> None:
        self._settings = defaultdict(ReactionSettings, settings)
        self._overrides: defaultdict[str, list[Override]] = defaultdict(list)
        for each in stored:
            self._overrides[each.machine].append(each.override)
        self._parts: dict[str, PartCounter] = {}

    def count(self, cut: Cut) -> tuple[bool, Alarm | None]:
        """Whether the cut begins a part, and the event if that ends a run of unwatched ones."""
        if cut.machine not in self._parts:
            self._parts[cut.machine] = PartCounter(self._settings[cut.machine].unwatched_parts)
        parts = self._parts[cut.machine]
        before = tuple(parts.began)
        event = parts.take(cut, cut.time)
        return tuple(parts.began) != before, event

    def react(self, alarm: Alarm) -> list[WouldDo]:
        """What the monitor raised arrives at once, and what was judged late arrives now."""
        parts = self._parts.get(alarm.machine)
        began = tuple(parts.began) if parts else ()
        where = Whereabouts(now=clock.now(), followed=True, parts_began=began)
        if not alarm.late:
            alarm, where = replace(alarm, sent=alarm.time), Whereabouts(now=alarm.time)
        else:
            # Here the parts are dated by the same clock as the alarm, however wrong that is.
            alarm = replace(alarm, sent=None)
        settings = self._settings[alarm.machine].model_copy(update={"armed": True, "trial": True})
        reaction = decide(alarm, where, settings, self._overrides[alarm.machine])
        return [WouldDo(reaction, alarm.time_s)] if reaction else []


def with_stops(reactions: Iterable[WouldDo], parts_began_s: Sequence[float]) -> list[WouldDo]:
    """One recording's reactions, in their order, with the first stop of each part marked."""
    marked, stopped = [], set[int]()
    for each in reactions:
        part = (
            len(parts_began_s) if each.time_s is None else bisect_right(parts_began_s, each.time_s)
        )
        is_stop = each.reaction.stops and part not in stopped
        stopped |= {part} if is_stop else set()
        marked.append(replace(each, is_stop=is_stop))
    return marked
