"""How alike two machines are, from their parameterisation runs and the cuts that they share."""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from cutwatch.limits.calibration import friction_at
from cutwatch.limits.naming.operations import SAME_PASS_MM, START_MM, Difference, same_feature
from cutwatch.model.cut import Signature
from cutwatch.model.machine import Calibration, Machine
from cutwatch.model.program import Feature
from cutwatch.model.reasons import Reason, Why
from cutwatch.model.roles import LOADS, quantity_of

# The ratios that each cost a factor of e^-1/2 in similarity.
INERTIA_RATIO = 1.6
FRICTION_RATIO = 3.0
NOISE_RATIO = 4.0
GAIN_RATIO = 1.3
GAIN_SCATTER = 0.1
# Friction is compared at speeds that every spindle reaches.
COMPARED_RPM = (500.0, 1000.0, 2000.0)

# A current or a percentage means the same load only on the same drive.
SAME_DRIVE = 0.9
# Past this, the machines' shared cuts differ by more than one gain explains.
MOST_SCATTER = 0.12


@dataclass(frozen=True)
class Gain:
    group: str
    gain: float
    scatter: float


class Traits(NamedTuple):
    """Of one drive, each in units of its ratio; or of many, as arrays."""

    inertia: Any
    friction: Any
    noise: Any
    # A number for its gain group. NaN, which equals no other, if it has none.
    group: Any
    gain: Any
    scatter: Any


def gain_between(target: Machine, source: Machine, load_role: str) -> float | None:
    """What the source's loads are multiplied by on the target, where shared cuts show it."""
    if (
        load_role not in LOADS
        or target.gain_group is None
        or target.gain_group != source.gain_group
    ):
        return None
    return target.gain / source.gain


def similarity(target: Machine, source: Machine, load_role: str) -> float:
    """Of one drive, from 0 to 1: a Gaussian of the log ratios of inertia, friction, noise, gain."""
    own, other = traits_of(target, load_role), traits_of(source, load_role)
    return math.exp(-0.5 * squared_distance(own, other)) if own and other else 0.0


def squared_distance(own: Traits, other: Traits) -> Any:
    drives = (own.inertia - other.inertia) ** 2 + (own.friction - other.friction) ** 2
    gains = (own.gain - other.gain) ** 2 + own.scatter**2 + other.scatter**2
    return drives + (own.noise - other.noise) ** 2 + (own.group == other.group) * gains


def traits_of(machine: Machine, load_role: str) -> Traits | None:
    """None unless the drive has a calibration that can be compared."""
    calibration = machine.calibration_for(load_role)
    if not (drive := calibration and _drive_traits(calibration)):
        return None
    if not (machine.gain > 0 and gain_between(machine, machine, load_role)):
        return Traits(*drive, math.nan, 0.0, 0.0)
    gain = math.log(machine.gain) / math.log(GAIN_RATIO)
    return Traits(
        *drive, float(hash(machine.gain_group)), gain, machine.gain_scatter / GAIN_SCATTER
    )


def objection(target: Machine, source: Machine, load_role: str) -> Reason | None:
    """Why the target must not use the source's limits, if there is a reason."""
    for machine in (target, source):
        if not machine.calibration_for(load_role):
            return Reason(Why.UNCALIBRATED, (machine.name,))
    if not source.healthy:
        return Reason(Why.LENDER_UNHEALTHY, (source.name,))
    gain = gain_between(target, source, load_role)
    if gain and math.hypot(target.gain_scatter, source.gain_scatter) > MOST_SCATTER:
        return Reason(Why.LENDER_DISAGREES, (source.name, target.name))
    absolute = gain or quantity_of(load_role) == "torque"
    if not absolute and similarity(target, source, load_role) < SAME_DRIVE:
        return Reason(Why.LENDER_OTHER_DRIVE, (source.name, load_role))
    return None


def shared_features(cuts: Iterable[tuple[str, Feature, float]]) -> list[dict[str, float]]:
    """Group one scope's planned operations, each a machine, feature and level, by their cut."""
    nearby: dict[tuple[int, ...], list[tuple[Feature, dict[str, float]]]] = defaultdict(list)
    for machine, feature, level in cuts:
        groups = nearby[tuple(round(value) for value in feature.start)]
        if same := next((levels for f, levels in groups if same_feature(feature, f)), None):
            same[machine] = level
        else:
            groups.append((feature, {machine: level}))
    return [levels for groups in nearby.values() for _, levels in groups]


def shared_levels(cuts: Iterable[tuple[str, Signature, float]]) -> list[dict[str, float]]:
    """Group one scope's operations, each a machine, signature and level, into the same cuts.

    A cut that could be either of two passes is left out: a wrong pair would bend the gains.
    """
    groups: list[tuple[Signature, dict[str, float]]] = []
    for machine, signature, level in sorted(cuts, key=lambda cut: cut[0]):
        pairs = [(Difference(signature, first), levels) for first, levels in groups]
        alike = [(d, levels) for d, levels in pairs if d.same_data and d.along <= START_MM]
        alike = [(d, levels) for d, levels in alike if not (d.other_job or d.other_pass)]
        same = [levels for d, levels in alike if d.across <= SAME_PASS_MM]
        if not same and len(alike) == 1 and alike[0][0].across <= START_MM:
            same = [alike[0][1]]
        if len(same) == 1 and machine not in same[0]:
            same[0][machine] = level
        else:
            groups.append((signature, {machine: level}))
    return [levels for _, levels in groups]


def fit_gains(shared: Iterable[dict[str, float]]) -> dict[str, Gain]:
    """Each machine's gain, from the load level that each shared operation has on each machine."""
    tables = [
        {machine: math.log(level) for machine, level in levels.items()}
        for levels in shared
        if len(levels) > 1
    ]
    names = sorted({machine for table in tables for machine in table})
    if not names:
        return {}
    # Imported here: only the batch job needs it, and it is slow to load.
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components
    from scipy.sparse.linalg import lsqr

    column = {name: index for index, name in enumerate(names)}
    cells = [(column[m], len(names) + k, v) for k, t in enumerate(tables) for m, v in t.items()]
    machines, operations, levels = map(np.array, zip(*cells, strict=True))
    size = len(names) + len(tables)
    rows = np.tile(np.arange(len(cells)), 2)
    design = coo_array((np.ones(len(rows)), (rows, np.append(machines, operations))))
    solution = lsqr(design, levels, atol=1e-9, btol=1e-9)[0]
    squares = (levels - design @ solution) ** 2
    scatter = np.sqrt(np.bincount(machines, squares) / np.bincount(machines))

    links = coo_array((np.ones(len(cells)), (machines, operations)), shape=(size, size))
    members: dict[int, list[int]] = defaultdict(list)
    for index, group in enumerate(connected_components(links, directed=False)[1][: len(names)]):
        members[group].append(index)
    gains = {}
    for group_members in members.values():
        centre = np.median(solution[group_members])
        for index in group_members:
            gain = math.exp(solution[index] - centre)
            gains[names[index]] = Gain(names[group_members[0]], gain, float(scatter[index]))
    return gains


@lru_cache(maxsize=16384)
def _drive_traits(calibration: Calibration) -> tuple[float, float, float] | None:
    try:
        friction = float(friction_at(calibration, np.array(COMPARED_RPM)).mean())
        return (
            math.log(calibration.inertia) / math.log(INERTIA_RATIO),
            math.log(friction) / math.log(FRICTION_RATIO),
            math.log(calibration.noise[1]) / math.log(NOISE_RATIO),
        )
    except (ValueError, IndexError):
        # One machine's damaged calibration must not keep the others from being indexed.
        return None
