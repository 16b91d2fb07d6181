from dataclasses import replace

import numpy as np
import pytest

from cutwatch.model.reasons import Why, code_of
from parts import with_signals
from pins import at_speed, judged, only, pin, taught_pins, tool_of, with_moves


def test_a_slow_feed_through_the_air_is_no_cut_until_it_carries_load(plant):
    def slower(move):
        return replace(move, feed_mm_rev=0.1) if move.feed_mm_rev == 0.5 else move

    job = with_moves(only("ROUGH", "FINISH", "GROOVE"), "GROOVE", slower)
    plant.learn(taught_pins(job))
    stream, made = pin(job=job)
    *_, before, after = made.cuts
    time, signals = stream.trace.time, stream.trace.signals
    z_feed = abs(np.gradient(signals["z"], time)) * 60
    feeding = (time > before.end_s) & (time < after.start_s) & (z_feed > 70) & (z_feed < 200)
    loaded = with_signals(stream, spindle_torque=signals["spindle_torque"] + 3.0 * feeding)

    assert len(judged(plant, stream).cuts) == len(made.cuts)
    assert code_of(judged(plant, loaded).cuts[-2].why_not_ok) is Why.UNLIKE_AIR_MOVE


def test_a_drill_that_no_drive_can_see_stays_a_cut(plant):
    def unseen(seed):
        stream, made = pin(seed, only("ROUGH", tool_of("DRILL", last=True)), case="missing_part")
        return with_signals(stream, x_current=None, z_current=None), made

    plant.learn(unseen(seed)[0] for seed in range(5))
    stream, made = unseen(100)

    def pecks(cuts):
        return [cut for cut in cuts if cut.context.tool.startswith("DRILL")]

    verdicts = [cut.verdict for cut in pecks(judged(plant, stream).cuts)]
    assert verdicts == ["unmonitored" for cut in made.cuts if cut.tool.startswith("DRILL")]


@pytest.mark.parametrize("seed", range(100, 106))
def test_rapids_at_reduced_override_are_no_cuts(pin_plant, seed):
    stream, made = pin(seed, case="collision_slowed", tool="PARTOFF")
    before = made.fault.onset_s - 2.0

    cuts = [cut for cut in judged(pin_plant, stream).cuts if cut.end_s < before]

    assert [cut.context.tool for cut in cuts] == [x.tool for x in made.cuts if x.end_s < before]
    assert all(cut.operation for cut in cuts)


def test_a_coarse_thread_is_a_cut_and_no_collision_with_no_program(plant):
    def coarser(move):
        run_up = 12.0 if move.z > 0 and move.z < 20 else move.z
        return replace(move, z=run_up, feed_mm_rev=move.feed_mm_rev and 3.0)

    job = with_moves(only("ROUGH", "FINISH", "THREAD"), "THREAD", coarser)
    job = at_speed(job, "THREAD", 1800)
    learned = plant.learn(taught_pins(job))
    stream, made = pin(job=job)
    report = judged(plant, stream)

    assert learned.alarms == report.alarms == []
    assert [cut.context.tool for cut in report.cuts] == [cut.tool for cut in made.cuts]
    assert report.cuts[-1].signature.feed_mm_min > 4500
    assert all(cut.operation for cut in report.cuts)
