import numpy as np
from hypothesis import example, given, settings
from hypothesis import strategies as st

from cutwatch.bus.codec import decode, encode
from cutwatch.model.samples import PIECE_SAMPLES, row_type
from cutwatch.store.sql.archive.packing import AS_BITS, PackedSamples, pack, unpack
from parts import whole_part

ROW = row_type(("x", "spindle_torque"))
rounded = st.builds(lambda n, d: n / 10**d, st.integers(-(2**33), 2**33), st.integers(0, 5))
values = st.floats(width=32) | rounded


def through_the_archive(rows):
    return unpack(decode(encode(pack(rows)), PackedSamples))


@settings(max_examples=200)
@given(st.lists(st.tuples(st.integers(1, 2**48), values, values), min_size=1, max_size=12))
@example([(1, np.nan, np.inf), (2**32, 1.5, -np.inf), (2**31, 2.5, 3.4e38)])
@example([(1, 2.0**31, -(2.0**31)), (1, -(2.0**31), 2.0**31 - 128), (1, 0.0, 1e-45)])
def test_any_values_and_any_gaps_come_back_as_they_were(steps):
    rows = np.array(steps, ROW)
    rows["sequence"] = np.cumsum(rows["sequence"])

    back = through_the_archive(rows)

    assert back.dtype == ROW
    for name in ROW.names:
        np.testing.assert_array_equal(back[name], rows[name])


def test_a_rounded_column_is_kept_as_whole_numbers_and_any_other_as_its_bits():
    rows = np.array([(4, 29.125, np.pi), (5, 29.1, np.e)], ROW)

    assert pack(rows).decimals == (3, AS_BITS)


def test_a_simulated_piece_with_every_drive_shrinks_to_under_half():
    trace, piece = whole_part().trace, slice(1500, 1500 + PIECE_SAMPLES)
    columns = [trace.sequence[piece], *(each[piece] for each in trace.signals.values())]
    rows = np.rec.fromarrays(columns, row_type(tuple(trace.signals)))

    assert len(encode(pack(rows))) < rows.nbytes / 2
    assert through_the_archive(rows).tolist() == rows.tolist()
