"""Cuts' raw samples in SQL, a compressed piece to a row. Storing one twice changes nothing."""

import math
from collections import defaultdict
from collections.abc import Collection, Sequence

import numpy as np
import sqlalchemy as sa
from numpy.lib import recfunctions

from cutwatch.model.cut import Cut
from cutwatch.model.recording import Recording
from cutwatch.model.samples import CutSamples, PackedSamples, row_type, unpack
from cutwatch.model.ticks import Records
from cutwatch.model.upgrades import FIXED_SIGNALS
from cutwatch.store.sql.database import insert_all_new
from cutwatch.store.sql.lists import among
from cutwatch.store.sql.tables import cut_samples

_FIXED_ROW = row_type(FIXED_SIGNALS)
_BARE_COUNT = sa.func.length(cut_samples.c.rows) // _FIXED_ROW.itemsize
_EXTENTS: sa.Executable = sa.select(
    *cut_samples.c["cut", "first_sequence"], sa.func.coalesce(cut_samples.c["count"], _BARE_COUNT)
).where(among(cut_samples.c.cut, "cuts"))


def add(connection: sa.Connection, *pieces: PackedSamples) -> None:
    stored = [
        {"cut": piece.cut, "first_sequence": piece.first_sequence, "count": piece.count}
        | {"signals": " ".join(piece.signals), "rows": piece.columns}
        for piece in pieces
        if piece.count
    ]
    insert_all_new(connection, cut_samples, stored)


def extents(connection: sa.Connection, cuts: Collection[str]) -> Sequence[sa.Row[str, int, int]]:
    """Each piece of these cuts: its cut, its first sequence, and how many rows it has."""
    return connection.execute(_EXTENTS, {"cuts": cuts}).all()


def recordings(
    connection: sa.Connection,
    cuts: Sequence[Cut],
    unstored: Sequence[CutSamples] = (),
    *,
    most_pieces: int | None = None,
    until: int | None = None,
) -> list[Recording]:
    """Of more than `most_pieces`, only some that lie evenly apart are read, for a glance.

    With `until`, only those that begin by that sequence are.
    """
    piece = cut_samples.c
    query = sa.select(*piece["cut", "count", "signals", "rows"])
    query = query.order_by(piece.cut, piece.first_sequence)
    query = query.where(piece.cut.in_(ids := [cut.id for cut in cuts]))
    if most_pieces and len(stored := sorted(extents(connection, ids))) > most_pieces:
        kept = [each[:2] for each in stored[:: math.ceil(len(stored) / most_pieces)]]
        query = query.where(sa.tuple_(piece.cut, piece.first_sequence).in_(kept))
    query = query if until is None else query.where(piece.first_sequence <= until)
    pieces = defaultdict(list)
    for cut, count, signals, rows in connection.execute(query):
        bare = count is None
        pieces[cut].append(
            np.frombuffer(rows, _FIXED_ROW) if bare else unpack(count, tuple(signals.split()), rows)
        )
    for each in unstored:
        pieces[each.cut].append(each.array())
    return [Recording.of(cut, _joined(cut, pieces[cut.id])) for cut in cuts]


def _joined(cut: Cut, pieces: list[Records]) -> Records:
    """A cut that two releases archived may have pieces that overlap, or differ in their signals."""
    named = [recfunctions.rename_fields(each, {"load": cut.context.load_role}) for each in pieces]
    common = set(cut.context.signals).intersection(*(each.dtype.names or () for each in named))
    layout = row_type(tuple(role for role in cut.context.signals if role in common))
    alike = (p if p.dtype == layout else recfunctions.require_fields(p, layout) for p in named)
    rows = np.frombuffer(b"".join(each.tobytes() for each in alike), layout)
    ordered = (np.diff(rows["sequence"]) > 0).all()
    return rows if ordered else rows[np.unique(rows["sequence"], return_index=True)[1]]
