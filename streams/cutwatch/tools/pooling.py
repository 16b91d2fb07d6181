"""Pool a tool's loads in all its operations into one level: a logarithm, on a scale of its own."""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, median

from cutwatch.tools.edge_cut import EdgeCut, Force

# Each cycle moves a gauge's offset and scatter by this share of what it shows.
FOLLOWING_SHARE = 0.15
# No gauge is trusted beyond this error, so that none outweighs all the others.
LEAST_ERROR = 0.02
# A jump within this range, as new limits take over, is theirs. A smaller one is left alone, or
# frequent versions would swallow the wear; a larger one is the tool's.
RESCALED_FROM, RESCALED_TO = 0.03, 0.2
# It takes so many gauges to outvote one.
FEWEST_TO_OUTVOTE = 3
# More add nothing, and each is stored with its edge.
MOST_GAUGES = 100


@dataclass(frozen=True, kw_only=True)
class Gauge:
    """One drive in one operation."""

    # The logarithm of its load at a level of 0.
    offset: float
    # Of its level about the others'. It is large where the blank's stock varies.
    variance: float = 0.0
    limit_versions: tuple[int, ...] = ()


@dataclass(frozen=True)
class Pooled:
    level: float
    error: float
    gauges: Mapping[str, Gauge]


def pool(
    gauges: Mapping[str, Gauge], cuts: Sequence[EdgeCut], force: Force, expected: float
) -> Pooled | None:
    """The level of one cycle's cuts. New gauges are set to the others, or else to `expected`."""
    logs: dict[str, list[float]] = defaultdict(list)
    errors, versions = {}, {}
    for cut in cuts:
        for each in (each for each in cut.loads if each.force == force):
            name = f"{cut.operation} {each.signal}"
            if name in gauges or name in logs or len(logs) < MOST_GAUGES:
                logs[name].append(math.log(each.load))
                errors[name], versions[name] = max(each.error, LEAST_ERROR), cut.limit_versions
    if not logs:
        return None
    loads = {name: fmean(values) for name, values in logs.items()}
    levels = {name: load - gauges[name].offset for name, load in loads.items() if name in gauges}
    steady = [levels[name] for name in levels if gauges[name].limit_versions == versions[name]]
    expected = median(steady) if steady else expected
    for name in [name for name in levels if gauges[name].limit_versions != versions[name]]:
        if RESCALED_FROM < abs(levels[name] - expected) < RESCALED_TO:
            del levels[name]

    # Where the gauges disagree, those near the middle count most.
    middle = median(levels.values()) if len(levels) >= FEWEST_TO_OUTVOTE else None
    misses = {name: 0.0 if middle is None else own - middle for name, own in levels.items()}
    weights = {
        name: 1 / (errors[name] ** 2 + gauges[name].variance + misses[name] ** 2) for name in levels
    }
    level = fmean(list(levels.values()), list(weights.values())) if levels else expected

    followed = {}
    for name, load in loads.items():
        gauge = Gauge(offset=load - level)
        if name in levels:
            old = gauges[name]
            gauge = Gauge(
                offset=old.offset + FOLLOWING_SHARE * (levels[name] - level),
                variance=old.variance + FOLLOWING_SHARE * (misses[name] ** 2 - old.variance),
            )
        followed[name] = replace(gauge, limit_versions=versions[name])
    kept = [*followed.items(), *(each for each in gauges.items() if each[0] not in followed)]
    error = sum(error**-2 for error in errors.values()) ** -0.5
    return Pooled(level, error, dict(kept[:MOST_GAUGES]))
