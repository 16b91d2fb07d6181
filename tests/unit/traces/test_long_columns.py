import errno
import os
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import pytest

from cutwatch.errors import CutwatchError, InputError
from cutwatch.model.recording import describe
from cutwatch.model.windows import windows
from cutwatch.traces import inspect_trace, long_columns, read_trace
from unit.traces import exports
from unit.traces.messy import messy_table


def outcome(path, **options):
    try:
        trace = read_trace(path, **options)
        read = describe(trace), trace.time.tolist(), trace.changes
    except InputError as error:
        read = str(error)
    try:
        return read, inspect_trace(path, **options)
    except InputError as error:
        return read, str(error)


def test_messy_tables_are_read_alike_whatever_the_size_of_a_block(save, small_windows):
    files = [(save(text, f"{n}.csv"), how) for n in range(60) for text, how in [messy_table(n)]]
    whole = [outcome(path, **options) for path, options in files]
    assert 5 < sum(isinstance(read, str) for read, _ in whole) < 40
    small_windows(37)
    assert [outcome(path, **options) for path, options in files] == whole


@pytest.mark.parametrize("format", exports.WRITERS)
def test_every_format_is_read_alike_whatever_the_size_of_a_block(save, small_windows, format):
    save(exports.DEVICES, "Devices.xml")
    path = save(exports.content(format, exports.cut(200)))
    whole = outcome(path)
    assert whole[1].rows == 200
    small_windows(7)
    assert outcome(path) == whole


@pytest.mark.parametrize("rows", [1, 2, 999, 5000])
def test_medians_of_a_long_column_are_exact(small_windows, rows):
    small_windows(64)
    values = np.random.default_rng(rows).normal(size=rows).round(2)
    assert long_columns.median(values) == np.median(values)
    assert long_columns.lower_median(values) == np.quantile(values, 0.5, method="lower")


@pytest.mark.skipif(not Path("/proc/self/smaps").exists(), reason="needs Linux's /proc")
def test_a_long_trace_is_neither_allocated_nor_resident(save, small_windows):
    path = save(exports.content("csv", exports.cut(400_000)))
    small_windows(4000)
    tracemalloc.start()
    trace = read_trace(path)
    assert sum(window.sum() for window in windows(trace.signals["z"])) == 1_000_000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < trace.time.nbytes
    mapping = Path("/proc/self/smaps").read_text().partition(f"{trace.signals['z'].ctypes.data:x}-")
    assert mapping[2].partition("\nRss:")[2].split()[0] == "0"


def test_a_full_disk_is_told_and_not_blamed_on_the_file(save, small_windows, monkeypatch):
    def full(**_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    small_windows(10)
    monkeypatch.setattr(tempfile, "TemporaryFile", full)
    with pytest.raises(CutwatchError, match=r"No space left.*set TMPDIR") as raised:
        read_trace(save(exports.content("csv", exports.cut())))
    assert not isinstance(raised.value, InputError)
