import re

import pytest

from cutwatch.errors import InputError
from cutwatch.traces import program_digest
from cutwatch.traces.plans import read_program
from cutwatch.traces.programs import ProgramFile, load_plan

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


@pytest.mark.parametrize("name", ["part.mpf", "part.nc"])
@pytest.mark.parametrize(
    "text", ["", "; to do\n", "%\nO0001 (SHAFT)\n(TO DO)\n%\n", "%_N_A_MPF\nN10 ;\n", "\ufeff\x1a"]
)
def test_a_program_of_only_comments_and_headers_is_refused(save, text, name):
    for read in (program_digest, load_plan, read_program):
        with pytest.raises(InputError, match=f"{name}: the program is empty"):
            read(save(text, name))


FANUC = """O0420 (FLANGE)
G21 G96 S180 M3
G71 U2. R0.5
G71 P10 Q20 U0 W0 F0.25
N10 G0 X40.
N15 G1 Z-4.
N20 X60.
IF [#500 EQ 1] GOTO 30
M97 P40
N30 M30
N40 G4 P10
M99
"""
SINUMERIK = """N10 T="Rough" D1
N20 MSG("roughing")
N30 $TC_DP3[1,1]=40
N40 IF R1>0 GOTOF N60
N50 G1 X10 F0.2
N60 CYCLE95("N70:N80",2)
N70 Z-1
N80 Z-2
"""


def code_of(save, text):
    return ProgramFile(save(text, "part.mpf" if "CYCLE" in text else "part.nc")).code_digest


@pytest.mark.parametrize(
    ("text", "edited"),
    [
        (FANUC, FANUC.replace("(FLANGE)", "(FLANGE, REV. B)\n\n(SEE DRAWING)")),
        (FANUC, FANUC.replace(" ", "").replace("\n", ";\r\n").lower()),
        (FANUC, "%\n" + FANUC.replace("N15 ", "").replace("G21", "N5 G21") + "%"),
        (FANUC, re.sub(r"(N|71 P|Q|GOTO |97 P)(\d+)", r"\g<1>1\2", FANUC)),
        (SINUMERIK, "%_N_PART_MPF\n" + SINUMERIK.replace("roughing", "Schruppen")),
        (SINUMERIK, SINUMERIK.replace("G1 X10 F0.2", "g1x10\tf0.2 (as a post-processor writes)")),
        (SINUMERIK, re.sub(r"N(\d+)", r"N\g<1>0", SINUMERIK)),
    ],
)
def test_how_a_program_is_written_down_is_not_its_code(save, text, edited):
    assert code_of(save, edited) == code_of(save, text)


@pytest.mark.parametrize(
    ("text", "old", "new"),
    [
        (FANUC, "U2.", "U3."),
        (FANUC, "X60.", "X60"),
        (FANUC, "N15 G1 Z-4.\nN20", "N20 G1 Z-4.\nN15"),
        (FANUC, "GOTO 30", "GOTO 40"),
        (FANUC, "G4 P10", "G4 P20"),
        (FANUC, "M97", "/M97"),
        (FANUC.replace("GOTO 30", "GOTO #1"), "N30", "N35"),
        (SINUMERIK, "Rough", "ROUGH"),
        (SINUMERIK, "=40", "=41"),
        (SINUMERIK, "N50 G1 X10 F0.2\nN60", "N60 G1 X10 F0.2\nN50"),
        (SINUMERIK, "N50 G1", "; N50 G1"),
        ("BEGIN PGM A MM\n1 L X+(1) F100\n", "(1)", "(2)"),
    ],
)
def test_what_a_control_would_do_differently_is_other_code(save, text, old, new):
    assert code_of(save, text.replace(old, new)) != code_of(save, text)


@pytest.mark.parametrize(
    ("main", "call", "called"),
    [
        ("a.mpf", "N10 KONTUR P2", "kontur.spf"),
        ("a.mpf", "L12", "L0012.SPF"),
        ("a.mpf", 'EXTCALL("/nc/_N_KONTUR_SPF")', "KONTUR.SPF"),
        ("a.mpf", 'CYCLE62("KONTUR",0)\nCYCLE952("A",,"",1)', "KONTUR.SPF"),
        ("a.mpf", "MCALL KONTUR(1)", "KONTUR.SPF"),
        ("a.mpf", 'R1=2\nCALL "KONTUR"<<R1', "KONTUR2.SPF"),
        ("a.mpf", "OUTER", "INNER.SPF"),
        ("a.mpf", "AA: G1 X1\nGOTOB AA\nKONTUR", "KONTUR.SPF"),
        ("a.nc", "M98 P30100", "O0100.nc"),
        ("a.nc", "G66 P9010 Z-1.", "O9010"),
        ("a.nc", "#1=100\nM98 P#1", "O0100.nc"),
        ("a.ngc", "o<groove> call [1]", "groove.ngc"),
    ],
)
def test_a_subprogram_is_part_of_the_program_and_other_files_are_not(save, main, call, called):
    program = save(f"G0 X0\n{call}\nM30 ; OTHER\n", main)
    save("INNER\nM17", "OUTER.SPF")

    def digests(name, text):
        save(text, name)
        file = ProgramFile(program)
        return file.digest, file.code_digest

    before = digests(called, "G1 X1 F1")

    assert digests("other.spf", "G1 X3") == before
    assert digests(called, "N5 G1 X1 F1 ; new")[1] == before[1]
    assert set(digests(called, "G1 X2 F1")).isdisjoint(before)
