"""Order a batch so that many machines can share each SQL statement."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import TypeVar

from cutwatch.model.alarm import Alarm
from cutwatch.model.cut import Cut
from cutwatch.model.samples import PackedSamples

AnyEvent = TypeVar("AnyEvent", bound=Alarm | Cut | PackedSamples)


def in_turns(events: Iterable[AnyEvent]) -> list[list[AnyEvent]]:
    """Every machine's first cut or alarm, then every machine's second. Samples go with their cut.

    What an event does depends on its own machine's earlier ones alone, so to store turn after
    turn gives the same result as one event at a time.
    """
    turns: defaultdict[int, list[AnyEvent]] = defaultdict(list)
    taken: Counter[str] = Counter()
    for event in events:
        turns[taken[event.machine]].append(event)
        taken[event.machine] += not isinstance(event, PackedSamples)
    return list(turns.values())
