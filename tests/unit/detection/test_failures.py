"""An exception, or a senseless record, costs one cut: never the monitor or another machine."""

from dataclasses import replace

import numpy as np
import pytest

from cutwatch.api import Plant
from cutwatch.bus.codec import encode
from cutwatch.detection import verdict
from cutwatch.detection.engine import Engine
from cutwatch.limits.reference_curve import rows_of
from cutwatch.model.context import Work
from cutwatch.store.sql.archive.catalogue import StoredCatalogue
from cutwatch.store.sql.database import Database
from feeds import Desk, alarms_in, cuts_in, feed, frame_values, stopped_clock, values_of
from parts import TURNING, good_parts, parameterisation, part

# Of four passes.
SHAFT = part("A1", job=TURNING)
FAILED = ("unmonitored", "internal_error")
OK = ("ok", None)


class Poisoned:
    """Gives A1's records through these functions, until it is cured."""

    def __init__(self, sound, machine=None, limits=None):
        self._sound, self._machine, self._limits = sound, machine, limits

    def cure(self):
        self._machine = self._limits = None

    def machine(self, name):
        record = self._sound.machine(name)
        return self._machine(record) if self._machine and name == "A1" else record

    def limits(self, scope):
        known = self._sound.limits(scope)
        if not (self._limits and "A1" in known):
            return known
        return known | {"A1": [self._limits(each) for each in known["A1"]]}

    def program(self, digest):
        return None


def raises(*_):
    raise RuntimeError("poisoned")


def curve_with(**fields):
    return lambda limits: replace(limits, curve=replace(limits.curve, **fields))


def with_no_mean(limits):
    rows = rows_of(limits.curve).copy()
    rows["mean"][5:] = np.nan
    return curve_with(rows=rows.tobytes())(limits)


def calibration_with(**fields):
    def machine(record):
        return replace(record, calibrations=(replace(record.calibrations[0], **fields),))

    return {"machine": machine}


POISONS = {
    "limits that raise": {"limits": raises},
    "torn rows": {"limits": curve_with(rows=b"torn")},
    "no rows": {"limits": curve_with(rows=b"")},
    "no step": {"limits": curve_with(step=0.0)},
    "a backward step": {"limits": curve_with(step=-0.2)},
    "no mean": {"limits": with_no_mean},
    "no spread": {"limits": curve_with(level_spread=np.nan)},
    "no sensitivity": {"limits": lambda limits: replace(limits, sensitivity=np.nan)},
    "a machine that raises": {"machine": raises},
    "unprintable work": {"machine": lambda record: replace(record, work=Work(part="a\0b"))},
    "too few knots": calibration_with(friction_forward=(1.0,)),
    "no knots": calibration_with(knot_rpm=0.0),
    "no friction": calibration_with(friction_forward=(0.0,) * 16),
    "no taps": calibration_with(load_taps=(np.nan,)),
}


def outcomes(events, machine="A1"):
    own = [cut for cut in cuts_in(events) if cut.machine == machine]
    return [(cut.verdict, cut.why_not_ok and cut.why_not_ok.code) for cut in own]


def guarded(catalogue):
    failures = []
    return Engine(catalogue, stopped_clock, lambda machine, _: failures.append(machine)), failures


@pytest.fixture(scope="module")
def catalogue(tmp_path_factory):
    """A1 turns shafts and B faces bars, so neither borrows the other's limits."""
    plant = Plant(tmp_path_factory.mktemp("neighbours"))
    plant.calibrate(map(parameterisation, ("A1", "B")))
    plant.learn(good_parts("A1", job=TURNING) + good_parts("B"))
    with Database(plant.settings) as database:
        yield StoredCatalogue(database)


@pytest.fixture(scope="module")
def mid_cut(catalogue):
    """A row in the middle of the first pass."""
    first = cuts_in(Engine(catalogue, stopped_clock).watch(SHAFT))[0]
    return (first.start_sequence + first.end_sequence) // 2


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("poison", POISONS)
def test_a_poison_costs_the_cut_that_meets_it_and_no_other(catalogue, mid_cut, poison):
    poisoned = Poisoned(catalogue, **POISONS[poison])
    engine, failures = guarded(poisoned)
    desk = Desk(engine).take("A1", [encode(SHAFT.context), *frame_values(SHAFT, slice(mid_cut))])

    desk.take("B", values_of(part("B", "groove")))
    poisoned.cure()
    desk.take("A1", frame_values(SHAFT, slice(mid_cut, None)))

    assert outcomes(desk.events) == [FAILED, OK, OK, OK]
    assert {alarm.machine for alarm in alarms_in(desk.events)} == {"B"}
    assert set(failures) == {"A1"}
    assert cuts_in(desk.events)[-4].why_no_reference.code == "internal_error"


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@pytest.mark.parametrize("poison", POISONS)
def test_a_poison_that_stays_leaves_each_cut_unmonitored_once(catalogue, poison):
    engine, _ = guarded(Poisoned(catalogue, **POISONS[poison]))

    events = engine.apply("A1", SHAFT.context) + engine.refresh() + engine.refresh()
    events += feed(engine, SHAFT)

    assert outcomes(events) == [FAILED] * 4
    assert not alarms_in(events)
    assert engine.completed("A1", SHAFT.context).stream == SHAFT.context.stream


def test_a_plan_that_cannot_be_looked_up_leaves_the_next_cut_its_own_tool(catalogue):
    poisoned = Poisoned(catalogue)
    engine, _ = guarded(poisoned)
    engine.apply("A1", replace(SHAFT.context, tool="the one before"))
    poisoned.program = raises

    events = engine.apply("A1", replace(SHAFT.context, event="state"))
    del poisoned.program
    events += feed(engine, SHAFT)

    assert outcomes(events) == [FAILED, OK, OK, OK]
    assert {cut.context.tool for cut in cuts_in(events)} == {SHAFT.context.tool}


def test_an_exception_as_a_cut_ends_costs_that_cut(catalogue, monkeypatch):
    def fails_once(*_):
        monkeypatch.undo()
        raises()

    monkeypatch.setattr(verdict, "judge", fails_once)

    assert outcomes(guarded(catalogue)[0].watch(SHAFT)) == [FAILED, OK, OK, OK]


def test_with_nobody_to_tell_an_exception_is_raised(catalogue):
    with pytest.raises(RuntimeError, match="poisoned"):
        Engine(Poisoned(catalogue, limits=raises), stopped_clock).watch(SHAFT)


def channel_with(**fields):
    def damage(snapshot):
        [channel] = snapshot.channels
        changes = {name: change(getattr(channel, name)) for name, change in fields.items()}
        return replace(snapshot, channels=(replace(channel, **changes),))

    return damage


@pytest.mark.parametrize(
    "damage",
    [
        channel_with(kernel=lambda kernel: kernel[:-1]),
        channel_with(kernel=lambda kernel: b"\x7f" * len(kernel)),
        channel_with(table=lambda table: table[:-3]),
        channel_with(table=lambda _: b""),
        channel_with(track=lambda track: replace(track, machine=replace(track.machine, name="B"))),
        lambda snapshot: replace(snapshot, ring=b"torn"),
    ],
)
def test_a_damaged_checkpoint_costs_its_open_cut(catalogue, mid_cut, damage):
    first, second = guarded(catalogue)[0], guarded(catalogue)[0]
    first.apply("A1", SHAFT.context)
    list(feed(first, SHAFT, slice(mid_cut)))

    lost = second.restore("A1", damage(first.snapshot("A1")))
    after = list(feed(second, SHAFT, slice(mid_cut, None)))

    assert outcomes(lost) == [("unmonitored", "lost_samples")]
    assert [outcome for outcome, _ in outcomes(after)] == ["unmonitored", "ok", "ok", "ok"]
    assert not alarms_in(after)
