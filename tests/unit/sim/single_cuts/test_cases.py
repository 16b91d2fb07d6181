"""Each case, against the `ok` run of the same seed."""

import numpy as np
import pytest

from cutwatch.sim import FAULT_CASES, GOOD_CASES, MODELS, build_lathe, facing, simulate, turning

LATHE = build_lathe("A1", "A", 1)
FIRST_MOVE_OF_LOAD = {
    "groove": -1,
    "breakage": 1,
    "inclusion": 1,
    "missing": -1,
    "worn": 1,
    "collision": 1,
}


def torque_of(case, job, seed=0, lathe=LATHE):
    return simulate(lathe, job, case, seed=seed).trace.signals["spindle_torque"]


def first_pass_load(case):
    """Mean torque above idle in the first pass, at a constant speed."""
    signals = simulate(LATHE, turning(rpm=1200), case, seed=0).trace.signals
    x, z, torque = signals["x"], signals["z"], signals["spindle_torque"]
    steady = (np.abs(x - 23) < 0.01) & (z < -3) & (z > -13)
    return torque[steady].mean() - torque[:30].mean()


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("job", [facing(1), turning()], ids=lambda job: job.name)
@pytest.mark.parametrize("case", FAULT_CASES)
def test_a_fault_shows_at_its_onset_and_not_before(model, job, case):
    lathe = build_lathe("L", model, 1)
    for seed in range(3):
        run = simulate(lathe, job, case, seed=seed)
        change = run.trace.signals["spindle_torque"] - torque_of("ok", job, seed, lathe)
        since_onset = run.trace.time - run.onset_s
        assert not change[since_onset < 0].any()
        soon_after = change[(since_onset >= 0) & (since_onset < 0.05)]
        assert (FIRST_MOVE_OF_LOAD[case] * soon_after).max() > 0.8


@pytest.mark.parametrize("case", GOOD_CASES)
def test_a_good_case_has_no_onset(case):
    run = simulate(LATHE, facing(1), case, seed=0)
    assert (run.case, run.onset_s) == (case, None)


@pytest.mark.parametrize(("case", "override"), [("slow", 0.7), ("fast", 1.2)])
def test_override_scales_the_load_by_the_chip_exponent(case, override):
    assert first_pass_load(case) / first_pass_load("ok") == pytest.approx(override**0.76, rel=0.01)


def test_a_worn_tool_takes_a_third_more_and_a_missing_one_nothing():
    assert 1.29 < first_pass_load("worn") / first_pass_load("ok") < 1.41
    assert first_pass_load("missing") == pytest.approx(0, abs=0.15)


def test_a_broken_tool_loses_most_of_its_load():
    job = facing(4)
    run = simulate(LATHE, job, "breakage", seed=0)
    after = run.trace.time > run.onset_s + 0.2
    air = torque_of("missing", job)
    left = (run.trace.signals["spindle_torque"] - air)[after].sum()
    assert 0.04 < left / (torque_of("ok", job) - air)[after].sum() < 0.36


def test_a_feed_hold_fades_to_idle_and_returns():
    job = turning(rpm=1200)
    held, ok = torque_of("hold", job), torque_of("ok", job)
    assert (len(held) - len(ok)) * 0.008 == pytest.approx(1.5, abs=0.02)
    stop = np.argmax(np.abs(held[: len(ok)] - ok) > 0.5)
    idle, cutting = held[:30].mean(), held[stop - 10 : stop].mean()
    assert held[stop + 60 : stop + 170].mean() == pytest.approx(idle, abs=0.15)
    assert held[stop + 220 : stop + 240].mean() == pytest.approx(cutting, rel=0.05)


def test_a_cold_spindle_has_more_friction():
    cold, warm = torque_of("cold", facing(1)), torque_of("ok", facing(1))
    assert 1.33 < cold[:35].mean() / warm[:35].mean() < 1.62


def test_a_collision_begins_at_rapid_speed_and_clear_of_the_blank():
    run = simulate(LATHE, facing(1), "collision", seed=0)
    at, z = np.searchsorted(run.trace.time, run.onset_s), run.trace.signals["z"]
    assert (z[at - 1] - z[at]) / run.trace.period_s * 60 > 5000
    assert z[at] > 0


def test_faults_fall_in_every_pass_of_a_job():
    radii = set()
    for seed in range(20):
        run = simulate(LATHE, turning(), "inclusion", seed=seed)
        radii.add(round(np.interp(run.onset_s, run.trace.time, run.trace.signals["x"]), 1))
    assert radii == {23.0, 21.0, 19.8, 19.3}
