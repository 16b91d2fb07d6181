"""Find cuts that lost samples in the broker. They become no references, nor are judged late."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from cutwatch.model.cut import Cut
from cutwatch.model.reasons import Reason, Why
from cutwatch.model.roles import channel_role
from cutwatch.model.samples import PIECE_SAMPLES, PackedSamples
from cutwatch.store.sql.archive import samples
from cutwatch.store.sql.database import Database

# A dropped message holds a whole piece. A cut that is recognised late lacks fewer rows at first.
MOST_LACKING = PIECE_SAMPLES // 2


def mark_torn(
    database: Database, events: Sequence[Cut | PackedSamples]
) -> Sequence[Cut | PackedSamples]:
    if not (sound := [e for e in events if isinstance(e, Cut) and not e.why_no_reference]):
        return events
    arrived = {(e.cut, e.first_sequence): e for e in events if isinstance(e, PackedSamples)}
    with database.read() as connection:
        stored = samples.extents(connection, [cut.id for cut in sound])
        ends: defaultdict[str, dict[int, int]] = defaultdict(dict)
        for cut_id, first, count in (
            *stored,
            *((*key, piece.count) for key, piece in arrived.items()),
        ):
            ends[cut_id][first] = first + count

        def is_torn(cut: Cut) -> bool:
            first = min(ends[cut.id])
            if _lacking(ends[cut.id], max(first, cut.start_sequence), cut) >= MOST_LACKING:
                return True
            if first - cut.start_sequence < MOST_LACKING:
                return False
            # With a cut signal, rows begin only shortly before it comes on, which may be long after
            # the move. So the start is missing only if the signal is on in the first row.
            piece = arrived.get((cut.id, first))
            rows = piece.array() if piece else samples.recordings(connection, [cut])[0].rows
            signal = channel_role(cut.context.channel, "cut_signal")
            return signal not in cut.context.signals or bool((abs(rows[signal][:1]) > 0.5).any())

        torn = {cut.id for cut in sound if ends[cut.id] and is_torn(cut)}
    why = Reason(Why.SAMPLES_TORN)
    return [
        replace(e, why_no_reference=why, learning=False)
        if isinstance(e, Cut) and e.id in torn
        else e
        for e in events
    ]


def _lacking(pieces: dict[int, int], start: int, cut: Cut) -> int:
    """How many of the cut's rows from `start` on lie in no piece. `pieces` maps first to end."""
    end = cut.end_sequence + 1
    held = sum(max(min(last, end) - max(first, start), 0) for first, last in pieces.items())
    return end - start - held
