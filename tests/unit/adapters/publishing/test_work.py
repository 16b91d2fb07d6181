"""Each channel's work, and its program's digest from a share that may hang or go away."""

import threading

import pytest

from controls import PLAIN, hear, linked, one, twin
from cutwatch.adapters.publishing import programs
from cutwatch.traces import program_digest
from sites import eventually


@pytest.fixture
def link(tmp_path, monkeypatch):
    monkeypatch.setattr("cutwatch.adapters.publishing.link.REFRESH_S", 0.0)
    (tmp_path / "nc").mkdir()
    (tmp_path / "nc" / "shaft.mpf").write_text("G1 X0\n")
    return linked(PLAIN | {"programs": "nc", "program": "SHAFT.MPF"}, tmp_path)[0]


def digest_of(link):
    link.beat()
    return link.work.by_channel()[1]["program_digest"]


def test_a_program_keeps_its_identity_while_its_share_is_away(link, tmp_path):
    before = digest_of(link)

    (tmp_path / "nc").rename(tmp_path / "away")
    eventually(lambda: digest_of(link) and "program" in link.notices.problems)
    assert digest_of(link) == before

    (edited := tmp_path / "away" / "shaft.mpf").write_text("G1 X10\n")
    expected = program_digest(edited)
    (tmp_path / "away").rename(tmp_path / "nc")
    eventually(lambda: digest_of(link) == expected)


def test_a_share_of_programs_that_hangs_holds_up_no_machine(link, tmp_path, monkeypatch):
    (other := tmp_path / "nc" / "pin.mpf").write_text("G1 X5\n")
    answers, answered, digest = threading.Event(), threading.Event(), programs.Programs.digest

    def hang(*arguments):
        answers.wait(5)
        answered.set()
        return digest(*arguments)

    link = linked(PLAIN | {"programs": "nc"}, tmp_path)[0]
    link.work.update({"program": "SHAFT.MPF"})
    monkeypatch.setattr(programs.Programs, "digest", hang)

    link.beat()
    link.work.update({"program": "PIN.MPF"})

    assert not answered.is_set()
    assert digest_of(link) == programs.name_digest("PIN.MPF")
    answers.set()
    eventually(lambda: digest_of(link) == program_digest(other))


def test_settings_override_the_source_and_a_program_is_known_by_its_file(tmp_path):
    (tmp_path / "nc").mkdir()
    (program := tmp_path / "nc" / "shaft.mpf").write_text("G1 X0\n")
    names = ["/_N_MPF_DIR/_N_SHAFT_MPF", "../nc/other.mpf"]
    samples = [one(row, program=names[row // 10], tool="1", part=row // 10) for row in range(20)]

    heard = hear(PLAIN | {"programs": "nc", "tool": "CNMG"}, *samples, home=tmp_path)

    first, second = heard.contexts
    assert (first.program, first.tool, first.part) == ("SHAFT.MPF", "CNMG", "0")
    assert first.program_digest == program_digest(program)
    assert second.stream == first.stream
    assert second.program_digest not in (None, first.program_digest)


def test_a_further_channel_has_its_own_work_and_its_programs_digest(tmp_path):
    (tmp_path / "nc").mkdir()
    (program := tmp_path / "nc" / "back.mpf").write_text("G1 Z-5\n")
    work = {"tool": 1, "c2_tool": 21, "c2_program": "_N_BACK_MPF", "c2_spindle": 2, "c2_block": 40}

    heard = hear(PLAIN | {"programs": "nc", "tool": "CNMG"}, twin(0, 5) | work, home=tmp_path)

    first, second = (heard.contexts[-1].of_channel(number) for number in (1, 2))
    assert (first.tool, first.spindle, first.program) == ("CNMG", 1, None)
    assert (second.tool, second.spindle, second.block) == ("21", 2, 40)
    assert (second.program, second.program_digest) == ("BACK.MPF", program_digest(program))
