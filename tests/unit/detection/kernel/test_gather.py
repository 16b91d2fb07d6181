import numpy as np
import pytest

from cutwatch.detection.kernel.gather import SEQUENCE_WORDS, gather, keep_sample
from cutwatch.model.frames import frames_of
from cutwatch.model.samples import PIECE_SAMPLES, row_type
from cutwatch.model.signals import Trace
from kernels import LATHE, Rig


def gathered(sequence, **signals):
    """Samples of 2 ms. Returns the ticks that they complete, and the ring."""
    channel, sequence = Rig(period_s=0.002).channel, np.array(sequence)
    channel.input.ring_signals = len(LATHE)
    signals = {role: np.zeros(len(sequence)) for role in LATHE} | signals
    signals = {role: np.array(values, float) for role, values in signals.items() if len(values)}
    frames = frames_of(Trace(0.002, sequence * 0.002, sequence, signals), "0" * 16, 0.0)
    ring, ticks, tick = np.zeros(PIECE_SAMPLES * (SEQUENCE_WORDS + 4), np.uint32), [], channel.tick
    for head in frames.heads:
        for row in range(head["count"]):
            start = keep_sample(channel, ring, head, frames.values.view(np.uint32), row)
            if gather(channel, ring, start, head["sequence"] + row):
                ticks.append((tick.number, tick.missed, tick.raw_load))
    return ticks, ring.view(row_type(LATHE))


def test_four_samples_of_2_ms_make_a_tick_of_their_mean():
    ticks, _ = gathered(range(9), spindle_torque=[1, 2, 3, 6, 5, 5, 5, 9, 100])

    assert ticks == [(0, 0, 3.0), (1, 0, 6.0)]


def test_ticks_are_aligned_by_sequence_and_a_late_start_has_lost_nothing():
    assert gathered(range(42, 48), spindle_torque=[9, 9, 1, 1, 1, 1])[0] == [(11, 0, 1.0)]


@pytest.mark.parametrize("bad", [np.nan, np.inf, 1e9])
def test_one_invalid_sample_costs_its_tick(bad):
    assert gathered(range(12), z=[0] * 5 + [bad] + [0] * 6)[0] == [(0, 0, 0.0), (2, 1, 0.0)]


def test_a_gap_counts_every_tick_that_it_touches():
    assert gathered([*range(6), *range(15, 20)])[0] == [(0, 0, 0.0), (4, 3, 0.0)]


def test_the_ring_keeps_the_newest_rows_whole_with_nan_for_a_column_that_did_not_come():
    sequence = 2**40 + np.arange(PIECE_SAMPLES + 1)

    _, ring = gathered(sequence, x=[], z=np.arange(len(sequence)))

    assert ring[["sequence", "z"]][:2].tolist() == [(sequence[-1], PIECE_SAMPLES), (sequence[1], 1)]
    assert np.isnan(ring["x"]).all()
