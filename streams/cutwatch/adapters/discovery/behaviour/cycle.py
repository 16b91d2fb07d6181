"""Whether a machine has been heard for long enough: its motion repeats, or has ended."""

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.signal import correlate

from cutwatch.adapters.discovery.behaviour.observed import Observed
from cutwatch.adapters.discovery.behaviour.shapes import Shape, shapes_of
from cutwatch.model.signals import Floats

# The passes of one cycle are much alike, so that a shorter time may repeat within a part.
_SHORTEST_S = 20.0
# This share of all that was heard, at its end, must have been heard before.
_REPEATED_SHARE = 0.3
# Two stretches are alike if they differ by less than this share of their variance.
_ALIKE = 0.02
# A stretch with less motion than this is no repeat.
_LEAST_SPREAD_MM = 1.0
# A machine that has stood for this long has finished its part.
_FINISHED_S = 30.0
# Motion is compared at this step, blurred over this long and at least so many steps.
_STEP_S, _BLUR_S, _BLUR_STEPS = 0.05, 0.5, 5
# So that a speed's range counts about as much as a slide's.
_MM_FOR_RPM = 0.03
# A signal stands while it keeps within this share of its range.
_STANDS = 0.01


def has_seen_a_part(observed: Observed) -> bool:
    shapes, every = shapes_of(observed), observed.steps(_STEP_S)
    paths = np.array(
        [
            observed.values[index][::every] * (_MM_FOR_RPM if shape is Shape.SPEED else 1.0)
            for index, shape in shapes.items()
            if shape in (Shape.POSITION, Shape.POSITION_OR_SPEED, Shape.SPEED)
        ]
    )
    if not len(paths):
        return False
    step_s = every * observed.step_s
    # A rapid move is never sampled twice alike.
    paths = uniform_filter1d(paths - paths[:, :1], max(_BLUR_STEPS, round(_BLUR_S / step_s)))
    rows = paths.shape[1]
    if rows * step_s < _SHORTEST_S:
        return False
    last = paths[:, -round(_FINISHED_S / step_s) :]
    if (np.ptp(last, axis=1) <= _STANDS * np.ptp(paths, axis=1)).all():
        return True
    length = round(_REPEATED_SHARE * rows)
    return _was_heard_before(paths[:, -length:], paths[:, :-length])


def _was_heard_before(end: Floats, earlier: Floats) -> bool:
    ones = np.ones(end.shape[1])
    differences = sum(
        correlate(before**2, ones, "valid") - 2 * correlate(before, own, "valid") + own @ own
        for own, before in zip(end, earlier, strict=True)
    )
    spread = end.var(axis=1).sum()
    return bool(spread > _LEAST_SPREAD_MM**2 and np.min(differences) / len(ones) < _ALIKE * spread)
