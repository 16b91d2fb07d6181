"""Find cuts of whose samples the broker dropped some: no references, and never judged late."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import sqlalchemy as sa

from cutwatch.model.cut import Cut, CutSamples
from cutwatch.model.layout import RAW, RAW_RING
from cutwatch.store.sql.database import Database
from cutwatch.store.sql.tables import cut_samples

TORN = "some of its samples never reached the archive"
# A dropped message holds a whole ring. A cut that is recognised late lacks fewer of its first rows.
MOST_LACKING = RAW_RING // 2


def mark_torn(database: Database, events: Sequence[Cut | CutSamples]) -> Sequence[Cut | CutSamples]:
    if not (sound := [e for e in events if isinstance(e, Cut) and not e.disturbance]):
        return events
    arrived = {(e.cut, e.first_sequence): e.rows for e in events if isinstance(e, CutSamples)}
    piece = cut_samples.c
    query = sa.select(piece.cut, piece.first_sequence, sa.func.length(piece.rows))
    with database.read() as connection:
        stored = connection.execute(query.where(piece.cut.in_([cut.id for cut in sound]))).all()
        ends: defaultdict[str, dict[int, int]] = defaultdict(dict)
        for cut_id, first, size in (*stored, *((*key, len(rows)) for key, rows in arrived.items())):
            ends[cut_id][first] = first + size // RAW.itemsize

        def is_torn(cut: Cut) -> bool:
            first = min(ends[cut.id])
            if _lacking(ends[cut.id], max(first, cut.start_sequence), cut) >= MOST_LACKING:
                return True
            if first - cut.start_sequence < MOST_LACKING:
                return False
            # A cut starts with its move, but its rows only a ring before its signal comes on.
            opening = sa.select(piece.rows).filter_by(cut=cut.id, first_sequence=first)
            rows = arrived.get((cut.id, first)) or connection.scalar(opening) or b""
            return bool((abs(np.frombuffer(rows, RAW)["cut_signal"][:1]) > 0.5).any())

        torn = {cut.id for cut in sound if ends[cut.id] and is_torn(cut)}
    return [
        replace(e, disturbance=TORN, learning=False) if isinstance(e, Cut) and e.id in torn else e
        for e in events
    ]


def _lacking(pieces: dict[int, int], start: int, cut: Cut) -> int:
    """How many of the cut's rows from `start` on lie in no piece. Each is its first and its end."""
    end = cut.end_sequence + 1
    held = sum(max(min(last, end) - max(first, start), 0) for first, last in pieces.items())
    return end - start - held
