"""The one way from a user's bytes to text."""

import codecs

import pytest

from cutwatch.traces import read_run_list
from cutwatch.traces.files import decode

TEXT = "file,machine\ntrace.csv,Süd\n"


@pytest.mark.parametrize(
    "content",
    [
        *(TEXT.encode(encoding) for encoding in ("utf-8", "utf-8-sig", "utf-16")),
        codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
        "Halle Süd\n".encode("cp1252") + TEXT.encode(),
    ],
)
def test_a_run_list_however_it_is_saved(save, content):
    save("")
    assert [run.machine for run in read_run_list(save(content, "runs.csv"))] == ["Süd"]


def test_an_encoding_is_never_guessed_and_a_byte_order_mark_overrules_a_formats_own():
    assert decode("µm".encode("cp1252")) == "\ufffdm"
    assert decode("µm".encode("cp1252"), "windows-1252") == "µm"
    assert decode("µm".encode("utf-8-sig"), "windows-1252") == "µm"
