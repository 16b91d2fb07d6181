"""Finds the drives: each signal that is a motion, with the load that answers to it."""

from dataclasses import dataclass, replace

import numpy as np

from cutwatch.adapters.discovery.behaviour import names
from cutwatch.adapters.discovery.behaviour.observed import Basis, Choice, Choices, Observed
from cutwatch.adapters.discovery.behaviour.responses import Responses
from cutwatch.adapters.discovery.behaviour.shapes import Shape, shapes_of, speed_of_angle
from cutwatch.model.roles import LOAD_UNITS, PARTS, drive_of, load_of
from cutwatch.model.signals import Floats
from cutwatch.traces.mapping.described import Signal
from cutwatch.traces.mapping.units import measure_of

# A load belongs to a drive if its motion explains this share of the load's changes,
_FITS = 0.15
# and that is so many times what any other drive explains. Below that it is only likely.
_CLEARLY = 1.25
# A description is overruled only if its load fits worse than the first, and another the second.
_MISFITS, _FITS_WELL = 0.05, 0.4
# Names that mark the same drive count as much as this share.
_NAMED_ALIKE = 0.15
# Inertia follows a speed's first derivative and a position's second. For a speed, the first
# explains so many times more.
_AS_SPINDLE = 1.3
# Two signals that correlate so are one motion: its setpoint, or it in other coordinates.
_SAME_MOTION, _SAME_PATH = 0.95, 0.85
# A smaller step of a position is its encoder's noise.
_NOISE_MM = 0.005
# A signal that correlates so with the axes' speed is that speed.
_IS_FEED = 0.9
# A load correlates so with its last value, unless a cut fits between the two. Noise does not.
_LASTS, _BRIEFEST_CUT_S = 0.2, 0.4
_MOTIONS = {Shape.POSITION, Shape.POSITION_OR_SPEED, Shape.SPEED, Shape.ANGLE}


@dataclass(frozen=True)
class Drive:
    """`path` is its position in mm or its speed in rpm. `name` is set if a role fixes it."""

    motion: Choice
    # position, speed or angle.
    quantity: str
    path: Floats
    name: str | None = None
    load: Choice | None = None

    @property
    def is_spindle(self) -> bool:
        return self.quantity != "position"


class DriveFinder:
    def __init__(self, observed: Observed, known: Choices) -> None:
        self._observed, self._known = observed, known
        self._values = observed.numbers
        self.shapes = shapes_of(observed)
        # A source that says what its signals measure has no motion or load among the others.
        typed = any(signal.quantity in ("position", "speed") for signal in observed.signals)
        taken = {choice.signal for choice in known.values()}
        free = [i for i in self._values if i not in taken and not names.is_aside(self._signal(i))]
        self._free_motions = [] if typed else free
        self._known_loads = {
            drive_of(role): choice
            for role, choice in known.items()
            if role == load_of(drive_of(role), known)
        }
        self._loads = [i for i in free if self._may_be_load(i, typed)]
        self._loads += [c.signal for c in self._known_loads.values() if c.signal in self._values]
        self._responses = Responses([self._values[i] for i in self._loads], observed.step_s)

    def find(self) -> list[Drive]:
        drives = self._known_drives()
        found = [self._drive(i) for i in self._free_motions if self.shapes[i] in _MOTIONS]
        positions = [each.path for each in (*drives, *found) if not each.is_spindle]
        found = [
            each for each in found if not (each.is_spindle and _follows_speed(each.path, positions))
        ]
        self._drop_loads([i for i in self._loads if _follows_speed(self._values[i], positions)])
        for drive in sorted(found, key=self._preference):
            if not any(_same_motion(drive, other) for other in drives):
                drives.append(drive)
        if not any(drive.is_spindle for drive in drives):
            drives += self._steady_spindle()
        drives = self._with_loads(drives)
        if any(drive.is_spindle and drive.load for drive in drives):
            return drives
        return [self._only_if_sure(drive) for drive in drives]

    def spare_loads(self, drives: list[Drive]) -> list[int]:
        """The signals that vary as a load does, and that no feed axis explains."""
        used = {c.signal for each in drives for c in (each.motion, each.load) if c}
        used |= {choice.signal for choice in self._known.values()}
        fits = [self._fit(each) for each in drives if not each.is_spindle]
        return [
            signal
            for at, signal in enumerate(self._loads)
            if signal not in used and names.quantity_of(self._signal(signal)) in (None, *LOAD_UNITS)
            if self._lasts(self._values[signal])
            if all(fit[at] < _FITS_WELL for fit in fits)
        ]

    def _only_if_sure(self, axis: Drive) -> Drive:
        """A cut ends where its axes turn, so they explain some of a spindle's load too."""
        if not axis.load or axis.load.basis not in (Basis.BEHAVIOUR, Basis.LIKELY):
            return axis
        fit = self._fit(axis)[self._loads.index(axis.load.signal)]
        return axis if fit >= _FITS_WELL else replace(axis, load=None)

    def _drop_loads(self, dropped: list[int]) -> None:
        known = {choice.signal for choice in self._known_loads.values()}
        self._loads = [index for index in self._loads if index in known or index not in dropped]
        self._responses = Responses([self._values[i] for i in self._loads], self._observed.step_s)

    def _lasts(self, load: Floats) -> bool:
        return self._observed.step_s > _BRIEFEST_CUT_S or correlation(load[1:], load[:-1]) > _LASTS

    def _signal(self, index: int) -> Signal:
        return self._observed.signals[index]

    def _may_be_load(self, index: int, typed: bool) -> bool:
        signal, shape = self._signal(index), self.shapes[index]
        named = names.quantity_of(signal)
        if typed and signal.quantity not in LOAD_UNITS:
            return False
        # A coarse meter can hold its value as long as a state does.
        return shape is Shape.LOAD or (named in LOAD_UNITS and shape is Shape.STATE)

    def _known_drives(self) -> list[Drive]:
        drives: dict[str, Drive] = {}
        for role, choice in sorted(self._known.items(), reverse=True):
            quantity = measure_of(role)
            if role in PARTS and quantity in ("position", "speed", "angle"):
                name = role if quantity == "position" else drive_of(role)
                drives.setdefault(name, replace(self._moved(choice, quantity), name=name))
        return list(drives.values())

    def _moved(self, choice: Choice, quantity: str) -> Drive:
        length = max(map(len, self._observed.values.values()))
        path = self._values.get(choice.signal, np.zeros(length))
        if quantity == "angle":
            path = speed_of_angle(path, self._observed.step_s)
        return Drive(choice, quantity, path)

    def _drive(self, index: int) -> Drive:
        shape, values = self.shapes[index], self._values[index]
        quantity = {Shape.ANGLE: "angle", Shape.SPEED: "speed"}.get(shape, "position")
        if shape is Shape.POSITION_OR_SPEED:
            by_rate, by_acceleration = self._responses.by_rate_and_acceleration(values)
            turns = by_rate > max(_AS_SPINDLE * by_acceleration, _FITS_WELL)
            named = names.quantity_of(self._signal(index))
            quantity = named if named in ("speed", "position") else "speed" if turns else quantity
        return self._moved(Choice(index, Basis.BEHAVIOUR), quantity)

    def _fit(self, drive: Drive) -> Floats:
        responses = self._responses
        return (responses.to_spindle if drive.is_spindle else responses.to_axis)(drive.path)

    def _preference(self, drive: Drive) -> tuple[bool, bool, float]:
        """Of signals for one motion: the actual value, a speed before an angle, the best fit."""
        second_best = names.is_second_best(self._signal(drive.motion.signal))
        return second_best, drive.quantity == "angle", -self._fit(drive).max(initial=0)

    def _steady_spindle(self) -> list[Drive]:
        """One that never changed its speed: so named, or the only signal that could be it."""
        level = (Shape.STEADY, Shape.STILL, Shape.STATE)
        named = [
            index
            for index in self._free_motions
            if self.shapes[index] in level
            and names.quantity_of(self._signal(index)) == "speed"
            and self._values[index].any()
        ]
        named = [i for i in named if not names.is_second_best(self._signal(i))] or named
        steady = [i for i in self._free_motions if self.shapes[i] is Shape.STEADY]
        if len(found := named or steady) != 1:
            return []
        return [self._moved(Choice(found[0], Basis.NAME if named else Basis.LIKELY), "speed")]

    def _with_loads(self, drives: list[Drive]) -> list[Drive]:
        """The best fits first, each load to the drive that it fits best."""
        if not drives or not self._loads:
            return [replace(each, load=self._known_loads.get(each.name or "")) for each in drives]
        fits = np.array([self._fit(drive) for drive in drives])
        marks = [names.drive_mark(self._signal(load)) for load in self._loads]
        own = [names.drive_mark(self._signal(drive.motion.signal)) for drive in drives]
        alike = np.array([[bool(mark) and mark == its for mark in marks] for its in own])
        alike &= alike.sum(axis=0) == 1
        scores = fits + _NAMED_ALIKE * alike
        loads = self._kept_loads(drives, fits)
        held = {self._known_loads[name].signal: name for name in self._known_loads}
        for at, load in zip(
            *np.unravel_index(np.argsort(-scores, None), scores.shape), strict=True
        ):
            signal, score = self._loads[load], scores[at, load]
            rival = np.delete(scores[:, load], at).max(initial=0)
            if score < _FITS or at in loads or any(c.signal == signal for c in loads.values()):
                continue
            if score * _CLEARLY < rival:
                continue
            basis = Basis.BEHAVIOUR if score >= _CLEARLY * rival else Basis.LIKELY
            loads[at] = Choice(signal, basis if fits[at, load] >= _FITS else Basis.NAME)
            # A load that has its role names the drive that it answers to.
            name = held.get(signal)
            if name and all(each.name != name for each in drives):
                if drives[at].name or drives[at].is_spindle != name.startswith("spindle"):
                    del loads[at]
                else:
                    drives[at], loads[at] = replace(drives[at], name=name), self._known_loads[name]
        return [replace(drive, load=loads.get(at)) for at, drive in enumerate(drives)]

    def _kept_loads(self, drives: list[Drive], fits: Floats) -> dict[int, Choice]:
        """The loads that came with their roles, unless another plainly fits in their place."""
        kept = {}
        for at, drive in enumerate(drives):
            if load := self._known_loads.get(drive.name or ""):
                own = fits[at, self._loads.index(load.signal)] if load.signal in self._loads else 0
                better = (fits[at] >= _FITS_WELL) & (fits[at] >= fits.max(axis=0))
                if load.basis is Basis.GIVEN or own >= _MISFITS or not better.any():
                    kept[at] = load
        return kept


def correlation(one: Floats, other: Floats) -> float:
    return float(np.corrcoef(one, other)[0, 1]) if np.ptp(one) and np.ptp(other) else 0.0


def _same_motion(one: Drive, other: Drive) -> bool:
    if one.is_spindle != other.is_spindle:
        return False
    if one.is_spindle:
        a, b = np.abs(one.path), np.abs(other.path)
        return correlation(a, b) > _SAME_MOTION or np.abs(a - b).mean() < 0.02 * b.mean()
    # By the root of their steps, since X and Z share their rapid moves, and an offset jumps.
    a, b = (np.sign(steps) * np.abs(steps) ** 0.25 for steps in map(_moves, (one.path, other.path)))
    return abs(correlation(a, b)) > _SAME_PATH


def _moves(position: Floats) -> Floats:
    steps = np.diff(position)
    return np.where(np.abs(steps) > _NOISE_MM, steps, 0.0)


def _follows_speed(values: Floats, positions: list[Floats]) -> bool:
    """Whether it is an axis's speed, or the feed along the path, and so no spindle's nor a load."""
    speeds = [np.abs(np.gradient(each)) for each in positions]
    along = [np.hypot(one, other) for at, one in enumerate(speeds) for other in speeds[:at]]
    return any(correlation(np.abs(values), each) > _IS_FEED for each in (*speeds, *along))
