"""Where each cut of a job meets the material of one part."""

from dataclasses import dataclass

import numpy as np

from cutwatch.sim.job import Job


@dataclass(frozen=True)
class StockLayer:
    """A layer of material. A facing cut is fed along -X, a turning cut along -Z."""

    move_index: int
    is_facing: bool
    # The layer's outside: a Z for facing, an X for turning.
    surface_mm: float
    # Along the feed: the air from the move's start to the material, then the material.
    air_mm: float
    length_mm: float


def plan_cuts(job: Job, random: np.random.Generator) -> list[StockLayer]:
    """Draw a blank within its tolerances, and take it down cut by cut."""
    radius = job.blank.radius_mm + job.blank.radius_tolerance_mm * random.uniform(-1, 1)
    face = job.blank.face_tolerance_mm * random.uniform(-1, 1)
    cuts = []
    for index, move in enumerate(job.moves):
        if move.feed_mm_rev is None:
            continue
        start_x, start_z = job.start_of(index)
        if move.z == start_z:
            cuts.append(StockLayer(index, True, face, start_x - radius, radius - max(move.x, 0.0)))
            face = move.z
        else:
            cuts.append(StockLayer(index, False, radius, start_z - face, face - move.z))
            radius = move.x
    return cuts
