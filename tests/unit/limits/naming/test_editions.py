"""An edit keeps a program's limits exactly if it leaves its cuts as they were."""

import hashlib
import re
import threading
from dataclasses import replace

import pytest

from cutwatch import sim
from cutwatch.adapters.publishing.programs import Programs
from cutwatch.jobs.planning import program_folders
from cutwatch.model.program import Program
from cutwatch.store.sql.archive import programs
from cutwatch.store.sql.database import Database
from cutwatch.traces import Run, program_digest, write_trace
from cutwatch.traces.plans import read_program
from parts import parameterisation, part

TURNING = sim.turning(rpm=1200)
# The control works out this cycle's passes, so only the program's identity finds their limits.
CYCLE = """N10 G18 G54 G90 G95 DIAMOF
N20 T="DNMG150608" D1
N30 G96 S180 LIMS=3000 M3 ; roughing
N40 G0 X35 Z20
N50 CYCLE95("KONTUR",2,0,0,,0.3,0.3,0.15,1)
N60 M30
"""
CONTOUR = "N10 G1 X19.3 Z0\nN20 Z-16\nN30 X25\nN40 M17\n"


def renumbered(text):
    return re.sub(r"(?m)^N(\d+)", lambda number: f"N{int(number[1]) + 20}", text)


def cosmetic(text):
    return "; revision B\r\n\r\n" + renumbered(text).replace(" ", "  ").replace("\n", " ; ok\r\n")


class Shop:
    def __init__(self, plant, folder):
        self.plant, self.folder = plant, folder
        folder.mkdir()
        self.write(CYCLE, CONTOUR)

    def write(self, main, contour=CONTOUR, name="shaft.mpf"):
        self.main = self.folder / name
        self.main.write_bytes(main.encode())
        (self.folder / "KONTUR.SPF").write_bytes(contour.encode())

    def run(self, seed, case="ok"):
        path = self.folder.parent / f"{case}-{seed}.csv"
        write_trace(part("A1", case, seed, TURNING).trace, path)
        return Run(path, "A1", self.main, TURNING.tool, TURNING.material)

    def learn(self):
        self.plant.learn(self.run(seed) for seed in range(9))

    def learn_as_released(self):
        """0.1.0 went by the main file's lines, and stored a plan with no job."""
        digest = hashlib.sha256(self.main.read_bytes().strip()).hexdigest()
        program = Program(digest=digest, features=read_program(self.main).features)
        self.plant.learn(
            replace(part("A1", "ok", seed, TURNING, program_digest=digest), program=program)
            for seed in range(9)
        )

    def check(self, case="ok"):
        return next(self.plant.check([self.run(100, case)]))

    def stored(self):
        with Database(self.plant.settings) as database, database.read() as connection:
            return programs.find(connection, program_digest(self.main))


@pytest.fixture
def shop(plant, tmp_path):
    plant.calibrate([parameterisation("A1")])
    return Shop(plant, tmp_path / "nc")


def test_comments_spacing_and_numbers_leave_a_cycle_its_limits(shop):
    shop.learn()

    shop.write(cosmetic(CYCLE), cosmetic(CONTOUR), "renamed.mpf")

    assert shop.check().verdict == "ok"
    assert {cut.watch for cut in shop.check().cuts} == {"own"}
    assert shop.check("groove").verdict == "alarm"


@pytest.mark.parametrize("learn", [Shop.learn, Shop.learn_as_released])
def test_an_edited_contour_has_no_limits_until_it_is_put_back(shop, learn):
    learn(shop)
    shop.plant.prepare(shop.main, "A1")

    shop.write(CYCLE, CONTOUR.replace("Z-16", "Z-12"))
    shop.plant.prepare(shop.main, "A1")
    assert shop.check().verdict == "unmonitored"

    shop.write(CYCLE, cosmetic(CONTOUR))
    assert shop.check().verdict == "ok"


@pytest.mark.parametrize("main", [CYCLE, CYCLE.replace("KONTUR", "ON_THE_CONTROL")])
def test_the_limits_of_the_first_release_are_found_and_then_outlast_an_edit(shop, main):
    shop.write(main)
    shop.learn_as_released()
    assert shop.check().verdict == "ok"

    shop.write(main + "; a copy that was never taught\n", name="backup.mpf")
    shop.plant.prepare(shop.main, "A1")
    shop.write(main)
    shop.plant.prepare(shop.main, "A1")
    shop.write(cosmetic(main))

    assert shop.check().verdict == "ok"


def test_each_edition_keeps_its_own_lines_and_blocks(shop):
    shop.write(TURNING.program)
    shop.learn()
    first = shop.stored()

    shop.write(cosmetic(TURNING.program), name="copy.mpf")
    shop.plant.prepare(shop.main, "A1")

    assert shop.stored().job == first.job
    places = [(cut.feature.line, cut.feature.blocks) for cut in shop.check().cuts]
    assert places == [(each.line + 2, (each.blocks[0] + 20,)) for each in first.features]
    shop.write(TURNING.program)
    assert shop.stored() == first


def test_a_comment_that_renames_a_milled_feature_does_not_move_its_limits(shop):
    milling = "G17 T1 M6\nS900 M3\n{}\nG0 X0 Y5 Z-1\nG1 X50 F200\nM30\n"
    kinds = []
    with Database(shop.plant.settings) as database, database.write() as connection:
        for comment in ("(POCKET)", "(FIRST SIDE)"):
            shop.write(milling.format(comment), name="plate.nc")
            read = read_program(shop.main)
            kinds.append((read.features[0].kind, programs.add(connection, read).features[0].kind))

    assert kinds == [("pocket", "pocket"), ("slot", "pocket")]


def test_an_adapter_notices_a_subprogram_that_is_edited_removed_or_added(shop):
    known = Programs(shop.folder)
    digests = [known.digest("SHAFT.MPF")]

    (shop.folder / "KONTUR.SPF").write_text(CONTOUR + "Z-20\n")
    digests.append(known.digest("SHAFT.MPF"))
    (shop.folder / "KONTUR.SPF").unlink()
    digests.append(known.digest("SHAFT.MPF"))
    (shop.folder / "kontur.spf").write_text(CONTOUR)

    assert len(set(digests)) == 3
    assert known.digest("SHAFT.MPF") == digests[0]


def test_a_folders_program_is_planned_again_when_its_subprogram_changes(shop):
    shop.write(CYCLE.replace('CYCLE95("KONTUR",2,0,0,,0.3,0.3,0.15,1)', "KONTUR"), "G1 Z0 F1\nM17")
    lengths = []

    class TwoScans(threading.Event):
        def wait(self, _):
            lengths.append(shop.stored().features[0].length)
            (shop.folder / "KONTUR.SPF").write_text("G1 Z-10 F1\nM17")
            return len(lengths) == 2

    program_folders.follow_folders(
        shop.plant.settings, None, [shop.folder], TwoScans(), in_this_process=True
    )

    assert lengths == [20, 30]
