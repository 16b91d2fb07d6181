"""Whole programs in the styles that shops write, and the files that hold them."""

import re
import shutil

import pytest

from cutwatch import sim
from cutwatch.errors import InputError
from cutwatch.traces import programs
from cutwatch.traces.programs import load_plan

NAMES = ["welle.mpf", "buchse.mpf", "platte.mpf", "flange.nc"]


def test_a_shaft_with_cycles_and_subprograms(samples, rows):
    plan = load_plan(samples / "welle.mpf")
    assert rows(plan) == [
        (14, "facing", "Schrupper_80", 0.25, 220, 1),
        (14, "facing", "Schrupper_80", 0.25, 220, 1),
        (16, "turning", "Schrupper_80", 0.35, 220, 2.5),
        (21, "turning", "SCHLICHTER_35", 0.12, 280, None),
        (21, "contour", "SCHLICHTER_35", 0.12, 280, None),
        (25, "grooving", "STECHER_3", 0.06, 120, None),
        (29, "threading", "GEWINDE_1.5", 1.5, 75.398, None),
        (31, "parting", "ABSTECHER", 0.08, 110, None),
    ]
    assert plan.lathe
    assert not plan.notes
    assert plan.cuts[2].unknown == ("line 16: the control works out the passes of CYCLE95",)
    assert (plan.cuts[5].block, plan.cuts[5].blocks) == (200, (200, 2))


def test_a_bush_in_lower_case_without_spaces(samples, rows):
    assert rows(load_plan(samples / "buchse.mpf")) == [
        (5, "drilling", "3", 0.12, None, None),
        (11, "boring", "5", 0.2, 160, None),
        (11, "boring", "5", 0.2, 160, 1.5),
        (11, "boring", "5", 0.2, 160, 1.5),
    ]


def test_a_milled_plate_with_a_readied_tool_and_modal_holes(samples):
    plan = load_plan(samples / "platte.mpf")
    assert not plan.lathe
    assert [(c.line, c.feature, c.tool, c.feed_mm_min, c.depth_mm) for c in plan.cuts] == [
        (8, "face", "MK63", 900, 1),
        (11, "pocket", "FRAESER_12", 700, 2),
        (12, "slot", "FRAESER_12", 450, 2),
        *[(line, "drilling", "BOHRER_8.5", 250, None) for line in (18, 19, 20, 20, 20)],
        (26, "threading", "M10", 600, None),
    ]
    assert plan.cuts[5].path == ((80, 40, 2), (80, 40, -15))


def test_a_fanuc_flange_with_two_block_cycles(samples, rows):
    assert rows(load_plan(samples / "flange.nc")) == [
        *[(10, "facing", "1", 0.25, 180, 1.5)] * 4,
        (10, "turning", "1", 0.25, 180, None),
        (15, "turning", "1", 0.3, 180, None),
        (16, "turning", "1", 0.3, 180, 1.5),
        (22, "drilling", "4", 0.15, None, None),
        *[(28, "boring", "6", 0.2, 150, depth) for depth in (2, 2, 0.8)],
        (32, "boring", "6", 0.1, 150, 0.2),
        (38, "grooving", "8", 0.07, 100, None),
        (44, "threading", "10", 2, 134.869, 0.4),
        (45, "threading", "10", 2, 134.774, None),
        (46, "threading", "10", 2, 134.586, 0.05),
    ]


def test_the_simulators_program(read):
    cuts = read(sim.turning().program, "turning.mpf").cuts
    assert [(c.feature, c.block, c.depth_mm) for c in cuts] == [
        ("turning", 60, None),
        ("turning", 100, 2),
        ("turning", 140, 1.2),
        ("turning", 190, 0.5),
    ]


def outside_strings(change):
    return lambda text: re.sub(
        r'"[^"]*"|[^"]+', lambda m: m[0] if '"' in m[0] else change(m[0]), text
    )


VARIANTS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "latin-1": lambda text: text.encode("latin-1"),
    "tape": lambda text: b"\0\0" + text.encode() + b"\x1a",
    "upper": lambda text: outside_strings(str.upper)(text).encode(),
    "lower": lambda text: outside_strings(str.lower)(text).encode(),
    "wide": lambda text: text.replace(" ", " \t\u00a0").replace("\n", " \n  ").encode(),
    "tight": lambda text: re.sub(r"(?<=[\d.]) (?=[A-Z][-\d.=])", "", text).encode(),
}


@pytest.mark.parametrize("variant", VARIANTS)
@pytest.mark.parametrize("name", NAMES)
def test_however_it_is_saved_the_plan_is_the_same(samples, tmp_path, name, variant):
    for file in samples.iterdir():
        (tmp_path / file.name).write_bytes(VARIANTS[variant](file.read_text("utf-8")))
    assert load_plan(tmp_path / name) == load_plan(samples / name)


@pytest.mark.parametrize("name", NAMES)
def test_the_content_tells_the_language_whatever_the_suffix(samples, tmp_path, name):
    shutil.copytree(samples, tmp_path, dirs_exist_ok=True)
    other = (tmp_path / name).rename(tmp_path / ("a.mpf" if name.endswith("nc") else "a.txt"))
    assert load_plan(other) == load_plan(samples / name)


@pytest.mark.parametrize("call", ['CALL "../CUT"', "LINKED", 'EXTCALL "{folder}/CUT.SPF"'])
def test_a_subprogram_outside_the_folder_is_missing(tmp_path, call):
    (tmp_path / "CUT.SPF").write_text("G0 X9 Z0\nG1 X0 F0.1\nM17")
    (folder := tmp_path / "job").mkdir()
    (folder / "LINKED.SPF").symlink_to(tmp_path / "CUT.SPF")
    (folder / "main.mpf").write_text(f"G18 DIAMON\n{call.format(folder=tmp_path)}\nM30")
    plan = load_plan(folder / "main.mpf")
    assert not plan.cuts
    assert [(note.line, "beside it" in note.text) for note in plan.notes] == [(2, True)]


@pytest.mark.parametrize(
    ("content", "message"),
    [(b" \n", "empty"), (b"time,x,z\n0.0,1,2\n", "no line is a block"), (b";" * 2**21, "limit")],
    ids=["empty", "trace", "large"],
)
def test_what_is_no_program_is_refused_by_name(tmp_path, monkeypatch, content, message):
    monkeypatch.setattr(programs, "PLAN_LIMIT_MIB", 1)
    (tmp_path / "part.nc").write_bytes(content)
    with pytest.raises(InputError, match=rf"part\.nc: .*{message}"):
        load_plan(tmp_path / "part.nc")
