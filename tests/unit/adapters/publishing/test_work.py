"""A share that hangs or goes away costs its own machine at most, and no stop waits for it."""

import json
import subprocess
import sys
import threading

import pytest

from controls import linked
from cutwatch.adapters.publishing import programs
from cutwatch.traces import program_digest
from sites import eventually

MQTT = {"protocol": "mqtt", "url": "mqtt://127.0.0.1", "topic": "a", "period_ms": 8}


@pytest.fixture
def link(tmp_path, monkeypatch):
    monkeypatch.setattr("cutwatch.adapters.publishing.link.REFRESH_S", 0.0)
    (tmp_path / "nc").mkdir()
    (tmp_path / "nc" / "shaft.mpf").write_text("G1 X0\n")
    return linked(MQTT | {"programs": "nc", "program": "SHAFT.MPF"}, tmp_path)[0]


def digest_of(link):
    link.beat()
    return link.naming.fields["program_digest"]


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

    link = linked(MQTT | {"programs": "nc"}, tmp_path)[0]
    link.naming.update({"program": "SHAFT.MPF"})
    monkeypatch.setattr(programs.Programs, "digest", hang)

    link.beat()
    link.naming.update({"program": "PIN.MPF"})

    assert not answered.is_set()
    assert digest_of(link) == programs.name_digest("PIN.MPF")
    answers.set()
    eventually(lambda: digest_of(link) == program_digest(other))


HUNG_SHARE = """
import sys, threading
from cutwatch.adapters.folder import connector as folder
from cutwatch.cli import main

def hang(*_):
    threading.Event().wait()

folder.SIGN_OFF_S = 0.1
setattr(folder.Watched, sys.argv.pop(1), hang)
main()
"""


@pytest.mark.parametrize("step", ["listing", "take"])
def test_the_adapter_stops_although_a_share_hangs(tmp_path, step):
    (tmp_path / "traces").mkdir()
    (tmp_path / "traces" / "a.csv").write_text("time\n")
    section = '[machines.mill.adapter]\nprotocol = "folder"\npath = "traces"\nsettle_s = 0.1\n'
    (tmp_path / "cutwatch.toml").write_text(section)
    command = [sys.executable, "-c", HUNG_SHARE, step, "adapter", "--test", "0.5", "--json"]

    done = subprocess.run([*command, "--home", tmp_path], capture_output=True, timeout=20)

    assert json.loads(done.stdout)["samples"] == 0
