"""A small drill that only the Z axis feels: 1 A of thrust over 2 A of friction, from 5 mm on."""

from dataclasses import replace

import numpy as np
import pytest

from cutwatch.detection import verdict
from cutwatch.detection.detectors import DETECTORS
from cutwatch.detection.detectors.detector import KINDS, SEVERITIES
from cutwatch.detection.kernel.state import FOUND
from cutwatch.detection.levels import levels_of
from cutwatch.detection.track import OpenCut
from cutwatch.limits.drive_curve import STEP_WINDOWS
from cutwatch.limits.envelope import Source, build_envelope
from cutwatch.limits.envelope_table import CHIP_EXPONENT, THRUST_EXPONENT
from cutwatch.limits.reference_curve import rows_of
from cutwatch.model.context import Context
from cutwatch.model.limits import DriveCurve
from cutwatch.model.reasons import code_of
from kernels import FEED_MM, IDLE_NM, LATHE, SPINDLE, TICK_S, in_cut, step_curve

Z = 3
FRICTION_A, ENTRY_MM, END_MM = 2.0, 5.0, 39.4
# The path of 100 ms.
TENTH_MM = 0.5
ROWS_MM = 0.5 * np.arange(80) + 0.25


def drive_curve(drive, signal, load, friction, noise):
    """`noise` is white, and that of one tick."""
    return DriveCurve(
        drive=drive,
        signal=signal,
        loads=np.repeat([0.0, load], [10, 70]).astype("<f4").tobytes(),
        air_length=ENTRY_MM,
        friction=friction,
        friction_share=0.0,
        level_spread=0.02,
        noise=tuple(noise / (3 * blocks) ** 0.5 for blocks in STEP_WINDOWS),
        idle_noise=noise,
    )


def steady(_path):
    return 1.0


def from_mm(start, factor, until=np.inf):
    return lambda path: factor if start <= path < until else 1.0


class Drilling:
    """Runs one cut. `thrust`, `torque` and `feed` give a factor for each place on its path.

    The spindle feels the cut too if it has a `load_nm`. `warmth` multiplies the slide's friction.
    `approved` has the thrusts of cuts that a person called good.
    """

    def __init__(
        self,
        thrust=steady,
        *,
        torque=steady,
        feed=steady,
        load_nm=0.0,
        warmth=1.0,
        noise=0.05,
        approved=(),
    ):
        self.rig = rig = self._pinned(load_nm, noise, approved)
        cut, seen, random = rig.channel.cut, rig.channel.seen, np.random.default_rng(0)
        self.findings, self.places = [], []
        while (path := cut.path) < END_MM:
            share, inside = feed(path), path >= ENTRY_MM
            force = warmth * FRICTION_A + inside * thrust(path) * share**THRUST_EXPONENT
            rig.channel.axes[Z - 1].last_load = -force + random.normal(0, noise)
            load = IDLE_NM + inside * load_nm * torque(path) * share**CHIP_EXPONENT
            if rig.run(1, FEED_MM * share, load=load).get(1, 0) & FOUND:
                assert DETECTORS[seen.detector].name == "steps"
                self.findings.append((KINDS[seen.kind], SEVERITIES[seen.severity], seen.drive))
                self.places.append(cut.path)

    @staticmethod
    def _pinned(load_nm, noise, approved):
        drives = [drive_curve(0, "spindle_torque", load_nm, IDLE_NM, 0.1)] if load_nm else []
        loads = tuple(
            np.float32([(at >= ENTRY_MM) * each(at) for at in ROWS_MM]).tobytes()
            for each in approved
        )
        drives.append(replace(drive_curve(Z, "z_current", 1.0, FRICTION_A, noise), approved=loads))
        curve = step_curve(load_nm, drives=tuple(drives), spindle_blind=not load_nm, row_s=0.1)
        curve = replace(curve, approved=(rows_of(curve)["mean"].tobytes(),) * len(approved))
        known = tuple((each.drive, each.signal, each.idle_noise) for each in drives)
        rig = in_cut()
        axis = rig.channel.axes[Z - 1]
        axis.calibrated, axis.polarity, axis.dry_friction = True, 1.0, FRICTION_A
        rig.pin(build_envelope((Source(curve),), SPINDLE.noise, TICK_S, 1.0, known))
        return rig

    @property
    def outcome(self):
        """The findings or, with none, the verdict and the code of its reason."""
        times = {"start_s": 0.0, "start_sequence": 0, "first_sequence": 0}
        cut = OpenCut(id="cut", signature=None, air=None, joined=False, length=END_MM, **times)
        judged, why = verdict.judge(cut, self.rig.slot)
        return self.findings or (judged, code_of(why))


@pytest.mark.parametrize(
    "conditions",
    [
        pytest.param({}, id="as taught"),
        pytest.param({"warmth": 1.5}, id="a cold slide"),
        pytest.param({"thrust": from_mm(20, 1.4, 20 + TENTH_MM)}, id="a caught chip"),
        pytest.param({"feed": from_mm(20, 0.3, 26)}, id="an override of 30%"),
        pytest.param({"feed": from_mm(20, 1.5)}, id="an override of 150%"),
        pytest.param({"thrust": from_mm(0, 1.8)}, id="a worn edge"),
        pytest.param({"thrust": lambda path: 1 + path / 80}, id="a deepening hole"),
    ],
)
def test_a_sound_cut_is_ok(conditions):
    assert Drilling(**conditions).outcome == ("ok", None)


@pytest.mark.parametrize("warmth", [1.0, 1.5])
def test_a_break_is_found_on_z_within_a_tenth_of_a_second(warmth):
    drilling = Drilling(from_mm(20, 0.1), warmth=warmth)

    assert drilling.outcome == [("load_fell", "critical", Z)]
    assert 20 < drilling.places[0] < 20 + TENTH_MM


@pytest.mark.parametrize("warmth", [1.0, 1.5])
def test_a_missing_drill_is_found_though_a_cold_slide_draws_as_much_as_its_thrust(warmth):
    drilling = Drilling(from_mm(0, 0.0), warmth=warmth)

    assert drilling.outcome == [("load_absent", "critical", Z)]
    assert ENTRY_MM < drilling.places[0] < ENTRY_MM + 5 * TENTH_MM


def test_a_lasting_rise_of_thrust_with_hardly_more_torque_is_a_chipped_edge():
    drilling = Drilling(from_mm(20, 1.4), torque=from_mm(20, 1.08), load_nm=2.0)

    assert drilling.outcome == [("thrust_rose", "warning", Z)]
    assert 20 + TENTH_MM < drilling.places[0] < 20 + 4 * TENTH_MM


def test_a_lasting_rise_of_both_is_an_overload():
    [(kind, severity, _)] = Drilling(from_mm(20, 1.5), torque=from_mm(20, 1.5), load_nm=2.0).outcome

    assert (kind, severity) == ("load_rose", "warning")


def test_a_thrust_that_no_wear_explains_is_an_overload_from_the_start():
    assert Drilling(from_mm(0, 3.2)).outcome == [("load_rose", "warning", Z)]


def test_a_chipped_edge_that_then_breaks_is_escalated():
    drilling = Drilling(lambda path: 1.0 if path < 20 else 1.5 if path < 30 else 0.0)

    assert drilling.outcome == [("thrust_rose", "warning", Z), ("load_fell", "critical", Z)]


def test_a_loss_of_thrust_is_no_break_while_the_spindle_still_cuts():
    assert Drilling(from_mm(20, 0.1), load_nm=2.0).findings == []


def test_a_late_fall_that_is_too_faint_for_an_alarm_leaves_the_cut_unmonitored():
    late = from_mm(END_MM - TENTH_MM, 0.1)

    assert Drilling(noise=0.4).outcome == ("ok", None)
    assert Drilling(late, noise=0.4).outcome == ("unmonitored", "load_in_doubt")


@pytest.mark.parametrize(
    "odd",
    [
        pytest.param(from_mm(20, 0.0, 23), id="a cross hole"),
        pytest.param(from_mm(20, 1.6, 24), id="a hard layer"),
        pytest.param(from_mm(0, 3.2), id="a blunter kind of drill"),
    ],
)
def test_once_a_cut_is_called_good_its_like_is_ok_and_a_later_break_is_not(odd):
    broken = Drilling(lambda path: odd(path) * (path < 30), approved=[odd])

    assert Drilling(odd).findings
    assert Drilling(odd, approved=[odd]).outcome == ("ok", None)
    assert broken.outcome == [("load_fell", "critical", Z)]


def test_an_axis_that_loses_its_signal_leaves_the_cut_unmonitored():
    assert Drilling(from_mm(20, np.nan, 22)).outcome == ("unmonitored", "lost_samples")


@pytest.mark.parametrize("conditions", [{}, {"warmth": 1.5}, {"feed": from_mm(0, 0.7)}])
def test_a_cuts_level_leaves_out_warmth_and_override(conditions):
    context = Context(stream="0" * 16, period_s=TICK_S, signals=(*LATHE, "z_current"))

    [level] = levels_of(Drilling(from_mm(0, 1.3), **conditions).rig.slot, context)

    assert (level.signal, level.share) == ("z_current", pytest.approx(1.3, abs=0.04))
