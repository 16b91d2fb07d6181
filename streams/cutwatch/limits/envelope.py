"""Turn reference curves, of this machine or others, into the envelope that one machine is held to.

Each margin is built from its causes: the process's spread, the target's own noise in place of the
source's, and a share of the load for gain error and batch.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, stdtrit

from cutwatch.limits.allowances import WITHOUT_STEPS, Allowance, allowance_for
from cutwatch.limits.approved import admit, admit_drive
from cutwatch.limits.drive_limits import DriveLimits, hold_drives, last_place, steps_seen
from cutwatch.limits.envelope_table import (
    CHIP,
    CHIP_EXPONENT,
    HIGH,
    LOW,
    MARGIN,
    MARGINS,
    MEAN,
    PEAK_QUANTILE,
    PLACE,
    TABLE_COLUMNS,
    Table,
)
from cutwatch.limits.fade import FADE_PLACE, NOISE_WINDOW, fade_start
from cutwatch.limits.places.table import table_of
from cutwatch.limits.proof import visibility
from cutwatch.limits.reference_curve import ROW, TICKS_A_STEP, peak_of, rows_of, shifted_bounds
from cutwatch.model.limits import (
    BATCH_SHARE,
    FEWEST_TO_ALARM,
    FEWEST_TO_WATCH,
    FULL_SET,
    Alarming,
    Flaw,
    ReferenceCurve,
)
from cutwatch.model.signals import Floats
from cutwatch.model.ticks import SPINDLE, TICK_S, WINDOWS

# Standard deviations of noise for each window. Short windows are tried more often.
SIGMAS = np.array([5.0, 4.5, 4.2, 4.2])
# They widen by Student's t, whose tails would make the margins useless with fewer degrees.
LEAST_FREEDOM = 4.0
# The share by which one drive's gain is off against another's: unknown, or measured on shared cuts.
GAIN_SHARE, MEASURED_GAIN_SHARE = 0.09, 0.04
# The share by which a sound cut's load wanders around its own level.
LOCAL_SHARE = 0.12
# No margin is narrower than this share of the peak load, however alike the references are.
FLOOR_SHARE = 0.045
# Under this share of the spindle's friction, a cut's load is outweighed by what is wrong in its
# tare and its inertia. The step detector follows those errors, so it alone checks such a cut.
LIGHT_SHARE = 0.8
# With no air to tare in, the lower loads (this quantile) may be mostly friction, which changes by
# this share with warmth.
UNTARED_QUANTILE, UNTARED_SHARE = 0.25, 0.3
# The level's margin holds the next sound cut with this probability on each side. With two or three
# references that would take dozens of standard deviations, so they are capped.
LEVEL_CONFIDENCE, MOST_LEVEL_SIGMAS = 0.995, 8.0
# The fewest references widen the margins by this share, and a full set not at all.
FEW_WIDENING = 0.5
# Where the blank may have ended, the least load lies this share of the peak below zero, so that
# air stays within it.
OPEN_END_SHARE = 0.15
# A stream is slower than its references if its period is this many times theirs. It averages less
# noise away, and can fold the teeth's ripple into any window. So each window gets a share of the
# shortest one's variance, and the short ones a factor on top.
SLOWER_PERIOD = 1.25
ALIASED_SHARES = 0.25 ** np.arange(WINDOWS)
ALIASED_FACTORS = np.array([3.0, 3.0, 1.0, 1.0])


@dataclass(frozen=True)
class OpenEnds:
    """For a blank whose edges no reference shows: where the load cannot be demanded, in mm."""

    latest_entry: float
    # How long the load takes to build up, from wherever the tool meets the material.
    ramp: float
    leaving: float


@dataclass(frozen=True)
class Source:
    """A reference curve, and its factor to the target's scale: None if that was never measured."""

    curve: ReferenceCurve
    gain: float | None = 1.0
    own: bool = True
    # The share by which the level may be off because the curve is that of another cut.
    uncertainty: float = 0.0
    ends: OpenEnds | None = None


@dataclass(frozen=True, kw_only=True)
class Envelope:
    """What the kernel checks a cut against, and what its verdict needs."""

    table: Table
    step: float
    tolerance: float
    length: float = 0.0
    air_path: float = 0.0
    air_load: float | None
    inertia: float = 0.0
    entry_path: float = 0.0
    ramp: float = 0.0
    # From where the load fades to the axis, and its noise over `fade.NOISE_WINDOW`.
    fade_path: float = np.inf
    fade_noise: float = 0.0
    peak: float
    level_share: float
    local_share: float = 0.0
    floor: float = 0.0
    # Few references widen the limits, but a cut is ok only within those that a full set would
    # give: this share on its level, and this factor on the square of each window's margin.
    ok_level_share: float = 0.0
    ok_squares: float = 1.0
    references: int
    alarms: Alarming
    # The faults that would leave this envelope, and why no cut within it is ok, if that is so.
    sees: frozenset[visibility.Fault]
    flaw: Flaw | None
    allowance: Allowance = WITHOUT_STEPS
    drives: tuple[DriveLimits, ...] = ()
    # Only the step detector checks the cut; its references' spindle showed nothing; and the axes
    # see enough without the spindle.
    steps_only: bool
    spindle_blind: bool = False
    axes_suffice: bool = False


def build_envelope(
    sources: tuple[Source, ...],
    noise: tuple[float, ...],
    period_s: float,
    sensitivity: float,
    drives: tuple[tuple[int, str, float], ...] = (),
) -> Envelope:
    """Pool the sources on the first one's steps, for a machine with this noise and period.

    `drives` has the number, the signal and the noise of each of its calibrated drives.
    """
    first = sources[0].curve
    if first.spots:
        return _by_place(first, sensitivity)
    references = sum(source.curve.references for source in sources)
    proof = max((source.curve for source in sources), key=_proof_rank).proof
    sensitivity /= proof.widening if proof else 1.0
    shares = np.array([source.curve.references / references for source in sources])
    rows = [_aligned(source, first, period_s) for source in sources]
    mean = shares @ np.stack([mean for mean, _, _ in rows])
    process = np.tensordot(shares, np.stack([process for _, process, _ in rows]), 1)
    # The mean itself is uncertain by the spread of the references that it was taken from.
    uncertain = np.tensordot(shares, np.stack([total for _, _, total in rows]), 1) / references
    freedom = np.sum([source.curve.freedom for source in sources], axis=0)
    sigmas = -stdtrit(np.maximum(freedom, LEAST_FREEDOM), ndtr(-SIGMAS))

    tolerance = max(source.curve.tolerance for source in sources)
    tolerance += _travel(first) * max(period_s / first.period_s - 1.0, 0.0)
    table = np.empty((len(mean), TABLE_COLUMNS), np.float32)
    table[:, MEAN] = mean
    reach = int(np.ceil(tolerance / first.step))
    table[:, LOW], table[:, HIGH] = shifted_bounds(mean, reach)
    # The rows up to where the blank may end.
    closed = len(mean)
    if (ends := sources[0].ends) and ends.leaving:
        closed = max(closed - int(np.ceil(ends.leaving / first.step)), 0)
        table[closed:, LOW] = -OPEN_END_SHARE * mean.max()
    table[:, CHIP] = rows_of(first)["chip"]
    table[:, PLACE:MARGIN] = rows_of(first)["place"]
    table[:, MARGINS] = sigmas * np.sqrt(process + uncertain + np.square(noise)) / sensitivity

    few = 1.0 + FEW_WIDENING * max(FULL_SET - references, 0) / (FULL_SET - FEWEST_TO_WATCH)
    peak = max(float(np.quantile(mean, PEAK_QUANTILE, method="higher")), 1e-9)
    level_share = few * _level_share(sources, shares, references) / sensitivity
    ok_level_share = _level_share(sources, shares, max(references, FULL_SET)) / sensitivity
    if approved := sources[0].own and first.approved:
        admitted = admit(table, approved, reach)
        level_share, ok_level_share = max(level_share, admitted), max(ok_level_share, admitted)
    floor = few * FLOOR_SHARE * peak / sensitivity
    if first.air_load is None:
        friction = np.quantile(mean, UNTARED_QUANTILE)
        floor = float(np.hypot(floor, UNTARED_SHARE * friction / sensitivity))
    sees = visibility.faults_seen(
        table[:closed], ok_level_share, LOCAL_SHARE / sensitivity, floor / few
    )
    best = sources[0]
    held = hold_drives(
        table,
        first,
        drives,
        gain=best.gain,
        own=best.own,
        tolerance=tolerance,
        sensitivity=sensitivity / few,
    )
    if approved:
        curves = {each.drive: each for each in first.drives}
        held = tuple(admit_drive(table, each, curves[each.drive], reach) for each in held)
    by_axes = steps_seen(table, first, tuple(each for each in held if each.drive != SPINDLE))
    allowance = allowance_for({each.drive for each in held})
    light = first.metered or (
        any(each.drive == SPINDLE for each in held)
        and peak < LIGHT_SHARE * first.drives[0].friction
    )
    sees = (frozenset() if first.spindle_blind or light else sees) | steps_seen(table, first, held)
    fade_path = fade_start(mean, table[:, PLACE].astype(float), first.step)
    # Near the axis a break shows in the fade and not in the margins. The proof has covered that.
    last = FADE_PLACE if fade_path < np.inf else visibility.LAST_REQUIRED
    last = min(last, last_place(first))
    # A proof that had all these drives has tried them better than their margins can tell.
    tried = held and best.own and len(sources) == 1 and len(held) == len(first.drives)
    unseen = None if tried else visibility.flaw_of(sees, last, stepwise=bool(held))
    alarms = proof.alarms if proof else "limits"
    if references < FEWEST_TO_ALARM and alarms == "limits":
        alarms = "breakage"
    return Envelope(
        table=table,
        step=first.step,
        tolerance=tolerance,
        length=min(source.curve.length for source in sources),
        air_path=min(source.curve.air_length for source in sources),
        air_load=first.air_load,
        inertia=first.inertia,
        entry_path=ends.latest_entry if ends else 0.0,
        ramp=ends.ramp if ends else 0.0,
        fade_path=fade_path,
        fade_noise=float(table[:, MARGIN + NOISE_WINDOW].min() / sigmas[NOISE_WINDOW]),
        peak=peak,
        level_share=level_share,
        local_share=few * LOCAL_SHARE / sensitivity,
        floor=floor,
        ok_level_share=ok_level_share,
        ok_squares=few**-2,
        references=references,
        alarms=alarms,
        sees=sees,
        flaw=(proof.flaw or unseen) if proof else "unproved",
        allowance=allowance.divided(max(sensitivity, 1.0)).down_to(first.fresh_level),
        drives=held,
        spindle_blind=first.spindle_blind,
        steps_only=first.spindle_blind or light,
        axes_suffice=not visibility.flaw_of(by_axes, last, stepwise=True),
    )


def _by_place(curve: ReferenceCurve, sensitivity: float) -> Envelope:
    """A slow source has only the `places` detector, whose margins `level_share` multiplies."""
    proof, table = curve.proof, table_of(curve)
    alarms = proof.alarms if proof and curve.references >= FEWEST_TO_ALARM else "none"
    return Envelope(
        table=table,
        step=curve.step,
        tolerance=curve.tolerance,
        air_load=curve.air_load,
        peak=max(peak_of(curve), 1e-9),
        level_share=(proof.widening if proof else 1.0) / sensitivity,
        references=curve.references,
        alarms=alarms,
        sees=frozenset(),
        flaw=proof.flaw if proof else "unproved",
        steps_only=True,
    )


def level_at_chip(curve: ReferenceCurve) -> float:
    """The peak load for a feed of 1 mm a revolution, to compare machines by."""
    chip = float(np.median(rows_of(curve)["chip"]))
    return float(peak_of(curve) / chip**CHIP_EXPONENT)


def _proof_rank(curve: ReferenceCurve) -> tuple[bool, int]:
    """Pooled sources take the best proof among them. `visibility` then checks the pool itself."""
    return curve.proof is not None and curve.proof.flaw is None, curve.references


def _travel(curve: ReferenceCurve) -> float:
    """About how far the references moved in one sample."""
    return curve.step / TICKS_A_STEP * min(curve.period_s / TICK_S, 1.0)


def _aligned(
    source: Source, onto: ReferenceCurve, period_s: float
) -> tuple[Floats, Floats, Floats]:
    """A source's mean, process variance and whole variance, on the steps of `onto`."""
    curve = source.curve
    places = (np.arange(len(onto.rows) // ROW.itemsize) + 0.5) * onto.step
    rows = rows_of(curve).take((places / curve.step).astype(int), mode="clip")
    scale = (source.gain or 1.0) * (rows_of(onto)["chip"] / rows["chip"]) ** CHIP_EXPONENT
    total = rows["variance"].astype(float)
    process = np.maximum(total - np.square(curve.noise), 0.0)
    if not source.own:
        # What the source's isolation got wrong is in its mean, and no averaging removes it.
        process += curve.noise[-1] ** 2
    if period_s > SLOWER_PERIOD * curve.period_s:
        process = (process + process[:, :1] * ALIASED_SHARES) * period_s / curve.period_s
        process *= ALIASED_FACTORS
    return rows["mean"] * scale, process * scale[:, None] ** 2, total * scale[:, None] ** 2


def _level_share(sources: tuple[Source, ...], shares: Floats, references: int) -> float:
    spread = np.sqrt(shares @ np.square([source.curve.level_spread for source in sources]))
    sigmas = stdtrit(max(references - 1, 1), LEVEL_CONFIDENCE) * np.sqrt(1 + 1 / references)
    scatter = min(sigmas, MOST_LEVEL_SIGMAS) * spread
    errors = np.array(
        [0.0 if s.own else GAIN_SHARE if s.gain is None else MEASURED_GAIN_SHARE for s in sources]
    )
    # Half of a gain error is the target's, common to all sources; their own halves average out.
    gain = ((shares @ errors) ** 2 + np.sum((shares * errors) ** 2)) / 2
    uncertainty = max(source.uncertainty for source in sources)
    return float(np.sqrt(BATCH_SHARE**2 + scatter**2 + gain + uncertainty**2))
