"""Keep envelopes from part to part, as building one costs more than watching its cut."""

from collections import OrderedDict
from collections.abc import Hashable
from dataclasses import replace

from cutwatch.detection.setup import require_finite
from cutwatch.limits.envelope import Envelope, Source, build_envelope
from cutwatch.limits.envelope_table import DRIVE_MEAN

Recipe = tuple[
    tuple[Source, ...], tuple[float, ...], float, float, tuple[tuple[int, str, float], ...]
]

# Some tens of megabytes for a channel: 256 of the longest cuts, or thousands of holes.
MOST_ROWS = 256 * 2048
# An envelope that so many cuts have not needed is of a job that is over.
UNUSED_CUTS = 50_000


class EnvelopeCache:
    """One for each cut of the job in hand, so that old limits and old jobs take no memory."""

    def __init__(self) -> None:
        self._job: Hashable = None
        # Each with the count of cuts at its last use, the least recently used first.
        self._kept: OrderedDict[Hashable, tuple[Recipe, Envelope, int]] = OrderedDict()
        self._rows = self._cuts = 0

    def get(self, job: Hashable, cut: Hashable, recipe: Recipe) -> Envelope:
        """`recipe` holds the arguments of `build_envelope`."""
        if job != self._job:
            self._job, self._kept, self._rows = job, OrderedDict(), 0
        self._cuts += 1
        kept = self._kept.pop(cut, None)
        self._rows -= len(kept[1].table) if kept else 0
        envelope = kept[1] if kept and kept[0] == recipe else _checked(build_envelope(*recipe))
        self._rows += len(envelope.table)
        while self._kept and self._rows > MOST_ROWS:
            # Else the newest goes: in a program that repeats, the oldest is the one needed next.
            unused = self._cuts - next(iter(self._kept.values()))[2] > UNUSED_CUTS
            self._rows -= len(self._kept.popitem(last=not unused)[1][1].table)
        self._kept[cut] = recipe, envelope, self._cuts
        return envelope


def _checked(envelope: Envelope) -> Envelope:
    require_finite(replace(envelope, table=envelope.table[:, :DRIVE_MEAN]), "fade_path", "drives")
    return envelope
