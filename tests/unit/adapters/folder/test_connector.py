import asyncio
import json
import os
import shutil
import subprocess
import sys
import threading

import pytest

from controls import TWIN, linked, reading, twin, until
from cutwatch.adapters.folder.connector import FolderConnector
from cutwatch.adapters.publishing.programs import name_digest
from cutwatch.errors import ServerError
from cutwatch.traces import write_trace
from parts import part


class Plant:
    def __init__(self, home):
        self.home, self.folder, self.published = home, home / "traces", []
        self.folder.mkdir()
        self.start()

    def start(self, publish=None, turn=None):
        section = {"protocol": "folder", "path": "traces", "settle_s": 0.1, "tool": "CNMG"}
        link, source, self.heard = linked(section, self.home)
        self.heard.replay = publish or self.keep
        self.watched = FolderConnector(link, source, turn)

    def keep(self, stream):
        self.published.append(stream)
        return True

    def export(self, name, seed=0):
        write_trace(part("A1", seed=seed).trace, self.folder / name)
        return self.folder / name

    def take_all(self):
        return sum(self.watched.take(*each) for each in self.watched.listing().items())


@pytest.fixture
def plant(tmp_path):
    return Plant(tmp_path)


def test_a_file_is_taken_only_once_it_has_stopped_changing(plant):
    path, settled = plant.export("a.csv"), plant.watched.settled
    plant.export("b.csv.part", 1)

    assert settled(plant.watched.listing(), 0.0) == []
    path.write_bytes(path.read_bytes()[:-100])
    assert settled(plant.watched.listing(), 0.15) == []
    assert settled(plant.watched.listing(), 0.3) == ["a.csv"]


def test_a_restart_a_touch_or_a_copy_takes_nothing_again_but_a_new_export_is_taken(plant):
    path = plant.export("trace.csv")
    plant.take_all()

    plant.start()
    os.utime(path, (1, 1))
    shutil.copy(path, plant.folder / "copy.csv")
    assert plant.take_all() == 0
    plant.export("trace.csv", 1)
    plant.take_all()

    assert [len(stream.trace) for stream in plant.published] == [
        len(part("A1", seed=seed).trace) for seed in (0, 1)
    ]
    assert plant.published[0].context.tool == "CNMG"


def test_a_file_that_grows_after_a_long_pause_gives_each_sample_once(plant):
    path = plant.export("trace.csv")
    lines = path.read_bytes().splitlines(keepends=True)
    path.write_bytes(b"".join(lines[:200]))
    plant.take_all()
    path.write_bytes(b"".join(lines))
    plant.take_all()

    sequences = [n for stream in plant.published for n in stream.trace.sequence]
    assert sequences == list(range(len(lines) - 1))


def test_a_file_that_kafka_did_not_get_is_taken_again(plant):
    def refuse(stream):
        raise ServerError("away")

    plant.export("trace.csv")
    plant.start(refuse)
    with pytest.raises(ServerError):
        plant.take_all()
    plant.start()

    assert plant.take_all() > 0


def test_a_share_that_hangs_within_a_file_is_reported_and_blocks_no_other(tmp_path, monkeypatch):
    monkeypatch.setattr("cutwatch.adapters.folder.connector.HUNG_S", 0.3)
    for name in "ab":
        (tmp_path / name).mkdir()
    hung, sound, turn = Plant(tmp_path / "a"), Plant(tmp_path / "b"), asyncio.Lock()
    gone, back = threading.Event(), threading.Event()

    def hang(*_):
        hung.watched.listing = lambda: back.wait() and {}
        gone.set()
        back.wait()

    for plant in (hung, sound):
        plant.start(turn=turn)
    hung.watched.take = hang
    hung.export("a.csv")

    async def scenario():
        async with reading(hung.watched), reading(sound.watched):
            await until(gone.is_set)
            sound.export("b.csv")
            await until(lambda: sound.published)
            back.set()
            await until(lambda: len(hung.heard.events) == 2)

    asyncio.run(scenario())

    assert [event.kind for event in hung.heard.events] == ["signal_lost", "signal_restored"]


def test_a_bad_file_is_reported_once_and_blocks_no_other(plant):
    (plant.folder / "bad.csv").write_text("time,x\n0,1\n")
    plant.export("good.csv")

    async def scenario():
        async with reading(plant.watched):
            await until(lambda: plant.published)
            plant.export("later.csv", 1)
            await until(lambda: len(plant.published) == 2)

    asyncio.run(scenario())

    [event] = plant.heard.events
    assert event.kind == "bad_file"
    assert "bad.csv" in event.message


def test_a_folder_that_is_lost_across_restarts_is_reported_once_and_so_is_its_return(plant):
    def run_until_listed():
        plant.start()
        listing, listed = plant.watched.listing, []

        def counted():
            listed.append(True)
            return listing()

        plant.watched.listing = counted

        async def scenario():
            async with reading(plant.watched):
                await until(lambda: len(listed) > 1)

        asyncio.run(scenario())
        return [event.kind for event in plant.heard.events]

    plant.folder.rmdir()
    assert [run_until_listed(), run_until_listed()] == [["signal_lost"], []]
    plant.folder.mkdir()
    assert [run_until_listed(), run_until_listed()] == [["signal_restored"], []]


def test_with_no_room_to_note_them_files_are_still_taken_and_only_once(plant):
    (plant.home / "adapters").mkdir()
    # As on a full disk, it cannot be created.
    (plant.home / "adapters" / "taken.sqlite").symlink_to(plant.home / "nowhere" / "taken")
    plant.export("a.csv")
    plant.take_all()
    plant.export("b.csv", 1)
    plant.take_all()
    assert len(plant.published) == 2

    (plant.home / "nowhere").mkdir()
    plant.export("c.csv", 2)
    plant.take_all()
    plant.start()
    plant.take_all()

    assert len(plant.published) == 3


def test_a_file_of_two_turrets_keeps_its_signals_and_each_channels_program(plant):
    columns = twin(0, 20) | {"program": ["FRONT"] * 20, "c2_program": ["BACK"] * 20}
    del columns["sequence"]
    rows = [columns, *zip(*columns.values(), strict=True)]
    (plant.folder / "a.csv").write_text("".join(",".join(map(str, row)) + "\n" for row in rows))

    plant.take_all()

    [stream] = plant.published
    assert set(stream.context.signals) == set(TWIN)
    digests = [stream.context.of_channel(number).program_digest for number in (1, 2)]
    assert digests == [name_digest("FRONT"), name_digest("BACK")]


HUNG_SHARE = """
import sys, threading
from cutwatch.adapters.folder import connector as folder
from cutwatch.cli import main

def hang(*_):
    threading.Event().wait()

folder.SIGN_OFF_S = 0.1
setattr(folder.FolderConnector, sys.argv.pop(1), hang)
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
