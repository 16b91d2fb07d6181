"""An uploaded program is the program that the commands read, and has the same cover."""

import pytest
from click.testing import CliRunner

from cutwatch.cli import main
from cutwatch.jobs.planning.coverage import CoveredCut
from cutwatch.jobs.planning.coverage_share import CoverageShare
from cutwatch.nc import PlannedCut
from cutwatch.store.sql.archive import programs
from cutwatch.traces import program_digest
from parts import FACING, good_parts, save

NAMES = {"machine": "A2", "material": FACING.material}


def upload(shop, program, *subprograms, status=200):
    files = [("program", program), *(("subprograms", each) for each in subprograms)]
    parts = [(field, (path.name, path.read_bytes())) for field, path in files]
    response = shop.client.post("/api/uploads/program", files=parts, data=NAMES)
    assert response.status_code == status, response.text
    return response.json()


def test_cuts_of_unknown_duration_are_not_left_out_of_the_cover(shop, tmp_path):
    runs, _ = save(tmp_path, good_parts("A2"))
    shop.plant.learn(runs)
    program = runs[0].program
    program.write_text(FACING.program.replace("M30", "CYCLE93(20,-5,3,2)\nM30"))

    cover = upload(shop, program)
    options = [f"--{name}={value}" for name, value in NAMES.items()]
    home = f"--home={shop.plant.settings.home}"
    table = CliRunner().invoke(main, ["plan", str(program), home, *options]).stdout

    assert (cover["share"], cover["covered_cuts"], cover["untimed_cuts"]) == (None, 1, 1)
    assert cover["summary"].startswith("Limits cover 1 of 2 cut(s)")
    assert cover["summary"] in table
    assert "100%" not in table


@pytest.mark.parametrize(
    ("watched", "unwatched", "said"),
    [
        ([3.0], [5.0], "38% of the cutting time: 1 of 2"),
        ([999.0], [1.0], "99% of the cutting time"),
        ([1.0], [999.0], " 1% of the cutting time"),
        ([2.0, 3.0], [], "100% of the cutting time"),
        ([], [2.0, None], " 0% of the cutting time"),
        ([], [], "no cuts"),
    ],
)
def test_the_summary_claims_all_or_nothing_only_if_it_is(watched, unwatched, said):
    cuts = [
        CoveredCut(cut=PlannedCut(line=1, duration_s=seconds), watch="own", reason=reason)
        for reason, durations in ((None, watched), ("learning", unwatched))
        for seconds in durations
    ]

    assert said in CoverageShare.of(cuts).summary


def test_uploaded_subprograms_count_as_those_beside_the_file(shop, tmp_path):
    program, called = tmp_path / "shaft.mpf", tmp_path / "PASS.SPF"
    program.write_text("G18 G95 G97 S800 M3\nG0 X20 Z0\nPASS\nM30\n")
    digests = {}
    for length in (10, 15):
        called.write_text(f"G1 Z-{length} F0.2\nM17\n")
        upload(shop, program, called)
        digests[length] = program_digest(program)

    with shop.database.read() as connection:
        for length, digest in digests.items():
            assert programs.find(connection, digest).features[0].length == length


def test_an_upload_of_only_comments_is_refused_by_its_name(shop, tmp_path):
    (program := tmp_path / "shaft.mpf").write_text("; to do\n")

    assert "shaft.mpf: the program is empty" in str(upload(shop, program, status=422))
