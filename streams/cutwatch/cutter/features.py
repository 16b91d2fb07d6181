"""Features that do not depend on where a window starts. Sizes are logarithms."""

from dataclasses import dataclass

import numpy as np

from cutwatch.cutter.arrays import Array
from cutwatch.cutter.spectra import Spectra
from cutwatch.signals import Floats

PROFILE_POINTS = 96
# A load this close to the usual idle load is air too: friction changes with warmth.
IDLE_RANGE = (0.6, 1.6)


@dataclass(frozen=True, kw_only=True)
class Layout:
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


@dataclass(frozen=True)
class Features:
    """A row a window. `forces` marks the columns that grow with the cutting force."""

    values: Floats
    names: list[str]
    forces: Floats


def features_of(spectra: Spectra, layout: Layout) -> Features:
    columns: dict[str, tuple[Floats, bool]] = {}
    for index, role in enumerate(layout.channels):
        for name, column in _channel(spectra, index, layout).items():
            columns[f"{role} {name}"] = column
    return Features(
        np.column_stack([values for values, _ in columns.values()]),
        list(columns),
        np.array([force for _, force in columns.values()], dtype=float),
    )


def _channel(spectra: Spectra, index: int, layout: Layout) -> dict[str, tuple[Floats, bool]]:
    def size(values: Floats) -> Floats:
        logarithm: Floats = np.log(np.hypot(values, layout.floors[index]))
        return logarithm

    orders = spectra.orders[:, index, : layout.orders]
    numbers = np.arange(1, layout.orders + 1)
    amplitudes = np.abs(orders)
    of_teeth = numbers % layout.teeth == 0
    periodic = size(np.linalg.norm(amplitudes, axis=1))
    teeth = size(np.linalg.norm(amplitudes[:, of_teeth], axis=1))
    # One revolution, with all that does not repeat averaged out.
    angles = np.linspace(0, 2 * np.pi, PROFILE_POINTS, endpoint=False)
    profile = (orders @ np.exp(1j * np.outer(numbers, angles))).real
    peak, trough = size(profile.max(axis=1)), size(profile.min(axis=1))

    columns = {f"order {k}": (size(amplitudes[:, k - 1]), True) for k in numbers}
    columns |= {
        "tooth orders": (teeth, True),
        "peak": (peak, True),
        "tooth imbalance": (size(np.linalg.norm(amplitudes[:, ~of_teeth], axis=1)) - teeth, False),
        "crest": (peak - trough, False),
        "periodic share": (periodic - size(spectra.ripple[:, index]), False),
    }
    # A tooth's pulse changes shape as its edge rubs, which shows in its overtones.
    base = orders[:, layout.teeth - 1]
    for multiple in range(2, min(layout.orders // layout.teeth, 3) + 1):
        overtone = orders[:, multiple * layout.teeth - 1]
        phase = np.angle(overtone) - multiple * np.angle(base)
        columns[f"overtone {multiple}"] = (size(np.abs(overtone)) - size(np.abs(base)), False)
        columns[f"overtone {multiple} cosine"] = (np.cos(phase), False)
        columns[f"overtone {multiple} sine"] = (np.sin(phase), False)
    for level, band in enumerate(spectra.bands[:, index].T, 1):
        columns[f"wavelet band {level}"] = (size(band), False)
    if index == 0:
        load = np.abs(spectra.mean[:, 0])
        net = size(np.maximum(load - _idle(spectra, layout), 0.02 * load))
        columns |= {
            "level": (size(load), False),
            "load above air": (net, True),
            "teeth against load": (teeth - net, False),
        }
    return columns


def _idle(spectra: Spectra, layout: Layout) -> float:
    if layout.idle is None:
        return 0.0
    low, high = (share * layout.idle for share in IDLE_RANGE)
    return spectra.idle if spectra.idle is not None and low <= spectra.idle <= high else layout.idle
