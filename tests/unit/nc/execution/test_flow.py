"""Variables, jumps, loops and calls, and what happens where the program does not tell."""

import pytest

from cutwatch.errors import InputError
from cutwatch.nc.execution import journal

FANUC = "G21 G18|T0101|G96 S200 M3 F.2|"
SINUMERIK = "G18 DIAMON|T1 D1|G96 S200 M3 F.2|"
ISO_PASS = "G0 X[#100] Z2|G1 Z-20|G0 X60|#100=[#100-4]"
PASS = "G0 X=R1 Z2|G1 Z-20|G0 X60|R1=R1-4"
LINUXCNC = f"G21 G18 G7 G95|S900 M3 F.2|#100=48|o9 sub|{ISO_PASS}|o9 endsub|"
ISO, SIEMENS = FANUC + "#100=48|", SINUMERIK + "R1=48|"


@pytest.mark.parametrize(
    "program",
    [
        f"{ISO}WHILE [#100 GE 40] DO1|{ISO_PASS}|END1",
        f"{ISO}N7 {ISO_PASS}|IF [#100 GT 36] GOTO 7",
        f"{ISO}M97 P50 L3|M30|N50 {ISO_PASS}|M99",
        f"{ISO}M98 P31000|M30|O1000|{ISO_PASS}|M99",
        f"{ISO}M98 P2000 L2|M98 P2000",
        f"{ISO}G65 P7 D3|M30|O7|IF [#8 NE #0] GOTO 2|N1 {ISO_PASS}|#7=#7-1|IF[#7GT0]GOTO1|N2 M99",
        f"{FANUC}#1=0|IF [#1 EQ 0] THEN #100=3+ATAN[1]/[1]|IF [#1] THEN #100=9|M98 P2000 L3",
        f"{LINUXCNC}o1 repeat [3]|o9 call|o1 endrepeat",
        f"{LINUXCNC}o1 do|o9 call|o1 while [#100 gt 36]",
        f"{LINUXCNC}o1 while [1]|o2 if [#100 lt 40]|o1 break|o2 else|o9 call|o2 endif|o1 endwhile",
        f"{LINUXCNC}o<twice> call [2]|o1 if [0]|M2|o1 elseif [1]|o9 call|o1 else|M2|o1 endif",
        f"{SIEMENS}WHILE R1>=40|{PASS}|ENDWHILE",
        f"{SIEMENS}DEF INT NN|FOR NN=1 TO 3|{PASS}|ENDFOR",
        f"{SIEMENS}REPEAT|{PASS}|UNTIL R1<40",
        f"{SIEMENS}LOOP|{PASS}|IF R1<40 GOTOF DONE|ENDLOOP|DONE: M30",
        f"{SIEMENS}N5 {PASS}|IF (R1>36) AND NOT (R1==0) GOTOB N5",
        f"{SIEMENS}AA: {PASS}|BB:|REPEAT AA BB P=2",
        f"{SIEMENS}AA: {PASS}|REPEAT AA P=2",
        f'{SIEMENS}L12 P2|CALL "/_N_SPF_DIR/_N_L12_SPF"',
        f"{SIEMENS}(PASSES)|CUT P3|M30|%_N_CUT_SPF|{PASS}|M17 (BACK)",
        f"{SIEMENS}IF R1==1|M30|ELSE|IF TRUE|L12 P3|ENDIF|ENDIF",
        f"{SIEMENS}CASE(R1) OF 1 GOTOF AA 48 GOTOF BB DEFAULT GOTOF AA|AA: M30|BB: L12 P3",
        f'{SIEMENS}GOTOF "OP_"<<R1/24|OP_1: M30|OP_2: L12 P3',
        f"{SINUMERIK}DEF REAL DM[2]=SET(9,48)|R[0+1]=DM[1]|IF $P_SIM GOTOF AA|L12 P3|AA:",
    ],
)
def test_three_passes_in_many_spellings(read, program):
    plan = read(
        program,
        O2000=f"%|O2000|{ISO_PASS}|M99",
        L12=f"{PASS}|M17",
        TWICE="o<twice> sub|o1 repeat [#1]|o9 call|o1 endrepeat|o<twice> endsub|M2",
    )
    assert not plan.notes
    assert [cut.path[0][0] for cut in plan.cuts] == [24, 22, 20]


@pytest.mark.parametrize(
    "setting",
    [
        SINUMERIK + "F=R5*2",
        SINUMERIK + "F=$TC_DP6[1,1]",
        SINUMERIK + "F=1/0",
        SINUMERIK + "F0,3",
        SINUMERIK + "IF R9>0|F.3|ENDIF",
        SINUMERIK + "IF R9>0|R1=.3|ELSE|R1=.4|ENDIF|F=R1",
        SINUMERIK + "IF R9>0 GOTOF AA|R1=.3|GOTOF BB|AA: R1=.4|BB: F=R1",
        SINUMERIK + "R1=0,3|F=R1",
        SINUMERIK + "IF R1 B_AND 'B10'|F.3|ENDIF",
        FANUC + "F#510",
        FANUC + "IF [#510 GT 0] THEN #1=.3|F#1",
    ],
)
def test_a_feed_that_cannot_be_known_leaves_the_rest_and_names_the_line(read, setting):
    plan = read(setting + "|G0 X40 Z2|G1 Z-20")
    (cut,) = plan.cuts
    assert (cut.feed_mm_rev, cut.feed_mm_min, cut.duration_s) == (None, None, None)
    assert (cut.feature, cut.tool, cut.cutting_speed_m_min) == ("turning", "1", 200)
    assert [reason[:7] for reason in cut.unknown] == ["line 4:"]
    assert {note.line for note in plan.notes} == {4}


@pytest.mark.parametrize(
    "guard",
    [
        "IF R9 GOTOF OK|M30|OK:",
        "IF R9|GOTOF ENDE|ENDIF",
        "WHILE R9|G4 F1|ENDWHILE",
        "GOTOF NOWHERE",
    ],
)
def test_a_doubtful_exit_does_not_hide_the_cuts_after_it(read, guard):
    plan = read(f"{SINUMERIK}{guard}|G0 X40 Z2|G1 Z-20|ENDE: M30")
    assert [cut.length_mm for cut in plan.cuts] == [22]
    assert {note.line for note in plan.notes} == {4}


@pytest.mark.parametrize("head", [SINUMERIK + "GONE(1)", FANUC + "M98 P55", FANUC + "G184 X3"])
def test_a_missing_subprogram_is_an_unknown_cut(read, head):
    missing, after = read(head + "|G0 X40 Z2|G1 Z-20").cuts
    assert (missing.line, missing.feature, missing.in_air) == (4, "unknown", False)
    assert (missing.feed_mm_rev, missing.cutting_speed_m_min) == (None, None)
    assert [reason[:7] for reason in missing.unknown] == ["line 4:"]
    assert (after.feature, after.unknown) == ("turning", ())


def test_a_work_step_is_an_unknown_cut_with_its_tool(read):
    (cut,) = read('F_HEAD(1,2)|F_ROUGH("ROUGH_80","",1,0.3)|F_END(0,1)', "a.mpf").cuts
    assert (cut.line, cut.feature, cut.tool, cut.feed_mm_rev) == (2, "unknown", "ROUGH_80", None)


def test_trouble_in_a_subprogram_names_both_lines(read):
    (cut,) = read(SINUMERIK + "CUT", CUT="G0 X40 Z2|G1 Z=R7|RET").cuts
    assert cut.unknown == ("line 4: R7 is set on the control, not in the program (CUT, line 2)",)


def test_a_skippable_block_runs_and_is_noted(read):
    plan = read(FANUC + "G0 X40 Z2|/N9 G1 Z-20")
    assert ([cut.block for cut in plan.cuts], [note.line for note in plan.notes]) == ([9], [5])


def test_a_bar_loop_plans_one_part(read):
    plan = read(FANUC + "G0 X40 Z2|G1 Z-20|M99")
    assert (len(plan.cuts), [note.line for note in plan.notes]) == (1, [6])


@pytest.mark.parametrize(
    "program",
    [
        SINUMERIK + "AA: GOTOB AA",
        SINUMERIK + "LOOP|ENDLOOP",
        SINUMERIK + "L1 P999999999",
        FANUC + "WHILE [1 EQ 1] DO1|G1 W-1|END1",
    ],
)
def test_an_endless_loop_meets_the_limit(read, monkeypatch, program):
    monkeypatch.setattr(journal, "MAX_REPEATED_BLOCKS", 1000)
    with pytest.raises(InputError, match=r"line [456]: .* limit of 1,000 blocks"):
        read(program, L1="")


def test_a_long_program_does_not_meet_the_limit(read, monkeypatch):
    monkeypatch.setattr(journal, "MAX_REPEATED_BLOCKS", 10)
    assert len(read(FANUC + "G0 X40 Z2|G1 Z-20|" * 50).cuts) == 50


@pytest.mark.parametrize("program", [SINUMERIK + "AGAIN", SINUMERIK + "PART", FANUC + "N1 M97 P1"])
def test_endless_calls_meet_the_limit(read, program):
    with pytest.raises(InputError, match=r"line 4: .* limit of 32 levels"):
        read(program, AGAIN="AGAIN")
