"""A cut is ok only if its drives showed its load to the end. Raising no alarm is not enough."""

import math

from cutwatch.detection.detectors.steps.state import DriveSteps, StepCheck

# A level under this share of `absent_level` may be none, however uncertain it is.
SHOWN_SHARE = 0.8
# A drive whose level is known to this share shows well enough whether there was any load.
TELLING_ERROR = 0.2


def load_is_in_doubt(check: StepCheck) -> bool:
    watched = [own for own in check.drives if own.watched]
    if not watched:
        return False
    measured = [own for own in watched if own.level_weight]
    telling = [own for own in measured if math.sqrt(own.least_level_variance) < TELLING_ERROR]
    suspect = any(own.suspect or own.lately_suspect for own in watched)
    return suspect or not any(map(_shows_load, telling or measured))


def end_is_unseen(check: StepCheck) -> bool:
    """Whether meters took no sample late enough in the cut to rule out a break."""
    metered = [own for own in check.drives if own.watched and own.metered]
    return bool(metered) and not any(own.ended for own in metered)


def _shows_load(own: DriveSteps) -> bool:
    return own.level_sum / own.level_weight > SHOWN_SHARE * own.absent_level
