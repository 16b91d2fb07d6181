"""The faults that limits must find before a cut may be ok, and which of them an envelope finds.

`prover` proves a version by putting these faults into its references. A borrowed or scaled
envelope has no references on its own machine, so `faults_seen` reads the same from its margins.
"""

from collections.abc import Collection
from typing import Literal, NamedTuple

import numpy as np

from cutwatch.limits.envelope_table import AIR_SHARE, LEAST_LEVEL, LOW, MARGINS, MEAN, Table
from cutwatch.limits.fade import FADE_PLACE
from cutwatch.model.limits import Flaw
from cutwatch.model.signals import Floats

FaultKind = Literal["missing", "overload", "loss", "half_loss", "surge"]

# What each fault multiplies the cutting load by, from its place to the end of the cut.
FACTORS: dict[FaultKind, float] = {
    "missing": 0.0,
    "overload": 1.6,
    # A broken tool still rubs a little.
    "loss": 0.1,
    "half_loss": 0.5,
    "surge": 2.0,
}
# Shares of the path in the material.
PLACES = (0.1, 0.3, 0.5, FADE_PLACE, 0.8, 0.85, 0.95)
# Past this, a loss of load cannot be told from a blank that ends a little early.
LAST_REQUIRED = 0.85
# The same for a cut to the spindle's axis, which has a fifth of its torque left here.
LAST_FADING = 0.8


class Fault(NamedTuple):
    kind: FaultKind
    place: float = 0.0


MISSING, OVERLOAD = Fault("missing"), Fault("overload")
_PLACED: tuple[FaultKind, ...] = ("loss", "half_loss", "surge")
FAULTS = (MISSING, OVERLOAD, *(Fault(kind, place) for kind in _PLACED for place in PLACES))


def flaw_of(
    found: Collection[Fault], last: float, *, stepwise: bool = False, brief: bool = False
) -> Flaw | None:
    """Why limits that find only these faults cannot call a cut ok, given the last place needed.

    Where steps are watched, an overload need show only as it sets in. The level of a light cut,
    or of a forging's first, says too little. A cut of under 0.4 s is over before a rise has lasted.
    """
    losses = [MISSING in found, *(Fault("loss", at) in found for at in PLACES if at <= last)]
    if not all(losses):
        return "partly_blind" if any(losses) else "too_light"
    surges = stepwise and (
        brief or last < FADE_PLACE or any(fault.kind == "surge" for fault in found)
    )
    return None if OVERLOAD in found or surges else "too_wide"


def material_of(load: Floats) -> tuple[int, int] | None:
    """The first and the last step at which a cutting load shows the tool in the material."""
    loaded = np.flatnonzero(load > AIR_SHARE * load.max(initial=0.0))
    return (int(loaded[0]), int(loaded[-1])) if len(loaded) else None


def faults_seen(
    table: Table, level_share: float, local_share: float, floor: float
) -> frozenset[Fault]:
    """The losses of load, and the overload, that would leave an envelope with these margins."""
    mean, low = table[:, MEAN].astype(float), table[:, LOW]
    if not (material := material_of(mean)):
        return frozenset()
    first, last = material
    noise = np.hypot(floor, table[:, MARGINS].min(axis=1))
    seen = {OVERLOAD} if 1.0 + level_share < FACTORS["overload"] else set()
    if np.any(low > np.hypot(low * min(level_share, 1.0 - LEAST_LEVEL), noise)):
        seen.add(MISSING)
    least = low - np.hypot(low * local_share, noise)
    for kind in _PLACED[:2]:
        latest = np.flatnonzero(FACTORS[kind] * mean < least).max(initial=-1)
        seen |= {Fault(kind, at) for at in PLACES if first + at * (last - first) <= latest}
    return frozenset(seen)
