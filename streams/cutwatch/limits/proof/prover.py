"""Prove a reference curve: its references must pass it, and must fail it once a fault is put in."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cutwatch.limits.chosen import as_proved
from cutwatch.limits.drive_limits import is_brief, last_place, material_rows
from cutwatch.limits.fade import FADE_PLACE, fade_start
from cutwatch.limits.places.table import TELLS, table_of
from cutwatch.limits.proof.cutting_load import cutting_load
from cutwatch.limits.proof.drive_loads import drive_loads, onset_shares
from cutwatch.limits.proof.replayer import Replayed, ReplayerOf
from cutwatch.limits.proof.visibility import (
    FACTORS,
    FAULTS,
    LAST_FADING,
    LAST_REQUIRED,
    MISSING,
    OVERLOAD,
    PLACES,
    Fault,
    FaultKind,
    flaw_of,
    material_of,
)
from cutwatch.limits.reference_curve import peak_of, rows_of
from cutwatch.model.limits import (
    FEWEST_TO_ALARM,
    FULL_SET,
    Alarming,
    Flaw,
    Limits,
    Proof,
    ReferenceCurve,
)
from cutwatch.model.machine import Machine
from cutwatch.model.program import Program
from cutwatch.model.reasons import Why, code_of
from cutwatch.model.recording import Recording
from cutwatch.model.sight import Sight, sight_of
from cutwatch.model.ticks import HOLD_PATIENCE_S, SPINDLE

# Factors on the margins, tried in turn until no reference alarms.
WIDENINGS = (1.0, 1.2, 1.5, 2.0)
# A cutting load under this share of the idle load is no more than friction drifts by.
FAINT_SHARE = 0.15
# A recording is clipped if more than this share of it lies at the highest reading.
CEILING_SHARE = 0.1
# A light cut's readings on a meter are all alike, but no range ends under so many idle loads.
LEAST_CEILING_IDLES = 2.5

# The fields of the kernel's log that curves are built from, and faults made from.
_TAUGHT = (
    *("path", "load", "chip", "uncertainty", "place", "ticks"),
    *("drive_load", "drive_friction", "drive_error", "usable"),
)

# A reference curve that was built without some references, and those references.
Fold = tuple[ReferenceCurve, Sequence[Recording]]


@dataclass
class _OneOperation:
    """A catalogue in which every cut of the machine has these limits, or none."""

    target: Machine
    own: Limits | None = None

    def machine(self, name: str) -> Machine:
        return self.target

    def limits(self, scope: str) -> Mapping[str, Sequence[Limits]]:
        return {self.target.name: [self.own]} if self.own else {}

    def program(self, digest: str) -> Program | None:
        return None


def proved_sensitivity(machine: Machine, limits: Limits) -> float:
    """Narrower limits than the default are a person's choice, and see no less than it does."""
    return min(limits.sensitivity or machine.sensitivity, 1.0)


class Prover:
    """Replays an operation's cuts on its machine, against curves that are not stored yet."""

    def __init__(self, machine: Machine, limits: Limits, replayer: ReplayerOf) -> None:
        """`limits` names the operation. Its reference curve is not used."""
        self.machine, self.life = machine, limits.signature.life
        self.sensitivity = proved_sensitivity(machine, limits)
        self.choices = as_proved(limits.choices)
        self._limits = replace(limits, sensitivity=self.sensitivity, choices=self.choices)
        self._catalogue = _OneOperation(machine)
        self._replay = replayer(self._catalogue)

    def is_calibrated(self, recording: Recording) -> bool:
        return self.machine.calibration_for(recording.cut.context.load_role) is not None

    def read(
        self, recording: Recording, tared: bool = True, inertia: float = 0.0
    ) -> Replayed | None:
        """The cut as the kernel sees it with no limits, tick by tick."""
        self._catalogue.own = None
        again = self._replay.run(recording, logged=_TAUGHT, tared=tared, inertia=inertia)
        return again if again and len(again.ticks) else None

    def judge(
        self,
        curve: ReferenceCurve,
        recordings: Sequence[Recording],
        widening: float = 1.0,
        alarms: Alarming = "limits",
        *,
        logged: Sequence[str] = (),
    ) -> list[Replayed]:
        # Too few references raise no alarm, so they are tried as the full set that `ok` needs.
        count = curve.references if curve.references >= FEWEST_TO_ALARM else FULL_SET
        assumed = Proof(flaw=None, alarms=alarms, widening=widening)
        tried = replace(curve, references=count, proof=assumed)
        self._catalogue.own = replace(self._limits, curve=tried)
        return [again for x in recordings if (again := self._replay.run(x, logged=logged))]

    def prove(self, whole: Fold, folds: Sequence[Fold], faulted: Sequence[Recording]) -> Proof:
        """`whole` is the curve with all its references, and faults go into those `faulted`."""
        curve, references = whole

        def passes(widening: float) -> bool:
            judged = (self.judge(built, tried, widening) for built, tried in (whole, *folds))
            return not any(again.alarms for each in judged for again in each)

        widening = next(filter(passes, WIDENINGS), None)
        delays = self._delays(curve, faulted, widening) if widening else {}
        flaw = _flaw_of(curve, delays) if widening else "restless"
        unalarmed = self.judge(curve, faulted, alarms="none")
        idle = (curve.air_load or 0.0) if curve.metered or curve.spots else 0.0
        ceiling = _share_a_ceiling(references, LEAST_CEILING_IDLES * idle)
        if ceiling or _any_has(Why.CLIPPED, unalarmed):
            flaw = "clipped"
        delays = {fault: seconds for fault, seconds in delays.items() if seconds < np.inf}
        alarms: Alarming = "limits"
        faint = flaw and not curve.drives and peak_of(curve) < FAINT_SHARE * (curve.air_load or 0.0)
        if faint or not any(fault.kind in ("missing", "loss") for fault in delays):
            # Limits that barely tell cutting from the air would mostly raise false alarms.
            delays, flaw = {}, "too_light" if flaw == "partly_blind" else flaw
            if not references[0].cut.context.by_path:
                # Any unevenness keeps such a cut from being ok, so that alone proves nothing.
                flaw = flaw or "too_light"
            breaks = any(each.alarms for each in self.judge(curve, references, alarms="breakage"))
            alarms = "none" if breaks else "breakage"

        coarse = sight_of(curve.period_s, references[0].cut.context.load_role) is not Sight.DRIVE

        def by_place(kind: FaultKind) -> tuple[float | None, ...]:
            return tuple(delays.get(Fault(kind, place)) for place in PLACES)

        return Proof(
            flaw=flaw,
            alarms=alarms,
            widening=widening or 1.0,
            sensitivity=self.sensitivity,
            missing_s=delays.get(MISSING) if _opens_unloaded(references[0]) else None,
            overload_s=delays.get(OVERLOAD),
            places=PLACES,
            loss_s=by_place("loss"),
            half_loss_s=by_place("half_loss"),
            surge_s=by_place("surge"),
            signals=tuple(drive.signal for drive in curve.drives),
            coarse_period_s=curve.period_s if coarse else 0.0,
        )

    def _delays(
        self, curve: ReferenceCurve, recordings: Sequence[Recording], widening: float
    ) -> dict[Fault, float]:
        """The faults that are found in every one of these cuts, and how late at worst.

        A fault that raises no alarm, but keeps its cut from being ok, is infinitely late.
        """
        delays = dict.fromkeys(FAULTS, 0.0)
        for recording in recordings:
            if not (put_in := self._fault_maker(curve, recording)):
                return {}
            for fault in list(delays):
                # A young edge with that much more load is no different from a worn one.
                if self.life and fault == OVERLOAD and recording is not recordings[-1]:
                    continue
                cut, onset = put_in(fault)
                judged = self.judge(curve, [cut], widening)
                alarms = [alarm for again in judged for alarm in again.alarms]
                if alarms and (late := (alarms[0].sequence or 0) - onset) >= 0:
                    seconds = round((late + 1) * recording.cut.context.period_s, 3)
                    delays[fault] = max(delays[fault], seconds, _patience(cut, fault))
                elif _keeps_from_ok(fault, cut, judged):
                    delays[fault] = np.inf
                else:
                    del delays[fault]
        return delays

    def _fault_maker(
        self, curve: ReferenceCurve, recording: Recording
    ) -> Callable[[Fault], tuple[Recording, int]] | None:
        """A function from a fault to the faulty cut and its onset. None if the cut is all air."""
        if not (seen := self.read(recording)):
            return None
        rows, context = recording.rows, recording.cut.context
        path = np.maximum.accumulate(seen.ticks["path"])
        loads = {}
        if curve.spots:
            [seen] = self.judge(curve, [recording], alarms="none", logged=(*_TAUGHT, "step_load"))
            cutting = seen.ticks["step_load"][:, SPINDLE] * seen.ticks["usable"][:, SPINDLE]
            loads[context.load_role] = np.zeros(len(rows))
            loads[context.load_role][seen.rows] = cutting * np.sign(recording.load[seen.rows])
        elif curve.drives:
            levels = [
                level
                for again in self.judge(curve, [recording], alarms="none")
                for level in again.cut.levels
            ]
            loads = drive_loads(recording, seen, curve, levels, self.machine)
        if not (curve.spindle_blind or context.load_role in loads):
            # With no speed, all that stands above the idle load has to count as cutting.
            isolated = self.is_calibrated(recording) or bool(
                seen.air_load is not None and context.speed_role not in context.signals
            )
            loads[context.load_role] = cutting_load(recording, seen, isolated)
        if curve.drives and (steps := material_rows(curve)):
            entry, leaving = (min((row + 0.5) * curve.step, path[-1]) for row in steps)
            # A meter shows a load for half a row after the tool has left.
            leaving -= curve.metered * curve.step / 2
        elif loads and (ticks := material_of(np.abs(next(iter(loads.values()))[seen.rows]))):
            entry, leaving = path[list(ticks)]
            # With no positions, recordings that stop in the material differ in length.
            leaving = leaving if context.by_path else min(leaving, curve.length)
        else:
            return None

        def put_in(fault: Fault) -> tuple[Recording, int]:
            onset = int(seen.rows[np.searchsorted(path, entry + fault.place * (leaving - entry))])
            share = onset_shares(len(rows), onset, recording, self.machine)
            changed = rows.copy()
            for role, load in loads.items():
                changed[role] += (FACTORS[fault.kind] - 1.0) * share * load
            return Recording(recording.cut, changed), int(rows["sequence"][onset])

        return put_in


def _flaw_of(curve: ReferenceCurve, found: Collection[Fault]) -> Flaw | None:
    if curve.spots:
        # A work is ok only as far as a later sample shows the tool sound, which covers any break.
        if MISSING not in found:
            return "too_light"
        if not table_of(curve)[:, TELLS].any():
            return "partly_blind"
        return None if any(fault.kind == "surge" for fault in found) else "too_wide"
    rows = rows_of(curve)
    fades = fade_start(rows["mean"], rows["place"][:, 0], curve.step) < np.inf
    last = min(LAST_FADING if fades else LAST_REQUIRED, last_place(curve))
    return flaw_of(found, last, stepwise=bool(curve.drives), brief=is_brief(curve))


def _keeps_from_ok(fault: Fault, cut: Recording, judged: Sequence[Replayed]) -> bool:
    faded = fault.place >= FADE_PLACE and _any_has(_early_end(cut), judged)
    unended = fault.kind in ("missing", "loss") and _any_has(Why.END_UNSEEN, judged)
    return faded or unended or _any_has(Why.LOAD_IN_DOUBT, judged)


def _early_end(recording: Recording) -> Why:
    """The reason that a late loss of load may be given, in place of an alarm."""
    return Why.FADED_EARLY if recording.cut.context.by_path else Why.ENDED_EARLY


def _patience(recording: Recording, fault: Fault) -> float:
    """For how long the monitor may wait out a feed hold. A replay is over sooner."""
    waits = not recording.cut.context.by_path and FACTORS[fault.kind] < 1.0
    return HOLD_PATIENCE_S if waits else 0.0


def _any_has(code: Why, judged: Sequence[Replayed]) -> bool:
    return any(code_of(each.cut.why_not_ok) is code for each in judged)


def _opens_unloaded(recording: Recording) -> bool:
    """If only its load shows a cut, a missing tool makes none, and so raises no alarm."""
    context = recording.cut.context
    return context.by_path or context.cut_signal_role in context.signals


def _share_a_ceiling(recordings: Sequence[Recording], least: float) -> bool:
    """Whether most cuts rest at the same highest reading, as sound cuts' levels would not.

    This finds the clipping of a coarse or slow signal, which one cut alone cannot show.
    """
    readings = [np.abs(recording.load) for recording in recordings]
    top = max(each.max() for each in readings)
    resting = sum(np.mean(each == top) > CEILING_SHARE for each in readings)
    return bool(top >= least and resting >= max(len(readings) / 2, FEWEST_TO_ALARM))


def found_by(curve: ReferenceCurve | None) -> frozenset[Fault]:
    proof = curve.proof if curve else None
    if proof is None or proof.places != PLACES:
        return frozenset()
    delays = (proof.missing_s, proof.overload_s, *proof.loss_s, *proof.half_loss_s, *proof.surge_s)
    return frozenset(fault for fault, s in zip(FAULTS, delays, strict=True) if s is not None)
