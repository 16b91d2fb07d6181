"""`connect` on sample files and folders."""

import json
import os

import numpy as np
import pytest
from click.testing import CliRunner

from cutwatch.cli import main
from cutwatch.settings import load_settings
from cutwatch.traces import Run
from cutwatch.traces.runs.streams import read_streams
from scrambled import part_of

TRACE = part_of("meters, 100 ms", 1)
ORDER = ("z_load", "z", "spindle_load", "x", "spindle_speed", "x_load")


@pytest.fixture
def connect(tmp_path):
    def connect(*arguments, status=0, answer=None):
        arguments = ["connect", *map(str, arguments), "--home", str(tmp_path / "home")]
        done = CliRunner().invoke(main, arguments, input=answer)
        assert done.exit_code == status, done.output
        return json.loads(done.stdout) if "--json" in arguments else done.output

    return connect


@pytest.fixture
def bare(tmp_path):
    """A part with no header and no time."""
    (folder := tmp_path / "traces").mkdir()
    np.savetxt(folder / "1.txt", np.column_stack([TRACE.signals[r] for r in ORDER]), "%10.4f")
    os.utime(folder / "1.txt", (0, 0))
    return folder / "1.txt"


def roles_in(report):
    return {each["role"]: each["name"] for each in report["signals"]}


@pytest.mark.parametrize("whole_folder", [False, True])
def test_the_settings_of_bare_columns_read_them_as_they_were_made(connect, bare, whole_folder):
    source = bare.parent if whole_folder else bare
    report = connect(source, "--period", "10Hz", "--machine", "L1", "--yes", "--json")
    assert (report["period_s"], report["sight"]) == (0.1, "meter")
    plant = load_settings(bare.parents[1] / "home")
    (stream,) = read_streams(plant, [Run(bare, "L1")], {}, None)
    for role in ORDER:
        assert stream.trace.signals[role] == pytest.approx(TRACE.signals[role], abs=1e-4)
    assert (plant.machines["L1"].adapter is not None) == whole_folder


def test_nothing_is_written_until_the_user_agrees(connect, bare, tmp_path):
    path, arguments = tmp_path / "home" / "cutwatch.toml", (bare, "--period", "0.1", "--diameter")
    assert "Nothing was written" in connect(*arguments, answer="n\n")
    assert "Nothing was written" in connect(*arguments, answer="")
    assert connect(*arguments, "--json")["written"] is None
    assert not path.exists()
    assert "It can be watched" in connect(*arguments, answer="y\n")
    assert load_settings(path.parent).machines["1"].x_is_diameter
    # A name that only follows from the source never replaces a machine.
    assert connect(*arguments, "--json")["machine"] == "1-2"


def test_a_machine_that_stood_or_a_dead_load_is_not_written(connect, tmp_path):
    rows = [f"{n / 10},{n * 1.001},900,0" for n in range(99)]
    (path := tmp_path / "a.csv").write_text("\n".join(["time,z,spindle_speed,spindle_load", *rows]))
    assert "'spindle_load' never changed" in connect(path, "--yes", status=3)
    path.write_text("time,z,spindle_load\n" + "".join(f"{n / 10},1,2\n" for n in range(99)))
    assert "it takes a part being made" in connect(path, "--yes", status=3)
    assert not (tmp_path / "home" / "cutwatch.toml").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["lathe-1:4840"], "no such file or folder; a control's address starts with"),
        (["ftp://lathe"], "a URL that starts with mqtt://"),
        (["mqtt://me:hunter2/x@127.0.0.1"], "--username"),
        (["http://127.0.0.1", "--set", "password=hunter2"], "use --password-env"),
        (["http://127.0.0.1", "--topic", "a"], "topic: no such setting"),
    ],
)
def test_a_mistake_is_named_and_no_password_shown(connect, arguments, message):
    said = connect(*arguments, status=2)
    assert message in said
    assert "hunter2" not in said


def test_a_file_with_no_time_asks_for_its_period(connect, bare):
    assert "--period" in connect(bare, status=2)


def test_real_exports(connect, shared_data):
    mill = roles_in(connect(shared_data / "sinumerik-mill/layer028", "--json"))
    assert "ActPos1stEnc32 [u1; 4]" in mill["spindle_angle"]
    assert "ActCurr32 [u1; 4]" in mill["spindle_current"]
    assert (mill["z"][-7:], mill["z_current"][-7:]) == ("[u1; 2]", "[u1; 2]")

    lathe = connect(shared_data / "production-lathe/whole-part.csv", "--period", "1ms", "--json")
    assert roles_in(lathe)["spindle_current"] == "Current_MainSpindle"
    assert roles_in(lathe)["spindle2_current"] == "Current_SubSpindle"

    okuma = connect(shared_data / "formats/mtconnect/okuma.shdr", "--json")
    assert (round(okuma["period_s"], 2), okuma["sight"]) == (0.35, "slow")
    edge = connect(shared_data / "formats/sinumerik-edge.json", "--json")
    assert "nothing confirms spindle_angle, which stood still" in edge["notes"]
    for name in ("tncscope.sco", "sinumerik-trace.xml", "mtconnect/haas-samples.xml"):
        report = connect(shared_data / "formats" / name, "--json", status=3)
        assert "spindle's load" in report["problems"][0]


def test_a_bare_sensor_is_taken_for_the_spindles_load(connect, tmp_path):
    np.savetxt(path := tmp_path / "sensor.txt", TRACE.signals["spindle_load"], "%g")
    report = connect(path, "--period", "100ms", "--json")
    assert roles_in(report) == {"spindle_load": "column 1"}
    assert "cannot show a collision" in report["summary"][-1]
