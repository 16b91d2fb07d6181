"""Take in many machines' cuts at once, with the same result as one at a time."""

from collections.abc import Callable
from functools import partial

from cutwatch.detection.packing import pack
from cutwatch.model.alarm import Alarm
from cutwatch.model.cut import Cut
from cutwatch.model.samples import CutSamples, PackedSamples, inflate
from cutwatch.processors.agents.archive import archive
from cutwatch.processors.agents.edges import follow_edges
from cutwatch.processors.agents.torn_cuts import mark_torn
from cutwatch.processors.agents.wear import follow_wear
from cutwatch.store.sql.database import Database


def take_cuts(
    database: Database,
    raise_alarm: Callable[[Alarm], None],
    *events: Cut | CutSamples | PackedSamples,
) -> None:
    for piece in (each for each in events if isinstance(each, PackedSamples)):
        # It is stored as it is, and must open when it is needed.
        inflate(piece.count, piece.signals, piece.columns)
    packed = [pack(each) if isinstance(each, CutSamples) else each for each in events]
    # Wear comes second, as it needs the operation that the archive names.
    follow = partial(_follow_tools, database, raise_alarm)
    archive(database, *mark_torn(database, packed), on_stored=follow)


def _follow_tools(
    database: Database, raise_alarm: Callable[[Alarm], None], cuts: list[Cut]
) -> None:
    """Edges and trends read each other where a cycle ends, so both stop there."""
    while cuts:
        within, cuts = follow_edges(database, raise_alarm, cuts)
        follow_wear(database, raise_alarm, *within)
