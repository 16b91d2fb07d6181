from dataclasses import replace

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from cutwatch.bus.codec import decode, encode
from cutwatch.detection.packing import pack
from cutwatch.errors import InputError
from cutwatch.model.samples import PIECE_SAMPLES, CutSamples, PackedSamples, row_type
from parts import whole_part

ROW = row_type(("x", "spindle_torque"))
rounded = st.builds(lambda n, d: n / 10**d, st.integers(-(2**33), 2**33), st.integers(0, 7))
values = st.floats(width=32) | rounded


def packed(rows):
    signals = rows.dtype.names[1:]
    return pack(
        CutSamples(cut="c", machine="A1", first_sequence=0, signals=signals, rows=rows.tobytes())
    )


def through_the_topic(rows):
    return decode(encode(packed(rows)), PackedSamples).array()


@settings(max_examples=200, deadline=None)
@given(st.lists(st.tuples(st.integers(1, 2**48), values, values), max_size=12))
@example([(1, np.nan, np.inf), (2**32, 1.5, -np.inf), (2**31, 2.5, 3.4e38)])
@example([(1, 2.0**31, -(2.0**31)), (1, -(2.0**31), 2.0**31 - 128), (1, 0.0, 1e-45)])
@example([(1, 128 - 2.0**31, 0.15), (1, 2.0**31 - 128, 0.45), (1, 128 - 2.0**31, 0.75)])
def test_any_values_and_any_gaps_come_back_as_they_were(steps):
    rows = np.array(steps, ROW)
    rows["sequence"] = np.cumsum(rows["sequence"])

    back = through_the_topic(rows)

    assert back.dtype == ROW
    for name in ROW.names:
        np.testing.assert_array_equal(back[name], rows[name])


def test_a_simulated_piece_with_every_drive_shrinks_to_under_a_third():
    trace, piece = whole_part().trace, slice(1500, 1500 + PIECE_SAMPLES)
    columns = [trace.sequence[piece], *(each[piece] for each in trace.signals.values())]
    rows = np.rec.fromarrays(columns, row_type(tuple(trace.signals)))

    assert len(encode(packed(rows))) < rows.nbytes / 3
    assert through_the_topic(rows).tolist() == rows.tolist()


@pytest.mark.parametrize(
    "damage", [{"count": 2}, {"count": 4}, {"count": 2**30}, {"signals": ()}, {"columns": b"junk"}]
)
def test_columns_that_are_not_what_the_piece_says_are_refused(damage):
    with pytest.raises(InputError, match="samples"):
        replace(packed(np.zeros(3, ROW)), **damage).array()
