"""Fit a feed axis's weight, friction and mass to its moves in the air."""

import numpy as np
from numpy.typing import NDArray

from cutwatch.model.machine import AxisCalibration
from cutwatch.model.signals import Floats

MASS_TAPS = 3
# The oil film is thin at a crawl, which adds friction that fades over this speed.
CRAWL_MM_S = 5.0
MOVING_MM_S = 0.5


def fit_axis(
    load_role: str, tick_s: float, position: Floats, load: Floats, air: NDArray[np.bool_]
) -> AxisCalibration | None:
    """One value a tick, with NaN between recordings. None if the moves do not identify it."""
    velocity = (np.roll(position, -1) - np.roll(position, 1)) / (2 * tick_s)
    bend = (np.roll(position, -1) - 2 * position + np.roll(position, 1)) / tick_s**2
    way, speed = np.sign(velocity), np.abs(velocity)
    taps = [np.roll(bend, tap) for tap in range(MASS_TAPS)]
    terms = [np.ones(len(load)), way, way * np.exp(-speed / CRAWL_MM_S), velocity, *taps]
    design = np.column_stack(terms)
    onward = (np.roll(way, 2) == way) & (np.roll(speed, 2) > MOVING_MM_S)
    used = (
        air & onward & (speed > MOVING_MM_S) & np.isfinite(design).all(axis=1) & np.isfinite(load)
    )
    if min((used & (way > 0)).sum(), (used & (way < 0)).sum()) < 50:
        return None
    design, load, weights = design[used], load[used], np.ones(used.sum())
    for _ in range(5):
        solution = np.linalg.lstsq(design * weights[:, None], load * weights)[0]
        residual = load - design @ solution
        weights = 1 / np.sqrt(1 + (residual / (3 * np.median(np.abs(residual)) + 1e-12)) ** 2)
    polarity = float(np.sign(solution[4:].sum()))
    weight, dry, crawl, viscous, *mass = (polarity * solution).tolist()
    if dry <= 0 or np.var(residual) > 0.1 * np.var(load):
        return None
    return AxisCalibration(
        load_role=load_role,
        tick_s=tick_s,
        polarity=polarity,
        weight=weight,
        dry_friction=dry,
        crawl_friction=crawl,
        viscous_friction=viscous,
        mass_taps=tuple(mass),
        noise=float(1.05 * np.median(np.abs(np.diff(residual)))),
        rapid_error=float(np.quantile(np.abs(residual), 0.999)),
    )
