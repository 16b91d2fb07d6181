"""Keep envelopes from part to part, as building one costs more than watching its cut."""

from collections.abc import Hashable
from dataclasses import replace

from cutwatch.detection.setup import require_finite
from cutwatch.limits.envelope import Envelope, Source, build_envelope
from cutwatch.limits.envelope_table import DRIVE_MEAN

Recipe = tuple[
    tuple[Source, ...], tuple[float, ...], float, float, tuple[tuple[int, str, float], ...]
]

MOST_ENVELOPES = 256


class EnvelopeCache:
    """One for each cut of the job in hand, so that old limits and old jobs take no memory."""

    def __init__(self) -> None:
        self._job: Hashable = None
        self._kept: dict[Hashable, tuple[Recipe, Envelope]] = {}

    def get(self, job: Hashable, cut: Hashable, recipe: Recipe) -> Envelope:
        """`recipe` holds the arguments of `build_envelope`."""
        if job != self._job:
            self._job, self._kept = job, {}
        if (kept := self._kept.get(cut)) and kept[0] == recipe:
            return kept[1]
        if not kept and len(self._kept) >= MOST_ENVELOPES:
            # The newest goes: in a program that repeats, the oldest is the one needed next.
            self._kept.popitem()
        envelope = build_envelope(*recipe)
        require_finite(
            replace(envelope, table=envelope.table[:, :DRIVE_MEAN]), "fade_path", "drives"
        )
        self._kept[cut] = recipe, envelope
        return envelope
