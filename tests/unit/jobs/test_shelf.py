import errno
import gc
import os
import tempfile
from pathlib import Path

import pytest

from cutwatch.errors import CutwatchError
from cutwatch.jobs import shelf

FULL = Path("/dev/full")


@pytest.mark.skipif(not FULL.exists(), reason="it needs a device that is full")
@pytest.mark.filterwarnings("error::pytest.PytestUnraisableExceptionWarning")
def test_a_full_disk_is_one_message(monkeypatch):
    monkeypatch.setattr(shelf, "HELD_BYTES", 1)
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda **_: FULL.open("r+b"))
    full = shelf.SampleShelf()
    with pytest.raises(CutwatchError, match=os.strerror(errno.ENOSPC)):
        full.put("piece")
    del full
    gc.collect()
