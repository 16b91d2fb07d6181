"""Take in many machines' cuts at once, with the same result as one at a time."""

from collections.abc import Callable

from cutwatch.model.alarm import Alarm
from cutwatch.model.cut import Cut
from cutwatch.model.samples import CutSamples
from cutwatch.processors.agents.archive import archive
from cutwatch.processors.agents.edges import follow_edges
from cutwatch.processors.agents.torn_cuts import mark_torn
from cutwatch.processors.agents.turns import in_turns
from cutwatch.processors.agents.wear import follow_wear
from cutwatch.store.sql.database import Database


def take_cuts(
    database: Database, raise_alarm: Callable[[Alarm], None], *events: Cut | CutSamples
) -> None:
    for turn in in_turns(mark_torn(database, events)):
        # Wear comes second, as it needs the operation that the archive names.
        archive(database, *turn)
        cuts = [each for each in turn if isinstance(each, Cut)]
        follow_edges(database, raise_alarm, *cuts)
        follow_wear(database, raise_alarm, *cuts)
