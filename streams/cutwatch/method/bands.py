"""Keep each machine's bands from part to part, as building one costs more than watching its cut."""

from collections.abc import Hashable

from cutwatch.method.margins import Band, Source, build_band

Recipe = tuple[tuple[Source, ...], tuple[float, ...], float, float]

MOST_BANDS = 256


class Bands:
    """One band for each cut of the job in hand, so that old limits and old jobs take no memory."""

    def __init__(self) -> None:
        self._job: Hashable = None
        self._kept: dict[Hashable, tuple[Recipe, Band]] = {}

    def get(self, job: Hashable, cut: Hashable, recipe: Recipe) -> Band:
        """`recipe` holds the arguments of `build_band`."""
        if job != self._job:
            self._job, self._kept = job, {}
        if (kept := self._kept.get(cut)) and kept[0] == recipe:
            return kept[1]
        if not kept and len(self._kept) >= MOST_BANDS:
            # The newest goes: in a program that repeats, the oldest is the one needed next.
            self._kept.popitem()
        band = build_band(*recipe)
        self._kept[cut] = recipe, band
        return band
