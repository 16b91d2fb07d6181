"""Features that do not depend on where a window starts. Sizes are logarithms."""

from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

import numpy as np

from cutwatch.cutter.classifiers.arrays import Array
from cutwatch.cutter.signals.spectra import Spectra
from cutwatch.model.signals import Floats

# Points a revolution, eight for each cycle of the highest order.
PROFILE_POINTS = 96
# The load above air counts as at least this share of the load, so that its logarithm is steady.
LEAST_NET_SHARE = 0.02
# Beyond this multiple of the tooth frequency there is little force.
HIGHEST_OVERTONE = 3
# A load this close to the usual idle load is air too: friction changes with warmth.
IDLE_RANGE = (0.6, 1.6)


@dataclass(frozen=True, kw_only=True)
class FeatureLayout:
    """What training found out about the signals, and so how a recording is measured."""

    channels: tuple[str, ...]
    rate_hz: float
    orders: int
    # The strongest order of a good cutter.
    teeth: int
    usual_rpm: tuple[float, float]
    idle: float | None
    least_load: float
    # For each channel, an amplitude too small to mean anything.
    floors: Array


class ColumnKind(Enum):
    # Grows with the cutting force.
    FORCE = auto()
    # A size that holds noise or friction too.
    LEVEL = auto()
    # One size against another, which neither the depth of cut nor the drive's gain changes.
    RATIO = auto()
    # A phase or a direction, from -1 to 1.
    SENSE = auto()


@dataclass(frozen=True)
class Features:
    """A row a window, and a name and a kind for each column."""

    values: Floats
    names: list[str]
    kinds: list[ColumnKind]

    def of_kind(self, *kinds: ColumnKind) -> list[int]:
        return [index for index, kind in enumerate(self.kinds) if kind in kinds]


Columns = dict[str, tuple[Floats, ColumnKind]]


def features_of(spectra: Spectra, layout: FeatureLayout) -> Features:
    load = np.abs(spectra.mean[:, 0])
    net = _size(np.maximum(load - _idle(spectra, layout), LEAST_NET_SHARE * load), layout.floors[0])
    columns: Columns = {
        "level": (_size(load, layout.floors[0]), ColumnKind.LEVEL),
        "load above air": (net, ColumnKind.FORCE),
    }
    for index, role in enumerate(layout.channels):
        for name, (values, kind) in _channel(spectra, index, layout).items():
            columns[f"{role} {name}"] = (values, kind)
            if kind is ColumnKind.FORCE:
                columns[f"{role} {name} against load"] = (values - net, ColumnKind.RATIO)
        if index:
            # Up and down milling load an axis differently.
            columns[f"{role} direction"] = (np.sign(spectra.mean[:, index]), ColumnKind.SENSE)
    values = np.column_stack([values for values, _ in columns.values()])
    return Features(values, list(columns), [kind for _, kind in columns.values()])


def _size(values: Floats, floor: float) -> Floats:
    logarithm: Floats = np.log(np.hypot(values, floor))
    return logarithm


def _channel(spectra: Spectra, index: int, layout: FeatureLayout) -> Columns:
    size = partial(_size, floor=layout.floors[index])
    orders = spectra.orders[:, index, : layout.orders]
    numbers = np.arange(1, layout.orders + 1)
    amplitudes = np.abs(orders)
    of_teeth = numbers % layout.teeth == 0
    periodic = size(np.linalg.norm(amplitudes, axis=1))
    teeth = size(np.linalg.norm(amplitudes[:, of_teeth], axis=1))
    uneven = size(np.linalg.norm(amplitudes[:, ~of_teeth], axis=1))
    # One revolution, with all that does not repeat averaged out.
    angles = np.linspace(0, 2 * np.pi, PROFILE_POINTS, endpoint=False)
    profile = (orders @ np.exp(1j * np.outer(numbers, angles))).real
    peak, trough = size(profile.max(axis=1)), size(profile.min(axis=1))

    columns: Columns = {
        f"order {k}": (size(amplitudes[:, k - 1]), ColumnKind.FORCE) for k in numbers
    }
    columns |= {
        "tooth orders": (teeth, ColumnKind.FORCE),
        "peak": (peak, ColumnKind.FORCE),
        "tooth imbalance": (uneven - teeth, ColumnKind.RATIO),
        "crest": (peak - trough, ColumnKind.RATIO),
        "periodic share": (periodic - size(spectra.ripple[:, index]), ColumnKind.RATIO),
    }
    # A tooth's pulse changes shape as its edge rubs, which shows in its overtones.
    base = orders[:, layout.teeth - 1]
    for multiple in range(2, min(layout.orders // layout.teeth, HIGHEST_OVERTONE) + 1):
        overtone = orders[:, multiple * layout.teeth - 1]
        phase = np.angle(overtone) - multiple * np.angle(base)
        columns[f"overtone {multiple}"] = (
            size(np.abs(overtone)) - size(np.abs(base)),
            ColumnKind.RATIO,
        )
        columns[f"overtone {multiple} cosine"] = (np.cos(phase), ColumnKind.SENSE)
        columns[f"overtone {multiple} sine"] = (np.sin(phase), ColumnKind.SENSE)
    for level, band in enumerate(spectra.bands[:, index].T, 1):
        columns[f"wavelet band {level}"] = (size(band), ColumnKind.LEVEL)
    return columns


def _idle(spectra: Spectra, layout: FeatureLayout) -> float:
    if layout.idle is None:
        return 0.0
    low, high = (share * layout.idle for share in IDLE_RANGE)
    return spectra.idle if spectra.idle is not None and low <= spectra.idle <= high else layout.idle
