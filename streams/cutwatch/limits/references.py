"""Build an operation's reference curve from its references, and prove it.

A reference that the rest contradict is left out. So is a cut that a person called good, if limits
that hold it would miss a fault that they find without it.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from statistics import fmean, median

from cutwatch.limits.calibration import window_noise
from cutwatch.limits.chosen import by_chosen_signals
from cutwatch.limits.naming.air_moves import is_air
from cutwatch.limits.places.spots import build_spot_curve
from cutwatch.limits.proof.cutting_load import inertia_of
from cutwatch.limits.proof.prover import FAINT_SHARE, Fold, Prover, found_by
from cutwatch.limits.proof.visibility import Fault
from cutwatch.limits.reference_curve import (
    CutTicks,
    build_reference_curve,
    resolution_of,
    with_approved,
)
from cutwatch.limits.self_teaching import (
    ALIKE_LENGTH,
    ALIKE_LOADS,
    ENOUGH_TO_SCATTER,
    SCATTERED_LOADS,
    within,
)
from cutwatch.limits.whole_life import as_worn
from cutwatch.model.alarm import Alarm
from cutwatch.model.limits import FEWEST_TO_ALARM, FULL_SET, Proof, ReferenceCurve
from cutwatch.model.names import derive_id
from cutwatch.model.recording import Recording
from cutwatch.model.ticks import SPINDLE

# Among fewer references, there is no majority to call one of them odd.
FEWEST_TO_SCREEN = 5
# If more than this share are odd, the operation simply varies, and its limits must be wide.
MOST_OUTLIERS = 1 / 3
# A reference that passes at this factor on the margins is kept, and the proof widens them.
MARGINAL = 1.2
# While learning, cuts agree if their levels scatter by no more than this.
AGREEING_SPREAD = 0.06

Faults = frozenset[Fault]
# The faults that the monitor's envelope would show, with this curve and whatever it borrows.
VisibleFaults = Callable[[ReferenceCurve | None], Faults]


@dataclass(frozen=True)
class Built:
    # None if every reference is held.
    curve: ReferenceCurve | None
    used: list[str]
    # For each reference that was left out, where it leaves the limits of the others.
    outliers: list[Alarm]
    # The approved cuts that were left out, each with the faults that limits with it would miss.
    held: dict[str, Faults]


@dataclass(frozen=True)
class _Reference:
    id: str
    recording: Recording
    logged: CutTicks
    approved: bool
    resolution: float


def build(
    prover: Prover,
    recordings: Sequence[Recording],
    approved: Collection[str],
    settled: Collection[str],
    visible_with: VisibleFaults,
) -> Built | None:
    """None if no reference has its samples.

    The `approved` cuts were called good, and are no outliers however odd they are. Those that are
    `settled` are not put to the test: proved limits hold them already, or an engineer let them in.
    """
    if not (references := _read(prover, recordings, approved)):
        return None
    untested = [each for each in references if each.approved and each.id not in settled]
    trusted = [each for each in references if not each.approved or each.id in settled]
    curve, members, outliers = _without_outliers(prover, trusted)
    held: dict[str, Faults] = {}
    if untested:
        proved, seen = found_by(curve), visible_with(curve)
        # Most approved cuts hide no fault, so they are tried together, and singly only if one does.
        groups = [untested]
        for group in groups:
            widened = _proved(prover, members + group)
            lost = (proved - found_by(widened)) | (seen - visible_with(widened))
            if not lost:
                curve, members = widened, members + group
            elif len(group) == 1:
                held[group[0].id] = lost
            else:
                groups += [[each] for each in group]
    if curve and is_air(members[0].recording.cut, [each.logged for each in members]):
        curve = replace(curve, is_air=True)
    return Built(curve, [each.id for each in members], outliers, held)


def first_agreeing(prover: Prover, candidates: Sequence[Recording]) -> list[str] | None:
    """The first full set of candidates that agree in level and shape. Failing that, once there are
    enough to show that they simply scatter, all that could be sound.
    """
    if len(references := _read(prover, candidates, ())) < FULL_SET:
        return None
    loads = [float(each.logged.ticks["load"].mean()) for each in references]
    idle = median(abs(each.logged.air_load or 0.0) for each in references)
    shared = any(each.recording.cut.shared_spindle for each in references)
    # Then the spindle's level is only noise, or another channel's.
    unseen = shared or abs(median(loads)) < FAINT_SHARE * idle
    # A slow source's mean load depends on which ramps its samples fell into.
    unseen = unseen or references[0].recording.cut.context.by_place

    def near(shares: tuple[float, float]) -> list[_Reference]:
        return references if unseen else [references[at] for at in within(loads, shares)]

    if len(alike := near(ALIKE_LOADS)) >= FULL_SET:
        odd = _odd_ones(prover, alike)
        kept = [each for each in alike if each.id not in odd]
        enough = len(kept) >= FULL_SET
        if enough and (unseen or _curve_of(prover, kept).level_spread <= AGREEING_SPREAD):
            return [each.id for each in kept[:FULL_SET]]
    sound = near(SCATTERED_LOADS)
    scatters = len(references) >= ENOUGH_TO_SCATTER and len(sound) >= FULL_SET
    return [each.id for each in sound] if scatters else None


def as_outlier(alarm: Alarm) -> Alarm:
    message = f"this reference disagrees with the others and was left out: {alarm.message}"
    name = derive_id(alarm.cut, "outlier")
    return replace(alarm, id=name, kind="reference_outlier", severity="warning", message=message)


def _read(
    prover: Prover, recordings: Sequence[Recording], approved: Collection[str]
) -> list[_Reference]:
    # Cuts with and without a tare are on different scales, so use it only if all have one.
    tared = all(recording.cut.air for recording in recordings)
    inertia = _inertia(prover, recordings[-FULL_SET:])
    return [
        _Reference(
            recording.cut.id,
            recording,
            CutTicks(again.ticks, again.air_load, inertia),
            recording.cut.id in approved,
            resolution_of(recording.load),
        )
        for recording in recordings
        if (again := prover.read(recording, tared, inertia))
    ]


def _inertia(prover: Prover, recordings: Sequence[Recording]) -> float:
    raw = (x for x in recordings if not (prover.is_calibrated(x) or x.cut.context.by_place))
    return median([inertia_of(each, seen) for each in raw if (seen := prover.read(each))] or [0.0])


def _odd_ones(prover: Prover, references: list[_Reference]) -> set[str]:
    if len(references) < FEWEST_TO_SCREEN:
        return set()
    unapproved = [each.recording for each in references if not each.approved]
    judged = prover.judge(_curve_of(prover, references, robust=True), unapproved)
    odd = {again.cut.id for again in judged if again.alarms}
    return odd if len(odd) <= MOST_OUTLIERS * len(references) else set()


def _without_outliers(
    prover: Prover, references: list[_Reference]
) -> tuple[ReferenceCurve | None, list[_Reference], list[Alarm]]:
    """An odd reference is an outlier only if it clearly leaves the others' finished limits."""
    odd = _odd_ones(prover, references)
    while True:
        members = [each for each in references if each.id not in odd]
        curve = _proved(prover, members)
        if not (odd and curve and curve.proof):
            return curve, members, []
        left_out = [each.recording for each in references if each.id in odd]
        widening = max(curve.proof.widening, MARGINAL)
        judged = prover.judge(curve, left_out, widening, curve.proof.alarms)
        outliers = {again.cut.id: again.alarms[0] for again in judged if again.alarms}
        if outliers.keys() == odd:
            return curve, members, list(outliers.values())
        odd = set(outliers)


def _proved(prover: Prover, members: list[_Reference]) -> ReferenceCurve | None:
    if not members:
        return None
    curve = _with_approved(prover, members)
    if len(members) == 1:
        return replace(
            curve, proof=Proof(flaw="lone", alarms="limits", sensitivity=prover.sensitivity)
        )
    usual = [each for each in members if not each.approved] or members
    folds: list[Fold] = []
    # Of more than a full set, several are left out at a time.
    for start in range(min(len(usual), FULL_SET) if len(usual) >= FEWEST_TO_ALARM else 0):
        left_out = {each.id: each.recording for each in usual[start::FULL_SET]}
        others = _with_approved(prover, [each for each in members if each.id not in left_out])
        folds.append((replace(others, references=len(members)), list(left_out.values())))
    # The lightest hides an overload best, and the heaviest a loss.
    least = (1.0 - ALIKE_LENGTH) * median(each.recording.cut.length for each in usual)
    complete = [each for each in usual if each.recording.cut.length >= least]
    by_load = sorted(complete, key=lambda each: float(each.logged.ticks["load"].mean()))
    faulted = [by_load[at].recording for at in sorted({0, len(by_load) // 2, len(by_load) - 1})]
    whole = curve, [each.recording for each in members]
    return replace(curve, proof=prover.prove(whole, folds, faulted))


def _with_approved(prover: Prover, members: list[_Reference]) -> ReferenceCurve:
    if members[0].recording.cut.context.by_place:
        return _curve_of(prover, members)
    usual = [each for each in members if not each.approved]
    # While they are few, approved cuts stay out of the spread, which would widen both sides.
    enough = len(usual) > max(len(members) / 2, FEWEST_TO_SCREEN)
    curve = _curve_of(prover, usual if enough else members)
    approved = [each.logged for each in members if each.approved]
    return replace(with_approved(curve, approved), references=len(members))


def _curve_of(prover: Prover, members: list[_Reference], robust: bool = False) -> ReferenceCurve:
    contexts = [each.recording.cut.context for each in members]
    if contexts[0].by_place:
        return build_spot_curve([each.recording for each in members])
    period_s = max(context.period_s for context in contexts)
    calibration = prover.machine.calibration_for(contexts[0].load_role)
    drives = {drive: (role, noise) for drive, role, noise in prover.machine.drives_of(contexts[0])}
    fitted = (calibration, *prover.machine.axes_of(contexts[0]))
    if shared := any(each.recording.cut.shared_spindle for each in members):
        drives.pop(SPINDLE, None)
    curve = build_reference_curve(
        [each.logged for each in members],
        period_s=period_s,
        by_path=contexts[0].by_path,
        noise=window_noise(calibration, period_s),
        resolution=min(each.resolution for each in members),
        robust=robust,
        drives=drives,
        meter_steps={drive: x.meter.step for drive, x in enumerate(fitted) if x and x.meter},
    )
    loads = [each.recording.cut.load or 0.0 for each in members]
    if prover.life and (load := median(loads) if robust else fmean(loads)) > 0.0:
        curve = as_worn(curve, prover.life, load)
    unseen = calibration and curve.drives and curve.drives[0].drive != SPINDLE
    curve = replace(curve, spindle_blind=bool(shared or unseen))
    return by_chosen_signals(curve, prover.choices, contexts[0].load_role)
