"""Take in many machines' cuts at once, with the same result as one at a time."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import sqlalchemy as sa

from cutwatch.method.layout import RAW, RAW_RING
from cutwatch.method.records import Alarm, Cut, CutSamples
from cutwatch.processors.archive import archive
from cutwatch.processors.turns import in_turns
from cutwatch.processors.wear import follow_wear
from cutwatch.store.database import Database
from cutwatch.store.tables import cut_samples

TORN = "some of its samples never reached the archive"
# A cut that is recognised late may lack its first rows. A dropped message holds a whole ring.
SLACK_ROWS = RAW_RING // 8


def take_cuts(
    database: Database, raise_alarm: Callable[[Alarm], None], *events: Cut | CutSamples
) -> None:
    for turn in in_turns(_marking_torn(database, events)):
        # The trend comes second, as it needs the operation that the archive names.
        archive(database, *turn)
        follow_wear(database, raise_alarm, *(each for each in turn if isinstance(each, Cut)))


def _marking_torn(
    database: Database, events: Sequence[Cut | CutSamples]
) -> Sequence[Cut | CutSamples]:
    """A cut of whose samples the broker dropped some can be neither a reference nor judged late."""
    if not (sound := [e for e in events if isinstance(e, Cut) and not e.disturbance]):
        return events
    piece = cut_samples.c
    query = sa.select(piece.cut, piece.first_sequence, sa.func.length(piece.rows))
    with database.read() as connection:
        stored = connection.execute(query.where(piece.cut.in_([cut.id for cut in sound]))).all()
    arrived = ((e.cut, e.first_sequence, len(e.rows)) for e in events if isinstance(e, CutSamples))
    ends: defaultdict[str, dict[int, int]] = defaultdict(dict)
    for cut_id, first, size in (*stored, *arrived):
        ends[cut_id][first] = first + size // RAW.itemsize
    torn = {cut.id for cut in sound if ends[cut.id] and _lacking(cut, ends[cut.id]) > SLACK_ROWS}
    return [
        replace(e, disturbance=TORN, learning=False) if isinstance(e, Cut) and e.id in torn else e
        for e in events
    ]


def _lacking(cut: Cut, pieces: dict[int, int]) -> int:
    """How many of the cut's rows lie in none of the pieces, each given by its first and its end."""
    start, end = cut.start_sequence, cut.end_sequence + 1
    held = sum(max(min(last, end) - max(first, start), 0) for first, last in pieces.items())
    return end - start - held
