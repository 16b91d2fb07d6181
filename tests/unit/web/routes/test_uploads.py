import pytest
from click.testing import CliRunner

from cutwatch.cli import main
from cutwatch.jobs.planning.coverage import CoveredCut
from cutwatch.jobs.planning.coverage_share import CoverageShare
from cutwatch.nc import PlannedCut
from cutwatch.store.sql.archive import machines, programs
from cutwatch.traces import program_digest, write_trace
from parts import (
    FACING,
    centre_parameterisation,
    good_parts,
    parameterisation,
    part,
    save,
    whole_part,
)


def upload(shop, action, files, status=200, **fields):
    response = shop.client.post(f"/api/uploads/{action}", files=files, data=fields)
    assert response.status_code == status, response.text
    return response.json()


def test_uploads_calibrate_teach_check_and_plan_as_the_commands_do(shop, tmp_path):
    streams = [parameterisation("A1", "new"), part("A1", "groove", machine="new")]
    [idle, faulty, *good], _ = save(tmp_path, streams + good_parts("A1", machine="new"))
    names = {"machine": "new", "tool": FACING.tool, "material": FACING.material}
    program = ("program", (idle.program.name, idle.program.read_bytes()))

    def traces(*runs):
        return [*(("traces", ("run.csv", run.file.read_bytes())) for run in runs), program]

    upload(shop, "calibrate", traces(idle), **names)
    assert upload(shop, "program", [program], **names)["share"] == 0
    [operation] = upload(shop, "learn", traces(*good), **names)["operations"]
    checked = upload(shop, "check", traces(faulty, good[0]), **names)

    assert (operation["reference_count"], operation["context"]["program"]) == (9, "facing-4.mpf")
    assert [each["verdict"] for each in checked] == ["alarm", "ok"]
    assert checked[0]["alarms"][0]["id"] == next(shop.plant.check([faulty])).alarms[0].id
    assert upload(shop, "program", [program], **names)["share"] == 1


def test_an_uploads_name_is_only_a_label_and_a_bad_file_stores_nothing(shop, tmp_path):
    target = tmp_path / "elsewhere.csv"
    files = [("traces", (f"../../../..{target}", b"no,trace\n1,2\n"))]

    refusal = upload(shop, "learn", files, 422, machine="new")["detail"]

    assert refusal.startswith("elsewhere.csv: ")
    assert "cutwatch-upload" not in refusal
    assert not target.exists()
    with shop.database.read() as connection:
        assert machines.find(connection, "new") is None


def test_an_uploaded_subprogram_is_found_by_its_name(shop):
    main = ("program", ("job.mpf", b"G18 G95 T1 S900 M3\nG0 X40 Z0\nFACE\nM30\n"))
    called = ("subprograms", ("face.spf", b"G1 X2 F0.2\nM17\n"))

    assert len(upload(shop, "program", [main, called], machine="A1")["cuts"]) == 1


NAMES = {"machine": "A2", "material": FACING.material}


def upload_program(shop, program, *subprograms, status=200):
    files = [("program", program), *(("subprograms", each) for each in subprograms)]
    parts = [(field, (path.name, path.read_bytes())) for field, path in files]
    response = shop.client.post("/api/uploads/program", files=parts, data=NAMES)
    assert response.status_code == status, response.text
    return response.json()


def test_cuts_of_unknown_duration_are_not_left_out_of_the_coverage(shop, tmp_path):
    runs, _ = save(tmp_path, good_parts("A2"))
    shop.plant.learn(runs)
    program = runs[0].program
    program.write_text(FACING.program.replace("M30", "CYCLE93(20,-5,3,2)\nM30"))

    coverage = upload_program(shop, program)
    options = [f"--{name}={value}" for name, value in NAMES.items()]
    home = f"--home={shop.plant.settings.home}"
    table = CliRunner().invoke(main, ["plan", str(program), home, *options]).stdout

    assert (coverage["share"], coverage["covered_cuts"], coverage["untimed_cuts"]) == (None, 1, 1)
    assert coverage["summary"].startswith("Limits cover 1 of 2 cut(s)")
    assert coverage["summary"] in table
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
        upload_program(shop, program, called)
        digests[length] = program_digest(program)

    with shop.database.read() as connection:
        for length, digest in digests.items():
            assert programs.find(connection, digest).features[0].length == length


def test_an_upload_of_only_comments_is_refused_by_its_name(shop, tmp_path):
    (program := tmp_path / "shaft.mpf").write_text("; to do\n")

    assert "shaft.mpf: the program is empty" in str(upload_program(shop, program, status=422))


def test_an_uploaded_parameterisation_run_calibrates_every_spindle(shop, tmp_path):
    write_trace(centre_parameterisation().trace, path := tmp_path / "idle.csv")

    fitted = upload(shop, "calibrate", [("traces", (path.name, path.read_bytes()))], machine="new")

    assert fitted["load_role"] == "spindle_torque"
    assert [each["load_role"] for each in fitted["drives"]][:2] == [
        "spindle_torque",
        "spindle2_torque",
    ]


def test_columns_that_share_a_name_or_have_none_can_each_be_picked(shop):
    for header, keys in (
        (b"t,v,v\n", ["t", "#2", "#3"]),
        (b"", ["column 1", "column 2", "column 3"]),
    ):
        rows = b"".join(b"%.3f,%d,%d\n" % (n / 125, n % 7, n % 5) for n in range(200))
        files = [("trace", ("logger.csv", header + rows))]

        shown = upload(shop, "columns", files, map=f"spindle_load={keys[2]}\nz=gone")

        assert [each["key"] for each in shown["columns"]] == keys
        assert shown["columns"][2]["role"] == "spindle_load"
        assert shown["choice"]["map"] == {"spindle_load": keys[2]}


def test_columns_are_recalled_only_if_asked_to_for_that_machine_and_that_layout(shop, tmp_path):
    [run], _ = save(tmp_path, [part("A1")])
    content = run.file.read_bytes().replace(b"spindle_torque", b"M", 1)

    def recalled(machine, content=content):
        files = [("trace", ("a.csv", content))]
        return upload(shop, "columns", files, machine=machine, recall=True)["recalled"]

    for machine, remember in (("A1", True), ("A2", False), ("mistyped", True)):
        fields = {"machine": machine, "map": "spindle_torque=M", "remember": remember}
        upload(shop, "check", [("traces", ("a.csv", content))], **fields)

    assert [recalled(name) for name in ("A1", "A2", "mistyped")] == [True, False, False]
    assert not recalled("A1", run.file.read_bytes())


def test_a_check_draws_each_cut_of_a_whole_part_and_a_collision(twin, tmp_path):
    write_trace(whole_part("collision").trace, tmp_path / "part.csv")
    files = [("traces", ("part.csv", (tmp_path / "part.csv").read_bytes()))]

    [checked] = upload(twin, "check", files, machine="twin", material="C45", charts=True)

    drawn = list(zip(checked["cuts"], checked["charts"], strict=True))
    assert all(any(chart["high"]) for cut, chart in drawn if cut["verdict"] == "ok")
    assert "Time" in [chart["path_name"] for _, chart in drawn if chart["violation"]]
    upload(twin, "check", 2 * files, 422, machine="twin", charts=True)
