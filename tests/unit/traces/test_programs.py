import pytest

from cutwatch.errors import InputError
from cutwatch.traces import program_digest

PROGRAM = b"G96 S200 ; \xd8 40\nG1 X0 F0.2\n"


@pytest.mark.parametrize(
    "content",
    [
        PROGRAM.replace(b"\n", b"\r\n"),
        PROGRAM.replace(b"\n", b"\r"),
        PROGRAM.replace(b"\n", b" \t\n\n"),
        b"\xef\xbb\xbf" + PROGRAM.rstrip(),
    ],
)
def test_saving_does_not_change_the_digest(save, content):
    assert program_digest(save(content, "a.mpf")) == program_digest(save(PROGRAM, "b.mpf"))


@pytest.mark.parametrize("content", [PROGRAM.replace(b"0.2", b"0.3"), PROGRAM.replace(b"\n", b"")])
def test_editing_changes_the_digest(save, content):
    assert program_digest(save(content, "a.mpf")) != program_digest(save(PROGRAM, "b.mpf"))


def test_empty_or_oversized_program(save, monkeypatch):
    with pytest.raises(InputError, match="empty"):
        program_digest(save("\n \n"))
    monkeypatch.setattr("cutwatch.traces.programs.LIMIT_MIB", 1)
    with pytest.raises(InputError, match="limit"):
        program_digest(save(PROGRAM * 50_000))
