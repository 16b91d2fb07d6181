"""Whatever the text, the reader gives a sound plan or an InputError."""

import math
import os
import random
import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cutwatch.errors import InputError
from cutwatch.nc import read_program
from cutwatch.nc.execution import journal

ROUNDS = int(os.environ.get("CUTWATCH_FUZZ_ROUNDS", "150"))
NAMES = ["part.mpf", "part.nc", "part.ngc"]
NUMBERS = ["0", "-1", "1", ".0000001", "999999999", "9" * 400, "R77", "#777", "", '"a"', "2.5"]
BLOCKS = """G2 X4 Z-3 R0|G3 I1 K1 TURN=2|G2 X9 Z1 CR=9|G1 ANG=30|G1 X3 ANG=0 RND=1|G1 Z-9 ,C1|G96 S0
|G97|G91|G20|G17|G28|G92 X1 Z1|G94 X1 Z-1 R1|G83 Z-5 R1 Q1|G76 P1 Z-5 I1 J1|G70 Q1 P2 D1|G71 Q1 I1
|G70 P10 Q20|G73 P10 Q20|G33 Z-5 K1|G65 P1 A1|M98 P420|M97 P10|M99 P20|M17|o1 sub|o1 endsub|o1 call
|o2 repeat [2]|o2 endrepeat|o2 break|o2 continue|o3 do|o3 while [#1]|o4 if|o4 elseif [1]|o4 endif
|WHILE[#1LT2]DO1|END1|GOTO10|#[#1]=1|#1=#<_x>|IF R5|ELSE|ENDIF|FOR R1=1 TO 2|ENDFOR|REPEAT|UNTIL R4
|AA:|REPEAT AA P=2|IF R3 GOTOB AA|GOTOF AA|MCALL CYCLE81(9,0,1,-5)|MCALL HOLES1(0,0,0,1,1,2)|KONTUR
|CYCLE802(0,0,1,1)|CYCLE95("AA:AA",1,,,,1,1,1,9)|CYCLE97(,8,0,-9,8,8)|CYCLE93(9,0,1,1)|TRANS Z1
|CYCLE952("A","","",11,1)|CYCLE800(1,"",0,1,0,0,0,9)|ROT Z9|CIP X1 Z1|RP=1 AP=2|SETMS(2)|S2=5|LIMS=0
|T=R1|DEF REAL AB[2]=SET(1,2)|PROC AB(REAL CD)|R1=SQRT(-1)|X="A"|G1 X1 Y1 Z-1|G0 X0 Z0|G1 X0"""
EXTRA_BLOCKS = BLOCKS.replace("\n", "").split("|")


@pytest.fixture(autouse=True)
def _low_limit(monkeypatch):
    monkeypatch.setattr(journal, "MAX_REPEATED_BLOCKS", 2000)


def check(text, name, load):
    try:
        plan = read_program(text, name, load)
    except InputError:
        return
    lines = len(re.split(r"\r\n|\r|\n", text))
    assert all(1 <= item.line <= lines for item in (*plan.cuts, *plan.notes))
    for cut in plan.cuts:
        numbers = [cut.feed_mm_rev, cut.feed_mm_min, cut.cutting_speed_m_min, cut.speed_rpm]
        numbers += [cut.depth_mm, cut.length_mm, cut.duration_s, cut.speed_limit_rpm]
        assert all(number is None or 0 < number < math.inf for number in numbers)
        assert all(math.isfinite(value) for point in cut.path for value in point)
        assert cut.unknown or (cut.path and cut.tool)
        assert not cut.in_air or cut.feature == "unknown"


@given(st.text(), st.sampled_from(NAMES))
def test_any_characters(text, name):
    check(f"G1 X1\n{text}", name, lambda _: text)


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize(
    "line",
    ["(" * 9000, "X=" + "-" * 990 + "R1", "X" + "#" * 990 + "1", "N" + "9" * 5000, "X1" * 9000],
    ids=["brackets", "signs", "indirection", "number", "words"],
)
def test_extreme_lines(line, name):
    check(f"G1 X1\n{line}", name, lambda _: None)


def damage(original, rng):
    lines = list(original)
    for _ in range(rng.randint(1, 25)):
        index, damage = rng.randrange(len(lines)), rng.random()
        if damage < 0.6:
            lines.insert(index, rng.choice(EXTRA_BLOCKS))
        elif damage < 0.9:
            lines[index] = re.sub(
                r"(?<![A-Z\d.]{2})-?[\d.]+",
                lambda match: rng.choice(NUMBERS) if rng.random() < 0.3 else match[0],
                lines[index],
            )
        else:
            lines[index] = lines[index][: rng.randrange(20)]
    return "\n".join(lines)


@pytest.mark.parametrize("sample", ["welle.mpf", "buchse.mpf", "platte.mpf", "flange.nc"])
def test_damaged_programs(samples, sample):
    rng = random.Random(sample)
    original = (samples / sample).read_text("utf-8").splitlines()
    contour = (samples / "KONTUR.SPF").read_text("utf-8")
    for _ in range(ROUNDS):
        check(damage(original, rng), rng.choice(NAMES), {"KONTUR": contour}.get)
